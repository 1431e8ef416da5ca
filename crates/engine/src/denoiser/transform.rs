//! From a window of samples at the input's rate to the model's spectrum, and from the model's answer back.

use std::ops::Range;
use std::sync::Arc;

use auricle_signal::Complex32;
use auricle_signal::stft::StftConfig;
use realfft::{RealFftPlanner, RealToComplex};

/// The part of a model's band whose gain the band above it follows, in percent. The last tenth is left out, because a
/// resampler's filter emptied it in the model's training data.
const GUIDE_PERCENT: Range<usize> = 70..90;

/// One frame's spectrum, and the space to compute it without allocating.
pub struct Transform {
    pub stft: StftConfig,
    /// At the input's rate.
    pub bins: Vec<Complex32>,
    window: Vec<f32>,
    fft: Arc<dyn RealToComplex<f32>>,
    frame: Vec<f32>,
    scratch: Vec<Complex32>,
    /// The model's real parts, then its imaginary parts. Those above the input's band stay zero.
    planes: Vec<f32>,
    /// A sound's unscaled spectrum grows with the window's length. This brings it to the level that the model knows.
    scale: f32,
}

impl Transform {
    pub fn new(stft: StftConfig, model: &StftConfig) -> Self {
        let fft = RealFftPlanner::new().plan_fft_forward(stft.fft_samples);
        Self {
            stft,
            bins: fft.make_output_vec(),
            window: stft.padded_window(),
            frame: fft.make_input_vec(),
            scratch: fft.make_scratch_vec(),
            fft,
            planes: vec![0.0; 2 * model.bins()],
            scale: model.window_samples as f32 / stft.window_samples as f32,
        }
    }

    /// Whether the input has bins that the model lacks.
    pub fn is_wider_than_model(&self) -> bool {
        self.bins.len() > self.planes.len() / 2
    }

    /// Takes the spectrum of one window of samples, and returns it as the model's input.
    pub fn analyse(&mut self, samples: &[f32]) -> &[f32] {
        self.frame.iter_mut().zip(samples).zip(&self.window).for_each(|((out, x), w)| *out = x * w);
        self.fft
            .process_with_scratch(&mut self.frame, &mut self.bins, &mut self.scratch)
            .expect("the plan made the buffers");
        let model_bins = self.planes.len() / 2;
        let (re, im) = self.planes.split_at_mut(model_bins);
        for ((re, im), bin) in re.iter_mut().zip(im).zip(&self.bins) {
            (*re, *im) = (bin.re * self.scale, bin.im * self.scale);
        }
        &self.planes
    }

    /// Replaces the spectrum by the model's output for it. Bins that the model lacks follow its gain below them.
    pub fn replace(&mut self, enhanced: &[f32]) {
        let (re, im) = enhanced.split_at(enhanced.len() / 2);
        let shared = re.len().min(self.bins.len());
        let (low, high) = self.bins.split_at_mut(shared);
        let guide = shared * GUIDE_PERCENT.start / 100..(shared * GUIDE_PERCENT.end).div_ceil(100);
        let guide_energy = |bins: &[Complex32]| bins[guide.clone()].iter().map(Complex32::norm_sqr).sum::<f32>();
        let before = guide_energy(low);
        let unscale = self.scale.recip();
        low.iter_mut().zip(re).zip(im).for_each(|((bin, re), im)| *bin = Complex32::new(re * unscale, im * unscale));
        let after = guide_energy(low);
        if after < before {
            let gain = (after / before).sqrt();
            high.iter_mut().for_each(|bin| *bin *= gain);
        }
    }
}
