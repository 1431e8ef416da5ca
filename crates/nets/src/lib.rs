//! Networks and losses, one file a network, and the files that a trained model consists of.
//!
//! Sequences are `[batch, time, channels]`, padded on the right, with their true lengths beside them.

mod denoiser;
mod description;
pub mod discriminator;
pub mod envelope;
pub mod layers;
pub mod loss;
pub mod mimic;
mod onnx;
pub mod padded;
pub mod ppg;
pub mod regression;
mod resample;
pub mod spectral;
pub mod tensor_file;
pub mod vad;
pub mod vggish;
mod warp;
mod weights;
pub mod whisper;

pub use denoiser::{Denoised, Denoiser, DenoiserConfig, Mapping};
pub use description::{DESCRIPTION_FILE, Description, WEIGHTS_FILE, family};
pub use onnx::ONNX_FILE;
pub use weights::{Init, Role, Scope, Weights};
