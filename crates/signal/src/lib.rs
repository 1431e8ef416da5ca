//! Signal processing on plain slices: spectra, mixing, augmentation, and the random streams that drive them.

mod detection;
pub mod filter;
pub mod griffin_lim;
pub mod mel;
pub mod mix;
pub mod noise;
pub mod picture;
pub mod pitch;
mod power;
pub mod random;
pub mod room;
pub mod speed;
pub mod stft;
pub mod synthesis;
pub mod windows;

pub use detection::Detection;
pub use rustfft::num_complex::Complex32;
