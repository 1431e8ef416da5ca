//! Signal processing on plain slices: spectra, mixing, augmentation, and the random streams that drive them.
//!
//! The hot loops have a second form for AVX2. It does the same arithmetic in the same order, so no bit depends on it.

mod convention;
mod detection;
pub mod filter;
mod fourier;
pub mod framer;
pub mod g711;
pub mod griffin_lim;
pub mod gsm;
pub mod mel;
pub mod mix;
pub mod noise;
pub mod packer;
pub mod passband;
pub mod patch;
pub mod picture;
pub mod pitch;
mod power;
pub mod quality;
pub mod random;
pub mod room;
pub mod speed;
pub mod stft;
pub mod stretch;
pub mod synthesis;
pub mod whisper;
pub mod windows;

pub use detection::Detection;
pub use rustfft::num_complex::Complex32;
