//! Training examples, mixed afresh. Each is a pure function of the seed, the dataset and its position.
//!
//! The [`Mixer`] chooses a row, draws a plan for it, and applies that plan: a voice, a room, a noise and a line.
//! [`Scenes`] puts turns of speech and pauses through the same plans, for a detector.

mod line;
mod mixer;
mod noises;
mod plan;
mod rooms;
mod scenes;
mod settings;
mod synthetic;
mod targets;
mod voice;

pub use mixer::{Example, Mixer, crop};
pub use scenes::{Scene, SceneSettings, Scenes};
pub use settings::MixSettings;
pub use targets::{Band, Targets, Use};

/// What the keys of [`MixSettings`] and [`SceneSettings`] mean.
pub const KEYS: &str = include_str!("../keys.txt");
