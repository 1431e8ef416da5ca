//! Distances between enhanced and clean speech. Each gives one value for each example, as a mean over its true length.

use auricle_tensors::{Backend, fused};

use tch::{Kind, Tensor};

use crate::padded::{self, Waves};
use crate::spectral::Spectrum;

/// Keeps compressed spectra differentiable in digital silence.
const POWER_FLOOR: f32 = 1e-10;
/// A target's mean power counts as at least this, which is about 60 dB under full scale.
const SILENT_POWER: f64 = 2.5e-4;

/// The errors between two spectra.
pub struct SpectralErrors {
    /// The mean square, with the magnitudes raised to a power.
    pub complex: Tensor,
    /// The same of those magnitudes alone.
    pub magnitude: Tensor,
    /// The plain error's level relative to the target: the negative SNR. It levels off at 30 dB, so that examples that
    /// are already clean don't dominate.
    pub level_db: Tensor,
}

/// Compares the first `frames` frames. A `compression` of 1 leaves the spectra as they are.
pub fn spectral_errors(
    backend: Backend,
    estimate: &Spectrum,
    target: &Spectrum,
    frames: &Tensor,
    compression: f64,
) -> SpectralErrors {
    let sums = if backend.has_kernel_for(&estimate.re) {
        fused::spectral_errors([&estimate.re, &estimate.im], [&target.re, &target.im], compression as f32, POWER_FLOOR)
    } else {
        frame_sums(estimate, target, compression)
    };
    let means = padded::mean(&sums.transpose(1, 2), frames) / target.re.size()[2] as f64;
    let power = padded::mean(&target.power().mean_dim(-1, false, Kind::Float), frames) + SILENT_POWER;
    let level_db = (means.select(1, 2) / power + 1e-3).log10() * 10.0;
    SpectralErrors { complex: means.select(1, 0), magnitude: means.select(1, 1), level_db }
}

/// What `fused::spectral_errors` gives, on any device.
fn frame_sums(estimate: &Spectrum, target: &Spectrum, compression: f64) -> Tensor {
    let compress = |spectrum: &Spectrum| {
        let power = spectrum.power() + f64::from(POWER_FLOOR);
        // Through the logarithm, since a fractional power is several times slower, forwards and backwards.
        let gain = (power.log() * ((compression - 1.0) / 2.0)).exp();
        (spectrum.scaled(&gain), power.sqrt() * gain)
    };
    let ((ours, our_magnitude), (theirs, their_magnitude)) = (compress(estimate), compress(target));
    let error = |a: &Tensor, b: &Tensor| a.mse_loss(b, tch::Reduction::None).sum_dim_intlist(-1, false, Kind::Float);
    let both = |a: &Spectrum, b: &Spectrum| error(&a.re, &b.re) + error(&a.im, &b.im);
    Tensor::stack(&[both(&ours, &theirs), error(&our_magnitude, &their_magnitude), both(estimate, target)], -1)
}

/// The mean squared error of the samples.
pub fn waveform_error(estimate: &Waves, target: &Waves) -> Tensor {
    padded::mean(&estimate.samples().mse_loss(target.samples(), tch::Reduction::None), target.lengths())
}

#[cfg(test)]
mod tests {
    use tch::Device;

    use super::*;

    #[test]
    fn the_kernel_equals_libtorch_in_values_and_gradients() {
        let plane = |salt: f64| {
            let mut values =
                (Tensor::arange(2 * 3 * 37, (Kind::Float, Device::Cpu)).square() * salt).sin().view([2, 3, 37]);
            values *= Tensor::from_slice(&[30f32, 0.01, 0.0]).view([3, 1]);
            values.set_requires_grad(true)
        };
        let (estimate, target) =
            (Spectrum { re: plane(0.1), im: plane(0.2) }, Spectrum { re: plane(0.3), im: plane(0.4) });
        let results = |sums: Tensor| {
            let scalar = (&sums * Tensor::from_slice(&[0.3f32, 0.7, 0.01])).sum(Kind::Float);
            Tensor::run_backward(&[scalar], &[&estimate.re, &estimate.im], false, false).into_iter().chain([sums])
        };
        for compression in [0.3, 1.0] {
            let ours = fused::spectral_errors(
                [&estimate.re, &estimate.im],
                [&target.re, &target.im],
                compression,
                POWER_FLOOR,
            );
            for (ours, theirs) in results(ours).zip(results(frame_sums(&estimate, &target, compression.into()))) {
                assert!(ours.allclose(&theirs, 1e-4, 1e-4, false), "{ours}\n{theirs}");
            }
        }
    }
}
