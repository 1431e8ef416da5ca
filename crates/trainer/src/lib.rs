//! The one training loop. It knows no model: a [`Family`] gives it weights, batches, losses and validation.
//!
//! Phases, batches, learning rates and dropout are all pure functions of the step. So a checkpoint needs only
//! tensors and a few counters, and a resumed run equals an undisturbed one.

pub mod apply;
mod args;
mod batch;
mod checkpoint;
pub mod device;
mod family;
pub mod gradient;
mod keeper;
mod lanes;
mod learner;
mod logs;
mod muon;
mod optimizer;
mod ranks;
mod retention;
mod run;
mod session;
mod settings;
mod warm_start;

pub use args::TrainArgs;
pub use batch::{Batch, Examples};
pub use family::{Clip, Family, Losses, OptimizerSpec, Turn, Validation, spread};
pub use optimizer::{Decay, OptimizerKind, OptimizerSettings};
pub use session::{Job, Session};
pub use settings::{InitSettings, Intervals, Precision, Select, TrainSettings};
