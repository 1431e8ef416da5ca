//! The one training loop. It knows no model: a [`Family`] gives it weights, losses and validation, and its
//! [`Examples`] give it batches. [`train`] leads from a stage's flags to the loop, which is in `run.rs`.
//!
//! Phases, batches, learning rates and dropout are all pure functions of the step. So a checkpoint needs only
//! tensors and a few counters, and a resumed run equals an undisturbed one.

mod args;
mod batch;
mod checkpoint;
pub mod device;
mod directory;
mod family;
pub mod gradient;
mod identity;
mod inputs;
mod lanes;
mod learner;
mod loader;
mod logs;
mod muon;
mod opening;
mod optimizer;
mod ranks;
mod retention;
mod run;
mod schedule;
mod session;
mod settings;
mod waiting;
mod warm_start;

pub use args::TrainArgs;
pub use batch::{Batch, Examples};
pub use family::{Clip, Family, Losses, OptimizerSpec, Turn, Validation, spread};
pub use inputs::Inputs;
pub use schedule::{Decay, OptimizerKind, OptimizerSettings};
pub use session::{Session, train};
pub use settings::{InitSettings, Intervals, Precision, Section, Select, TrainSettings};
