//! Runs a denoiser or a detector that Auricle exported, on a stream of samples, without libtorch.
//!
//! A model is loaded once and may be shared by threads. Each recording gets a stream of its own, which takes one channel
//! at the model's rate, in blocks of any size: the output is the same however the input is cut.
//!
//! ```
//! let denoiser = auricle_engine::Denoiser::pretrained()?;
//! let (mut stream, mut cleaned) = (denoiser.stream()?, Vec::new());
//! for block in [[0.01; 160]; 10] {
//!     stream.push(&block, &mut cleaned)?;
//! }
//! stream.finish(&mut cleaned)?;
//! assert_eq!(cleaned.len(), 1600);
//! # Ok::<(), auricle_engine::Error>(())
//! ```

mod denoiser;
mod detector;
mod network;
mod operators;
mod segments;

pub use denoiser::{Denoiser, DenoiserStream};
pub use detector::{Detection, Detector, DetectorStream};
pub use network::{Error, ModelFile};
pub use segments::{Segment, SegmentRules, Segmenter};

/// The sample that a network hears for `x`. One that is no number, or absurd, would spoil its state for good.
pub fn usable(x: f32) -> f32 {
    if x.abs() <= 1e6 { x } else { 0.0 }
}
