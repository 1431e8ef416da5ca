//! A differentiable relative of STOI: how little the enhanced speech's band envelopes follow the clean speech's.

use auricle_signal::stft::StftConfig;
use auricle_tensors::{Autocast, Backend, Shared};
use tch::{Kind, Tensor};

use crate::padded;

const BANDS: i64 = 15;
const LOWEST_BAND_HZ: f32 = 150.0;
const SEGMENT_S: f32 = 0.384;
/// Keeps roots and ratios differentiable in digital silence.
const FLOOR: f64 = 1e-9;
/// A segment with this much of the loudest one's energy counts by half, and a quieter one hardly at all.
const QUIET_SHARE: f64 = 1e-3;

/// Third-octave bands and the segments that their envelopes are compared in.
pub struct Envelopes {
    /// `[BANDS, bins]`.
    bank: Shared,
    segment_frames: i64,
    backend: Backend,
}

impl Envelopes {
    /// For the lowest `bins` of this transform.
    pub fn new(stft: &StftConfig, bins: usize, sample_rate: u32, backend: Backend) -> Self {
        let band_of = |bin: usize| {
            (3.0 * (bin as f32 * sample_rate as f32 / stft.fft_samples as f32 / LOWEST_BAND_HZ).log2()).round() as i64
        };
        let bank: Vec<f32> =
            (0..BANDS).flat_map(|band| (0..bins).map(move |bin| f32::from(band_of(bin) == band))).collect();
        let segment_frames = ((SEGMENT_S * sample_rate as f32 / stft.hop_samples as f32).round() as i64).max(3);
        Self {
            bank: Tensor::from_slice(&bank).view([BANDS, -1]).to_device(backend.device()).into(),
            segment_frames,
            backend,
        }
    }

    /// For each example, one minus the envelopes' mean correlation, from the powers of its first `frames` frames.
    pub fn error(&self, estimate: &Tensor, target: &Tensor, frames: &Tensor) -> Tensor {
        let _full_precision = Autocast::bf16(frames.device(), false);
        let (length, stride, width) = (self.segment_frames, self.segment_frames / 3, target.size()[1]);
        let valid = padded::mask(frames, width).unsqueeze(2);
        // [batch, segments, bands, length]
        let [estimate, target] = [estimate, target].map(|power| {
            let envelopes = (self.backend.linear(power, &self.bank, None) + FLOOR).sqrt() * &valid;
            envelopes.constant_pad_nd([0, 0, 0, (length - width).max(0)]).unfold(1, length, stride).contiguous()
        });
        let sum = |values: &Tensor| values.sum_dim_intlist(-1, false, Kind::Float);
        let whole = padded::mask(&padded::div_ceil(&(frames.clamp_min(length) - length + 1), stride), target.size()[1]);
        let energy = sum(&sum(&target.square())) * whole;
        let weights = &energy / (&energy + energy.amax(1, true) * QUIET_SHARE + FLOOR);

        let [estimate, target] =
            [estimate, target].map(|envelope| &envelope - envelope.mean_dim(-1, true, Kind::Float));
        let spreads = (sum(&(&estimate * &estimate)) + FLOOR) * (sum(&target.square()) + FLOOR);
        let errors: Tensor = 1.0 - sum(&(sum(&(estimate * target)) * spreads.rsqrt())) / BANDS as f64;
        sum(&(errors * &weights)) / (sum(&weights) + FLOOR)
    }
}

#[cfg(test)]
mod tests {
    use auricle_signal::mel::MelConfig;
    use tch::Device;

    use super::*;

    #[test]
    fn a_gain_costs_nothing_and_an_opposite_envelope_most() {
        let stft = StftConfig { fft_samples: 512, ..MelConfig::standard(16_000).stft };
        let swing = Tensor::arange(90, (Kind::Float, Device::Cpu)).sin().view([1, -1, 1]).expand([1, -1, 257], false);
        let spectrum = |depth: f64, gain: f64| ((&swing * depth + 2.0) * gain).square().contiguous();
        let (envelopes, frames) =
            (Envelopes::new(&stft, 257, 16_000, Device::Cpu.into()), Tensor::from_slice(&[90i64]));
        for (depth, gain, expected) in [(1.0, 0.1, 0.0), (-1.0, 1.0, 2.0), (0.0, 0.0, 1.0)] {
            let error = envelopes.error(&spectrum(depth, gain), &spectrum(1.0, 1.0), &frames).double_value(&[0]);
            assert!((error - expected).abs() < 1e-4, "{depth}, {gain}: {error}");
        }
    }
}
