//! Differentiable resampling, for a pretrained network that expects another rate than the working one.

use std::f64::consts::PI;

use auricle_tensors::{Autocast, Shared};

use tch::{Device, Tensor};

use crate::padded::{self, Waves};

/// Zero crossings of the windowed sinc on each side.
const ZEROS: f64 = 16.0;

/// A polyphase filter: each `down` input samples give `up` output samples.
pub struct Resample {
    up: i64,
    down: i64,
    reach: i64,
    /// `[up, 1, taps]`.
    kernels: Shared,
}

impl Resample {
    pub fn new(from_hz: u32, to_hz: u32, device: Device) -> Self {
        let common = num_integer::gcd(from_hz, to_hz);
        let (up, down) = (i64::from(to_hz / common), i64::from(from_hz / common));
        let cutoff = 0.97 * (up as f64 / down as f64).min(1.0);
        let reach = (ZEROS / cutoff).ceil() as i64;
        let tap = |phase: i64, at: i64| {
            let x = cutoff * (at as f64 - (phase * down) as f64 / up as f64);
            let sinc = if x == 0.0 { 1.0 } else { (PI * x).sin() / (PI * x) };
            (cutoff * sinc * (0.5 + 0.5 * (PI * (x / ZEROS).clamp(-1.0, 1.0)).cos())) as f32
        };
        let taps: Vec<f32> = (0..up).flat_map(|phase| (-reach..reach + down).map(move |at| tap(phase, at))).collect();
        Self { up, down, reach, kernels: Tensor::from_slice(&taps).view([up, 1, -1]).to_device(device).into() }
    }

    pub fn forward(&self, waves: &Waves) -> Waves {
        let _full_precision = Autocast::bf16(self.kernels.device(), false);
        let padded = waves.samples().constant_pad_nd([self.reach, self.reach + self.down]).unsqueeze(1);
        let phases = padded.conv1d(&self.kernels, None::<Tensor>, self.down, 0, 1, 1);
        Waves::new(&phases.transpose(1, 2).flatten(1, 2), &padded::div_ceil(&(waves.lengths() * self.up), self.down))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tone_keeps_its_pitch_and_phase() {
        let tone = |rate: u32| {
            (0..rate / 10)
                .map(|n| (2.0 * PI * 1000.0 * f64::from(n) / f64::from(rate)).sin() as f32)
                .collect::<Vec<_>>()
        };
        for rate in [8000, 22_050, 48_000] {
            let output = Resample::new(rate, 16_000, Device::Cpu).forward(&Waves::single(&tone(rate), Device::Cpu));
            assert_eq!(output.lengths().int64_value(&[0]), 1600);
            let error = output.samples().get(0).narrow(0, 0, 1600) - Tensor::from_slice(&tone(16_000));
            assert!(error.narrow(0, 100, 1400).abs().max().double_value(&[]) < 2e-3, "{rate}");
        }
    }
}
