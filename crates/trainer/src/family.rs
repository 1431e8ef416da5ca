//! What a model family gives the loop.

use anyhow::Result;
use auricle_model::Description;
use auricle_tensors::{Loss, Weights};

use crate::{Batch, OptimizerSettings};

/// A model, its losses and its validation. Every method depends only on its arguments and the weights.
pub trait Family: Sync {
    /// What its losses are computed on.
    type Batch: Batch;

    /// All tensors that training may change. Frozen networks stay outside.
    fn weights(&self) -> &Weights;

    /// What `model.json` says.
    fn description(&self) -> Result<Description>;

    /// Further files that the model needs, by their paths in its directory. They never change during a run.
    fn files(&self) -> Result<Vec<(String, Vec<u8>)>> {
        Ok(Vec::new())
    }

    /// `model.onnx` for the weights as they are, if the network can be deployed.
    fn export(&self) -> Result<Option<Vec<u8>>> {
        Ok(None)
    }

    /// What the names start with of the tensors that `--init-from` may find absent from its file, or surplus in it.
    fn optional_tensors(&self) -> &[&str] {
        &[]
    }

    /// Refuses to start from the model that `source` describes, where its tensors fit but mean something else.
    fn check_source(&self, _source: Description) -> Result<()> {
        Ok(())
    }

    /// The optimisers. Several may train the same tensors, each with its own state.
    fn optimizers(&self) -> Vec<OptimizerSpec>;

    /// What happens in the step that follows `step` finished ones.
    fn turn(&self, _step: u64) -> Turn {
        Turn { phase: "train", optimizer: 0 }
    }

    /// The losses of that step, on its batch or on any part of it.
    fn losses(&self, step: u64, batch: &Self::Batch) -> Result<Losses>;

    /// How many examples suit one CPU core. The cores then take such pieces of a batch side by side, which is faster and
    /// smaller for a narrow network, but wrong for one with running statistics. With `None` they share each operation.
    fn cpu_piece_size(&self) -> Option<usize> {
        None
    }

    /// Scores the weights as they are, with the family's own, slower metric if `with_metric`. Gradients are off.
    fn validate(&self, with_metric: bool) -> Result<Validation>;
}

/// One optimiser and the tensors that it moves.
#[derive(Clone, Debug)]
pub struct OptimizerSpec {
    /// Its name in checkpoints.
    pub name: &'static str,
    /// What the names of its tensors start with.
    pub scope: &'static str,
    /// Its rate and schedule.
    pub settings: OptimizerSettings,
}

/// One step's place in the schedule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Turn {
    /// The phase's name. A checkpoint is saved whenever it changes.
    pub phase: &'static str,
    /// Which of [`Family::optimizers`] makes the update.
    pub optimizer: usize,
}

/// A step's losses. For one step, every batch must give the same names in the same order.
pub struct Losses {
    /// What the optimiser minimises, and its name in the logs.
    pub objective: (&'static str, Loss),
    /// Other means to log.
    pub logged: Vec<(&'static str, Loss)>,
}

/// The result of a validation.
#[derive(Clone, Debug, Default)]
pub struct Validation {
    /// The validation loss.
    pub loss: f64,
    /// The family's metric as a cost: lower is better, so negate a score.
    pub metric_cost: Option<f64>,
    /// Everything else to log, the metric under its own name included.
    pub values: Vec<(&'static str, f64)>,
    /// Audio for TensorBoard, which also gets each clip's spectrogram.
    pub clips: Vec<Clip>,
}

impl Validation {
    pub(crate) fn all_values(&self) -> Vec<(&'static str, f64)> {
        [&[("loss", self.loss)][..], &self.values].concat()
    }
}

/// At most `count` of `items`, spread evenly: a fair sample that is the same in every run.
pub fn spread<T>(items: &[T], count: usize) -> impl Iterator<Item = &T> {
    let count = count.min(items.len());
    (0..count).map(move |index| &items[index * items.len() / count])
}

/// A named piece of audio.
#[derive(Clone, Debug)]
pub struct Clip {
    /// Its tag.
    pub name: String,
    /// Its samples.
    pub samples: Vec<f32>,
    /// Their rate, in Hz.
    pub sample_rate: u32,
}
