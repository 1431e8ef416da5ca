//! Signal processing on plain slices: spectra, mixing, augmentation, and the random streams that drive them.

pub mod filter;
pub mod griffin_lim;
pub mod mel;
pub mod mix;
pub mod noise;
pub mod picture;
pub mod pitch;
pub mod random;
pub mod room;
pub mod speed;
pub mod stft;

pub use rustfft::num_complex::Complex32;
