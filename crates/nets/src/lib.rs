//! Networks and losses, one file a network.
//!
//! Sequences are `[batch, time, channels]`, padded on the right, with their true lengths beside them.

mod denoiser;
pub mod discriminator;
pub mod dnsmos;
pub mod envelope;
pub mod layers;
pub mod loudness;
pub mod mimic;
mod onnx;
pub mod padded;
pub mod ppg;
pub mod regression;
mod resample;
pub mod spectral;
pub mod vad;
pub mod vggish;
pub mod whisper;

pub use denoiser::{Denoised, Denoiser, DenoiserConfig, FilterConfig, Mapping, MaskConfig, upper_layers};
