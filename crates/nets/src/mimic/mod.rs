//! The networks of train-mimic: a [`Critic`] that classifies frames of clean speech, an [`Actor`] that cleans
//! features, and the loss that asks for the same response of the critic to cleaned features as to clean ones.
//! Whisper can take the critic's place.
//!
//! Both networks see one frame with its context at a time. Past an utterance's edge, the context repeats the edge.

mod actor;
mod context;
mod critic;
mod features;
mod listener;
mod loss;
mod masker;
mod perceptron;

pub use actor::{Actor, ActorConfig};
pub use context::context_rows;
pub use critic::{ALIGNER_DIR, Critic, CriticConfig};
pub use features::FrameFeatures;
pub use loss::{Matching, Mimic, WaveMimic, frame_mse};
pub use masker::MaskerConfig;
pub use perceptron::{Pass, PerceptronConfig};

#[cfg(test)]
mod tests;
