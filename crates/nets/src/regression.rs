//! Distances between enhanced and clean speech. Each gives one value for each example, as a mean over its true length.

use tch::{Kind, Tensor};

use crate::padded::{self, Waves};
use crate::spectral::Spectrum;

/// Keeps compressed spectra differentiable in digital silence.
const POWER_FLOOR: f64 = 1e-10;

/// The two mean squared errors between spectra whose magnitudes are raised to a power.
pub struct SpectralErrors {
    /// Of the complex values.
    pub complex: Tensor,
    /// Of the magnitudes.
    pub magnitude: Tensor,
}

/// Compares the first `frames` frames. A `compression` of 1 leaves the spectra as they are.
pub fn spectral_errors(estimate: &Spectrum, target: &Spectrum, frames: &Tensor, compression: f64) -> SpectralErrors {
    let compress = |spectrum: &Spectrum| {
        let power = spectrum.power() + POWER_FLOOR;
        // Through the logarithm, since a fractional power is several times slower, forwards and backwards.
        let gain = (power.log() * ((compression - 1.0) / 2.0)).exp();
        (spectrum.scaled(&gain), power.sqrt() * gain)
    };
    let ((estimate, estimate_magnitude), (target, target_magnitude)) = (compress(estimate), compress(target));
    let error = |a: &Tensor, b: &Tensor| {
        let squares = a.mse_loss(b, tch::Reduction::None);
        padded::mean(&squares.sum_dim_intlist(-1, false, Kind::Float), frames) / a.size()[2] as f64
    };
    SpectralErrors {
        complex: error(&estimate.re, &target.re) + error(&estimate.im, &target.im),
        magnitude: error(&estimate_magnitude, &target_magnitude),
    }
}

/// The mean squared error of the samples.
pub fn waveform_error(estimate: &Waves, target: &Waves) -> Tensor {
    padded::mean(&estimate.samples().mse_loss(target.samples(), tch::Reduction::None), target.lengths())
}

/// A [`waveform_error`]'s level in decibels relative to the target: the negative SNR, which levels off at 30 dB so that examples
/// that are already clean don't dominate.
pub fn error_db(waveform_error: &Tensor, target: &Waves) -> Tensor {
    let power = padded::mean(&target.samples().square(), target.lengths()) + 1e-6;
    (waveform_error / power + 1e-3).log10() * 10.0
}
