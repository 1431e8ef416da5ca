//! How disturbing an error is to hear: a differentiable relative of the perceptual model behind PESQ.
//!
//! Both spectra become loudness on the Bark scale. Differences that the speech would mask are dropped, added sound counts
//! for more than lost sound, and short loud errors for more than steady ones.

use auricle_signal::stft::StftConfig;
use auricle_tensors::{Autocast, Backend, Shared};
use tch::{Kind, Tensor};

use crate::padded;

const BANDS: usize = 42;
const BAND_BARK: f32 = 0.5;
const FIRST_BARK: f32 = 0.4;
/// The target is heard at a fixed level: its mean power within this band is this many times the threshold of hearing.
const SPEECH_HZ: [f32; 2] = [350.0, 3250.0];
const INTENSITY: f64 = 2e8;
/// A target that is quieter than this share of a window of full-scale samples is not turned up further.
const QUIETEST: f64 = 3e-7;
/// Zwicker's law of loudness.
const SONES: f64 = 0.187;
const EXPONENT: f64 = 0.23;
/// A difference within this share of the lesser loudness is masked.
const MASKED_SHARE: f64 = 0.25;
/// The frames in a syllable, within which the worst errors dominate.
const SYLLABLE_S: f32 = 0.32;
/// Of all disturbance, and of that which was added. With them the result is about the points lost on PESQ's raw scale.
const WEIGHTS: [f64; 2] = [0.09, 0.04];

/// The bands of one transform.
pub struct Loudness {
    /// `[BANDS, bins]`: each band's power for each Bark.
    bank: Shared,
    /// `[BANDS]`: turns those into the power within [`SPEECH_HZ`].
    speech_band: Shared,
    /// `[BANDS]`: the threshold of hearing, by Terhardt's formula.
    thresholds: Shared,
    quietest_power: f64,
    syllable_frames: i64,
    backend: Backend,
}

impl Loudness {
    /// For the lowest `bins` of this transform.
    pub fn new(stft: &StftConfig, bins: usize, sample_rate: u32, backend: Backend) -> Self {
        let bin_hz = sample_rate as f32 / stft.fft_samples as f32;
        // Traunmüller's formula, inverted.
        let edge_hz =
            |band: f32| 1960.0 * (FIRST_BARK + BAND_BARK * band + 0.53) / (26.28 - FIRST_BARK - BAND_BARK * band);
        let overlap = |band: usize, bin: usize| {
            let [low, high] = [band, band + 1].map(|edge| edge_hz(edge as f32) / bin_hz);
            (high.min(bin as f32 + 0.5) - low.max(bin as f32 - 0.5)).max(0.0) / BAND_BARK
        };
        let bank: Vec<f32> = (0..BANDS).flat_map(|band| (0..bins).map(move |bin| overlap(band, bin))).collect();
        let by_band = |value: &dyn Fn(f32) -> f32| -> Shared {
            let values: Vec<f32> = (0..BANDS).map(|band| value(edge_hz(band as f32 + 0.5))).collect();
            Tensor::from_slice(&values).to_device(backend.device()).into()
        };
        let threshold_db =
            |khz: f32| 3.64 * khz.powf(-0.8) - 6.5 * (-0.6 * (khz - 3.3).powi(2)).exp() + 1e-3 * khz.powi(4);
        Self {
            bank: Tensor::from_slice(&bank).view([BANDS as i64, -1]).to_device(backend.device()).into(),
            speech_band: by_band(&|hz| BAND_BARK * f32::from((SPEECH_HZ[0]..SPEECH_HZ[1]).contains(&hz))),
            thresholds: by_band(&|hz| 10f32.powf(threshold_db(hz / 1000.0) / 10.0)),
            quietest_power: QUIETEST * (stft.window_samples as f64).powi(2),
            syllable_frames: ((SYLLABLE_S * sample_rate as f32 / stft.hop_samples as f32).round() as i64).max(2),
            backend,
        }
    }

