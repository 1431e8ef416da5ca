//! The recipe keys that every family shares. A family flattens them into its own section.

use std::path::PathBuf;

use auricle_stage::settings::{Checks, Settings};
use serde::{Deserialize, Serialize};

/// A training stage's section of the recipe, which has [`TrainSettings`] flattened into it.
pub trait Section: Settings + Clone {
    /// The stage's name in manifests and logs.
    const STAGE: &str;
    /// The section's name in a recipe.
    const NAME: &str;
    /// What its own keys mean, in the form of [`auricle_stage::keys::print`].
    const KEYS: &[&str] = &[];

    /// The keys that every family shares.
    fn train_mut(&mut self) -> &mut TrainSettings;

    /// Turns today's defaults into those of the first release, under which the runs that it began go on. A key that
    /// it lacked gets the value that does what that release did.
    fn first_defaults(self) -> Self;

    /// Unsets its own paths: what an input holds is part of a run's identity, but where it lies is not.
    fn without_paths(self) -> Self {
        self
    }
}

/// How the loop trains.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TrainSettings {
    /// The last step.
    pub steps: u64,
    /// If above 0, the run lasts this many passes over the data, in place of `steps`.
    pub epochs: u64,
    /// Examples in a step, over all workers.
    pub batch_size: u64,
    /// The source of every random choice.
    pub seed: u64,
    /// The precision of matrix products in training. Weights, updates and validation are always `f32`.
    pub precision: Precision,
    /// The largest gradient norm; 0 turns clipping off.
    pub clip_norm: f64,
    /// The decay of a moving average of the weights, which is then what is validated and kept; 0 turns it off.
    pub average_decay: f64,
    /// Which validation score picks the best model.
    pub select: Select,
    /// Stop after this many scores in a row without a new best; 0 never stops early.
    pub patience: u64,
    /// Fail after this many steps in a row with a non-finite loss or gradient.
    pub max_bad_steps: u64,
    /// Starting from weights.
    pub init: InitSettings,
    /// When to save and validate. No part of a run's identity.
    pub intervals: Intervals,
}

/// The precision of matrix products.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Precision {
    /// Single precision; TF32 on a GPU.
    F32,
    /// bfloat16, by autocast.
    Bf16,
}

impl Precision {
    pub(crate) fn name_on(self, device: tch::Device) -> &'static str {
        match self {
            Self::F32 if device.is_cuda() => "f32 with TF32 products",
            Self::F32 => "f32",
            Self::Bf16 => "bf16",
        }
    }
}

/// What picks the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Select {
    /// The validation loss.
    Loss,
    /// The family's own metric.
    Metric,
    /// The newest weights with a finite loss, for a training that teaches what its validation cannot see.
    Last,
}

/// Starting from weights. In patterns, `*` stands for any text.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct InitSettings {
    /// A model's directory, or a safetensors file.
    pub from: Option<PathBuf>,
    /// Load only the tensors that match and fit. With none, the file must fit as a whole.
    pub only: Vec<String>,
    /// Never train the tensors that match.
    pub freeze: Vec<String>,
}

/// When to save and validate, and what to keep.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Intervals {
    /// Steps between checkpoints.
    pub save_steps: u64,
    /// Steps between validation losses.
    pub valid_steps: u64,
    /// Steps between runs of the family's own metric.
    pub metric_steps: u64,
    /// Whether each epoch also ends with a report of its losses, a validation with the metric, and a checkpoint.
    pub each_epoch: bool,
    /// Whether random initial weights are validated. Those from a file, and those of a run in epochs, always are.
    pub valid_at_start: bool,
    /// How many of the newest checkpoints stay.
    pub keep_last: usize,
    /// One more stays for each this many hours of training; 0 keeps none.
    pub keep_every_hours: f64,
}

impl Default for TrainSettings {
    fn default() -> Self {
        Self {
            steps: 10_000,
            epochs: 0,
            batch_size: 16,
            seed: 0,
            precision: Precision::F32,
            clip_norm: 5.0,
            average_decay: 0.0,
            select: Select::Loss,
            patience: 0,
            max_bad_steps: 10,
            init: InitSettings::default(),
            intervals: Intervals {
                save_steps: 500,
                valid_steps: 250,
                metric_steps: 1000,
                each_epoch: false,
                valid_at_start: false,
                keep_last: 5,
                keep_every_hours: 4.0,
            },
        }
    }
}

impl TrainSettings {
    /// The steps that cover an epoch of `epoch_len` examples.
    pub fn epoch_steps(&self, epoch_len: u64) -> u64 {
        epoch_len.div_ceil(self.batch_size).max(1)
    }

    /// Whether step 0 gets a validation and a checkpoint.
    pub fn validates_at_start(&self) -> bool {
        self.intervals.valid_at_start || self.intervals.each_epoch || self.init.from.is_some()
    }

    /// States the valid ranges.
    pub fn check(&self, checks: &mut Checks) {
        checks.range("steps", self.steps, 1..=1_000_000_000);
        checks.range("epochs", self.epochs, 0..=1_000_000);
        checks.range("batch_size", self.batch_size, 1..=16_384);
        checks.range("seed", self.seed, 0..=i64::MAX as u64);
        checks.range("clip_norm", self.clip_norm, 0.0..);
        checks.range("average_decay", self.average_decay, 0.0..1.0);
        checks.range("max_bad_steps", self.max_bad_steps, 1..);
        checks.require("init.only", self.init.only.is_empty() || self.init.from.is_some(), "needs init.from");
        checks.table("intervals", |checks| {
            checks.range("save_steps", self.intervals.save_steps, 1..);
            checks.range("valid_steps", self.intervals.valid_steps, 1..);
            checks.range("metric_steps", self.intervals.metric_steps, 1..);
            // The second is what a run falls back on when the newest is damaged.
            checks.range("keep_last", self.intervals.keep_last, 2..);
            checks.range("keep_every_hours", self.intervals.keep_every_hours, 0.0..);
        });
    }
}

/// What stays the same throughout one attempt at a run.
pub struct Plan {
    pub stage: &'static str,
    /// With `epochs` turned into `steps`.
    pub settings: TrainSettings,
    /// The stage's whole section, as TOML.
    pub recipe: String,
    pub device_name: String,
    pub epoch_steps: u64,
    /// The step from which a longer run would go on, if a learning rate has a plateau.
    pub plateau_end: Option<u64>,
}

/// What follows a step.
pub struct Due {
    pub epoch_report: bool,
    pub validation: bool,
    /// Whether the validation has the family's metric.
    pub metric: bool,
    pub save: bool,
}

impl Plan {
    pub fn due(&self, step: u64) -> Due {
        let intervals = &self.settings.intervals;
        let epoch_report = intervals.each_epoch && step.is_multiple_of(self.epoch_steps);
        let metric = epoch_report || step == self.settings.steps || step.is_multiple_of(intervals.metric_steps);
        Due {
            epoch_report,
            validation: metric || step.is_multiple_of(intervals.valid_steps),
            metric,
            save: epoch_report || Some(step) == self.plateau_end || step.is_multiple_of(intervals.save_steps),
        }
    }
}
