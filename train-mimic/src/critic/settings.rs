//! The recipe's `[critic]` section. keys.txt explains each key.

use auricle_nets::mimic::PerceptronConfig;
use auricle_stage::settings::{Checks, Settings};
use auricle_trainer::{Intervals, OptimizerSettings, Section, Select, TrainSettings};
use serde::{Deserialize, Serialize};

use crate::features::FeatureSettings;
use crate::labels::MOST_CLASSES;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CriticSettings {
    #[serde(flatten)]
    pub train: TrainSettings,
    /// An example is this many frames from anywhere in one utterance.
    pub example_frames: usize,
    /// The most utterances that a validation scores.
    pub valid_utterances: usize,
    /// The number of pdfs, where the alignments lack the last ones.
    pub classes: Option<usize>,
    pub batch_norm: bool,
    pub dropout: f64,
    pub l2_weight: f64,
    pub features: FeatureSettings,
    pub network: PerceptronConfig,
    pub augment: Augment,
    pub optimizer: OptimizerSettings,
}

/// Other levels and microphones, for a dataset's speech.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Augment {
    /// The largest change of level, either way.
    pub gain_db: f32,
    /// The largest gain of each of three smooth curves across the bands.
    pub equalizer_db: f32,
}

impl Default for CriticSettings {
    fn default() -> Self {
        let train = TrainSettings::default();
        let intervals = Intervals { each_epoch: true, valid_steps: 1000, ..train.intervals };
        Self {
            train: TrainSettings { steps: 20_000, batch_size: 64, select: Select::Metric, intervals, ..train },
            example_frames: 16,
            valid_utterances: 48,
            classes: None,
            batch_norm: true,
            dropout: 0.0,
            l2_weight: 0.0,
            features: FeatureSettings::default(),
            network: PerceptronConfig { context: 5, layers: 3, width: 256, leak: 0.1 },
            augment: Augment { gain_db: 10.0, equalizer_db: 4.0 },
            optimizer: OptimizerSettings { weight_decay: 0.1, ..OptimizerSettings::plateau(4e-3) },
        }
    }
}

impl Section for CriticSettings {
    const STAGE: &str = "train-mimic critic";
    const NAME: &str = "critic";
    const KEYS: &[&str] = &[include_str!("../../keys.txt")];

    fn train_mut(&mut self) -> &mut TrainSettings {
        &mut self.train
    }

    fn first_defaults(mut self) -> Self {
        self.optimizer = self.optimizer.first_defaults();
        self.features = self.features.first_defaults();
        self
    }
}

impl Settings for CriticSettings {
    fn check(&self, checks: &mut Checks) {
        self.train.check(checks);
        // Batch norm needs two frames, even in a batch that is split down to single examples.
        checks.range("example_frames", self.example_frames, 2..=4096);
        checks.range("valid_utterances", self.valid_utterances, 1..=10_000);
        self.classes.inspect(|&classes| checks.range("classes", classes, 1..=MOST_CLASSES));
        checks.range("dropout", self.dropout, 0.0..1.0);
        checks.range("l2_weight", self.l2_weight, 0.0..);
        checks.range("augment.gain_db", self.augment.gain_db, 0.0..=40.0);
        checks.range("augment.equalizer_db", self.augment.equalizer_db, 0.0..=24.0);
        checks.table("features", |checks| self.features.check(checks));
        checks.table("network", |checks| self.network.check(checks));
        checks.table("optimizer", |checks| self.optimizer.check(checks));
    }
}
