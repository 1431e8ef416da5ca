//! What the recordings of a place are like: their band, their level and their SNR.

use anyhow::Result;
use auricle_engine::{Denoiser, Detection, Detector};
use auricle_signal::mix;
use auricle_signal::passband::{Edge, Passband};
use auricle_signal::quality::Quality;
use serde::Serialize;

/// A piece with less speech than this says little about it.
const LEAST_SPEECH_SHARE: f32 = 0.2;
/// Voices that all have nothing under this have lost their bass on the way.
const THIN_HZ: f32 = 220.0;
/// A denoiser has its network for the upper band only where its speech reaches past this.
const FULL_BAND_HZ: f32 = 9600.0;

/// The shipped models.
pub struct Ears {
    denoiser: Denoiser,
    detector: Detector,
}

/// What they make of one piece.
pub struct Heard {
    pub estimate: Vec<f32>,
    pub detections: Vec<Detection>,
    pub speech_share: f32,
    pub snr_db: f32,
}

impl Ears {
    pub fn new() -> Result<Self> {
        Ok(Self { denoiser: Denoiser::pretrained()?, detector: Detector::pretrained()? })
    }

    pub fn hear(&self, samples: &[f32], rate_hz: u32) -> Result<Heard> {
        let estimate = self.denoiser.enhance(samples, rate_hz, 1)?;
        let detections = self.detector.detect(samples, rate_hz, 1)?;
        let speech = detections.iter().filter(|detection| detection.speech_prob >= 0.5).count();
        let mut removed = samples.to_vec();
        mix::add(&mut removed, &estimate, -1.0);
        let snr_db = level_db(&estimate) - level_db(&removed);
        Ok(Heard { estimate, speech_share: speech as f32 / detections.len() as f32, detections, snr_db })
    }
}

impl Heard {
    pub fn has_speech(&self) -> bool {
        self.speech_share >= LEAST_SPEECH_SHARE
    }
}

fn level_db(samples: &[f32]) -> f32 {
    10.0 * mix::power(samples).max(1e-12).log10()
}

/// The measurements of one piece that has speech.
pub struct Sample {
    quality: Quality,
    level_db: f32,
    snr_db: f32,
}

impl Sample {
    pub fn of(heard: &Heard, rate_hz: u32) -> Self {
        Self {
            quality: Quality::of(&heard.estimate, rate_hz),
            level_db: level_db(&heard.estimate),
            snr_db: heard.snr_db,
        }
    }
}

/// Each range holds four pieces in five.
#[derive(Serialize)]
pub struct Place {
    pub band_hz: [f32; 2],
    pub level_db: [f32; 2],
    pub snr_db: [f32; 2],
    /// Half of the pieces are cleaner than this.
    pub median_snr_db: f32,
}

impl Place {
    /// `None` without samples.
    pub fn of(samples: &[Sample]) -> Option<Self> {
        let percentile = |value: fn(&Sample) -> f32, percent: usize| {
            let mut values: Vec<f32> = samples.iter().map(value).collect();
            values.sort_by(f32::total_cmp);
            values.get(values.len() * percent / 100).map(|value| value.round())
        };
        let range = |value| Some([percentile(value, 10)?, percentile(value, 90)?]);
        Some(Self {
            band_hz: [
                percentile(|sample| sample.quality.low_hz, 10)?,
                percentile(|sample| sample.quality.high_hz, 90)?,
            ],
            level_db: range(|sample| sample.level_db)?,
            snr_db: range(|sample| sample.snr_db)?,
            median_snr_db: percentile(|sample| sample.snr_db, 50)?,
        })
    }

    /// The rate to train at.
    pub fn rate_hz(&self) -> u32 {
        if self.band_hz[1] > FULL_BAND_HZ { 48_000 } else { 16_000 }
    }

    /// What gives other speech the place's band.
    pub fn passband(&self) -> Passband {
        let [low_hz, high_hz] = self.band_hz;
        let bass = (low_hz > THIN_HZ).then(|| Edge::nothing_below(low_hz));
        Passband::new(bass.into_iter().chain([Edge::nothing_above(high_hz)]), self.rate_hz())
    }
}
