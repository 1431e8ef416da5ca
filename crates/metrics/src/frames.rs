//! Windowed frames and their power spectra, with the conventions that the published measures fix.

use std::f64::consts::TAU;
use std::sync::Arc;

use realfft::num_complex::Complex;
use realfft::{RealFftPlanner, RealToComplex};

use crate::input::{Error, Result};

/// Cuts a signal into frames under MATLAB's `hanning`, the Hann window without its two zeros.
pub(crate) struct Framing {
    window: Vec<f64>,
    hop_samples: usize,
}

impl Framing {
    pub(crate) fn new(frame_samples: usize, hop_samples: usize) -> Self {
        let period = (frame_samples + 1) as f64;
        let window = (1..=frame_samples).map(|n| 0.5 - 0.5 * (TAU * n as f64 / period).cos()).collect();
        Self { window, hop_samples }
    }

    /// The frames of Loizou's quality measures: 30 ms, overlapping by three quarters.
    pub(crate) fn quality(rate: u32) -> Self {
        let frame_samples = (f64::from(rate) * 0.03).round() as usize;
        Self::new(frame_samples, frame_samples / 4)
    }

    pub(crate) fn frame_samples(&self) -> usize {
        self.window.len()
    }

    /// Frame number `index`, windowed.
    pub(crate) fn frame(&self, samples: &[f32], index: usize) -> Vec<f64> {
        let frame = &samples[index * self.hop_samples..][..self.window.len()];
        frame.iter().zip(&self.window).map(|(&sample, weight)| f64::from(sample) * weight).collect()
    }

    /// The frames of both signals side by side. As in Loizou's definitions, the last whole frame is left out.
    pub(crate) fn pairs<'a>(
        &'a self,
        clean: &'a [f32],
        estimate: &'a [f32],
    ) -> Result<impl Iterator<Item = (Vec<f64>, Vec<f64>)> + 'a> {
        match clean.len().saturating_sub(self.window.len()) / self.hop_samples {
            0 => Err(Error::TooShort { needed_ms: 40 }),
            count => Ok((0..count).map(|index| (self.frame(clean, index), self.frame(estimate, index)))),
        }
    }
}

/// Squared magnitudes of zero-padded frames.
pub(crate) struct PowerSpectrum {
    fft: Arc<dyn RealToComplex<f64>>,
    padded: Vec<f64>,
    bins: Vec<Complex<f64>>,
    scratch: Vec<Complex<f64>>,
}

impl PowerSpectrum {
    pub(crate) fn new(fft_size: usize) -> Self {
        let fft = RealFftPlanner::new().plan_fft_forward(fft_size);
        Self { padded: fft.make_input_vec(), bins: fft.make_output_vec(), scratch: fft.make_scratch_vec(), fft }
    }

    pub(crate) fn of(&mut self, frame: &[f64]) -> Vec<f64> {
        self.padded[..frame.len()].copy_from_slice(frame);
        self.padded[frame.len()..].fill(0.0);
        self.fft
            .process_with_scratch(&mut self.padded, &mut self.bins, &mut self.scratch)
            .expect("the plan made these buffers");
        self.bins.iter().map(Complex::norm_sqr).collect()
    }
}

pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    // Four running sums, so that each addition need not wait for the one before.
    let len = a.len().min(b.len());
    let ((a, a_rest), (b, b_rest)) = (a[..len].as_chunks::<4>(), b[..len].as_chunks::<4>());
    let mut sums = [0.0; 4];
    for (a, b) in a.iter().zip(b) {
        sums = std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]);
    }
    sums.iter().sum::<f64>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f64>()
}

pub(crate) fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}
