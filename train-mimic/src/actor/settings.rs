//! The recipe's `[actor]` and `[mimic]` sections. keys.txt explains each key.

use auricle_mixing::MixSettings;
use auricle_nets::mimic::{Matching, PerceptronConfig};
use auricle_stage::settings::{Checks, Settings};
use auricle_trainer::{Intervals, OptimizerKind, OptimizerSettings, Section, TrainSettings};
use serde::{Deserialize, Serialize};

use crate::features::FeatureSettings;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ActorSettings {
    #[serde(flatten)]
    pub train: TrainSettings,
    /// The most utterances that a validation scores.
    pub valid_utterances: usize,
    pub residual: bool,
    pub recurrent: bool,
    pub attenuation_limit_db: f64,
    pub dropout: f64,
    pub l2_weight: f64,
    pub features: FeatureSettings,
    pub network: PerceptronConfig,
    /// Kaldi's features are not mixed: they take only `length_s`.
    pub mix: MixSettings,
    pub optimizer: OptimizerSettings,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MimicSettings {
    #[serde(flatten)]
    pub actor: ActorSettings,
    #[serde(flatten)]
    pub matching: Matching,
    #[serde(flatten)]
    pub share: MseShare,
}

/// The squared error's share of the loss.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct MseShare {
    /// Above 0, the share starts at 1, and what it has over its floor is multiplied by this after each epoch.
    pub mse_decay: f64,
    /// Its floor.
    pub min_mse: f64,
}

impl MseShare {
    /// The share after `epochs` whole epochs.
    pub fn after(self, epochs: u64) -> f64 {
        let weight = if self.mse_decay > 0.0 { self.mse_decay.powf(epochs as f64) } else { 0.0 };
        weight * (1.0 - self.min_mse) + self.min_mse
    }
}

impl Default for ActorSettings {
    fn default() -> Self {
        let train = TrainSettings::default();
        let intervals = Intervals { each_epoch: true, valid_steps: 1000, ..train.intervals };
        Self {
            train: TrainSettings { steps: 20_000, batch_size: 16, intervals, ..train },
            valid_utterances: 48,
            residual: true,
            recurrent: false,
            attenuation_limit_db: 6.0,
            dropout: 0.0,
            l2_weight: 0.0,
            features: FeatureSettings::default(),
            network: PerceptronConfig { context: 10, layers: 3, width: 256, leak: 0.1 },
            // 64 frames, so that a batch has 1,024.
            mix: MixSettings { length_s: 0.66, room_share: 0.0, ..MixSettings::default() },
            optimizer: OptimizerSettings::plateau(2e-3),
        }
    }
}

impl ActorSettings {
    /// The defaults for Whisper's features. Its attention needs longer examples, which makes a step dearer.
    pub fn for_whisper() -> Self {
        let usual = Self::default();
        let intervals = Intervals { each_epoch: false, valid_steps: 500, ..usual.train.intervals };
        Self {
            train: TrainSettings { batch_size: 8, average_decay: 0.99, intervals, ..usual.train },
            valid_utterances: 24,
            recurrent: true,
            network: PerceptronConfig { context: 2, layers: 2, width: 64, ..usual.network },
            mix: MixSettings { length_s: 2.0, ..usual.mix },
            optimizer: OptimizerSettings { kind: Some(OptimizerKind::Muon), ..usual.optimizer },
            ..usual
        }
    }
}

impl Default for MimicSettings {
    fn default() -> Self {
        ActorSettings::default().into()
    }
}

impl From<ActorSettings> for MimicSettings {
    fn from(actor: ActorSettings) -> Self {
        Self { actor, matching: Matching::default(), share: MseShare { mse_decay: 0.0, min_mse: 0.02 } }
    }
}

impl Section for ActorSettings {
    const STAGE: &str = "train-mimic actor";
    const NAME: &str = "actor";
    const KEYS: &[&str] = &[include_str!("../../keys.txt"), auricle_mixing::KEYS];

    fn train_mut(&mut self) -> &mut TrainSettings {
        &mut self.train
    }

    fn first_defaults(mut self) -> Self {
        self.optimizer = self.optimizer.first_defaults();
        self.features = self.features.first_defaults();
        self.mix = MixSettings { room_share: 0.0, ..self.mix.first_defaults() };
        self
    }
}

impl Settings for ActorSettings {
    fn check(&self, checks: &mut Checks) {
        self.train.check(checks);
        checks.range("valid_utterances", self.valid_utterances, 1..=10_000);
        checks.range("dropout", self.dropout, 0.0..1.0);
        checks.range("l2_weight", self.l2_weight, 0.0..);
        checks.range("attenuation_limit_db", self.attenuation_limit_db, 0.0..=100.0);
        let plain = self.residual && self.dropout == 0.0 && self.l2_weight == 0.0;
        checks.require("recurrent", plain || !self.recurrent, "needs residual, and takes no dropout or l2_weight");
        checks.require("mix.length_s", 1e3 * self.mix.length_s >= self.features.window_ms, "must hold a window");
        checks.table("features", |checks| self.features.check(checks));
        checks.table("network", |checks| self.network.check(checks));
        checks.table("mix", |checks| self.mix.check(checks));
        checks.table("optimizer", |checks| self.optimizer.check(checks));
    }
}

impl Section for MimicSettings {
    const STAGE: &str = "train-mimic mimic";
    const NAME: &str = "mimic";
    const KEYS: &[&str] = ActorSettings::KEYS;

    fn train_mut(&mut self) -> &mut TrainSettings {
        &mut self.actor.train
    }

    fn first_defaults(mut self) -> Self {
        self.actor = self.actor.first_defaults();
        self
    }
}

impl Settings for MimicSettings {
    fn check(&self, checks: &mut Checks) {
        self.actor.check(checks);
        self.matching.check(checks);
        checks.range("mse_decay", self.share.mse_decay, 0.0..=1.0);
        checks.range("min_mse", self.share.min_mse, 0.0..=1.0);
    }
}