    /// For each example, from the powers of its first `frames` frames.
    pub fn error(&self, estimate: &Tensor, target: &Tensor, frames: &Tensor) -> Tensor {
        let _full_precision = Autocast::bf16(frames.device(), false);
        let [estimate, target] = [estimate, target].map(|power| self.backend.linear(power, &self.bank, None));
        let level = padded::mean(&target.matmul(&self.speech_band), frames) + self.quietest_power;
        let gain = (level.reciprocal() * INTENSITY).view([-1, 1, 1]);
        let [estimate, target] = [estimate, target].map(|power| power * &gain);

        let [heard, wanted] = [&estimate, &target].map(|power| self.sones(power));
        let disturbance = ((&heard - &wanted).abs() - heard.minimum(&wanted) * MASKED_SHARE).relu();
        // Sound of more than about 2.5 times the target's power counts again, up to twelvefold.
        let excess = (((&estimate + 50.0) / (&target + 50.0)).log().clamp_max(2.07) * 1.2).exp();
        let added = &disturbance * &excess * excess.ge(3.0);

        let all_bark = f64::from(BAND_BARK) * BANDS as f64;
        let sum = |values: &Tensor| values.sum_dim_intlist(-1, false, Kind::Float);
        let symmetric = (sum(&disturbance.square()) / all_bark + 1e-8).sqrt() * (all_bark * f64::from(BAND_BARK));
        let asymmetric = sum(&added) * f64::from(BAND_BARK);
        // Errors stand out more in quiet frames.
        let audibility = ((sum(&target) + 1e5) / 1e7).pow_tensor_scalar(-0.04) * padded::mask(frames, target.size()[1]);
        let [symmetric, asymmetric] = [symmetric, asymmetric].map(|each| self.over_time(&(each * &audibility), frames));
        symmetric * WEIGHTS[0] + asymmetric * WEIGHTS[1]
    }

    fn sones(&self, power: &Tensor) -> Tensor {
        let growth = (((power / &*self.thresholds).clamp_min(1.0) * 0.5 + 0.5).log() * EXPONENT).exp();
        (growth - 1.0) * ((&*self.thresholds * 2.0).pow_tensor_scalar(EXPONENT) * SONES)
    }

    /// The sixth-power mean within half-overlapping syllables, and the root mean square of those.
    fn over_time(&self, by_frame: &Tensor, frames: &Tensor) -> Tensor {
        let step = self.syllable_frames / 2;
        // A ceiling, which is soft so that the worst frames still have a gradient.
        let sixth =
            ((by_frame / 45.0).tanh() * 45.0).pow_tensor_scalar(6).constant_pad_nd([0, self.syllable_frames - 1]);
        let syllables = sixth.unfold(1, self.syllable_frames, step).mean_dim(-1, false, Kind::Float);
        padded::mean(&(syllables + 1e-12).pow_tensor_scalar(1.0 / 3.0), &padded::div_ceil(frames, step)).sqrt()
    }
}

#[cfg(test)]
mod tests {
    use auricle_signal::mel::MelConfig;
    use tch::Device;

    use super::*;

    #[test]
    fn masked_errors_and_the_level_cost_nothing_and_added_sound_most() {
        let stft = StftConfig { fft_samples: 512, ..MelConfig::standard(16_000).stft };
        let loudness = Loudness::new(&stft, 257, 16_000, Device::Cpu.into());
        let speech = Tensor::full([1, 60, 257], 10.0, (Kind::Float, Device::Cpu));
        let error = |estimate: f64, level: f64| {
            let target = &speech * level;
            loudness.error(&(&target * estimate), &target, &Tensor::from_slice(&[60i64])).double_value(&[0])
        };
        assert!(error(1.0, 1.0) < 0.01 && error(1.5, 1.0) < 0.01);
        assert!(error(10.0, 1.0) > 1.5 * error(0.1, 1.0) && error(0.1, 1.0) > 0.5);
        assert!((error(10.0, 100.0) / error(10.0, 1.0) - 1.0).abs() < 0.01);
    }
}
