//! The features that the recogniser reads and the synthesiser writes: levels in decibels, mapped to 0–1.

use std::f32::consts::LN_10;

use auricle_signal::mel::{LogMel, MelConfig};
use serde::{Deserialize, Serialize};

/// Turns the natural logarithm of a power into decibels.
pub const DB_PER_LOG_POWER: f32 = 10.0 / LN_10;

/// The levels that become 0 and 1. Those outside are clipped.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct DbRange(pub f32, pub f32);

impl DbRange {
    /// From decibels to 0–1.
    pub fn scale(self, level_db: f32) -> f32 {
        ((level_db - self.0) / self.span_db()).clamp(0.0, 1.0)
    }

    /// From 0–1 to decibels.
    pub fn level_db(self, scaled: f32) -> f32 {
        self.0 + scaled.clamp(0.0, 1.0) * self.span_db()
    }

    /// The decibels between 0 and 1.
    pub fn span_db(self) -> f32 {
        self.1 - self.0
    }
}

/// Each sample less `coefficient` times the one before.
pub fn preemphasise(samples: &[f32], coefficient: f32) -> Vec<f32> {
    let earlier = std::iter::once(&0.0).chain(samples);
    samples.iter().zip(earlier).map(|(sample, before)| sample - coefficient * before).collect()
}

/// Undoes [`preemphasise`].
pub fn deemphasise(samples: &mut [f32], coefficient: f32) {
    for at in 1..samples.len() {
        samples[at] += coefficient * samples[at - 1];
    }
}

/// How audio becomes mel features.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct MelFeaturesConfig {
    /// The bands, with centred frames.
    pub mel: MelConfig,
    /// The coefficient of [`preemphasise`]; 0 turns it off.
    pub preemphasis: f32,
    /// The levels that become 0 and 1.
    pub range_db: DbRange,
}

impl MelFeaturesConfig {
    /// Turns the natural logarithms that [`LogMel`] gives into features.
    pub fn scale(&self, mut log_mel: Vec<f32>) -> Vec<f32> {
        let to_db = if self.mel.power { DB_PER_LOG_POWER } else { 2.0 * DB_PER_LOG_POWER };
        log_mel.iter_mut().for_each(|value| *value = self.range_db.scale(*value * to_db));
        log_mel
    }
}

/// A planned front end, which threads may share.
#[derive(Clone)]
pub struct MelFeatures {
    config: MelFeaturesConfig,
    log_mel: LogMel,
}

impl MelFeatures {
    /// Plans it.
    pub fn new(config: MelFeaturesConfig) -> Self {
        Self { config, log_mel: LogMel::new(config.mel) }
    }

    /// The settings.
    pub fn config(&self) -> &MelFeaturesConfig {
        &self.config
    }

    /// The features, as `frames × bands`.
    pub fn compute(&self, samples: &[f32]) -> Vec<f32> {
        self.config.scale(self.log_mel.compute(&preemphasise(samples, self.config.preemphasis)))
    }
}
