//! The short-time Fourier transform and its inverse, with PyTorch's conventions.

use std::f64::consts::TAU;
use std::sync::Arc;

use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};
use serde::{Deserialize, Serialize};

use crate::Complex32;
use crate::synthesis::Synthesis;

/// The analysis window.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Window {
    /// Periodic Hann.
    Hann,
    /// Hann with a zero at both ends.
    SymmetricHann,
    /// The square root of periodic Hann.
    SqrtHann,
    /// Kaldi's: the symmetric Hann to the power 0.85.
    Povey,
}

/// Where frames lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Padding {
    /// Frame `t` is centred on sample `t * hop`, with zeros outside the signal.
    Zeros,
    /// Centred likewise, with the signal mirrored at its ends.
    Reflect,
    /// Frame `t`'s window starts at sample `t * hop`, and only whole windows count.
    None,
}

/// A transform's settings. Needs `0 < hop_samples` and `2 <= window_samples <= fft_samples`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StftConfig {
    /// The FFT's size.
    pub fft_samples: usize,
    /// The window's length.
    pub window_samples: usize,
    /// The distance between frames.
    pub hop_samples: usize,
    /// The window's shape.
    pub window: Window,
    /// Where frames lie.
    pub padding: Padding,
}

impl StftConfig {
    /// The number of frequency bins.
    pub fn bins(&self) -> usize {
        self.fft_samples / 2 + 1
    }

    /// The number of frames in a signal of this length.
    pub fn frames(&self, samples: usize) -> usize {
        match self.padding {
            Padding::None => samples.checked_sub(self.window_samples).map_or(0, |rest| rest / self.hop_samples + 1),
            Padding::Zeros | Padding::Reflect => samples / self.hop_samples + 1,
        }
    }

    /// How many samples before `t * hop` frame `t`'s FFT starts.
    pub fn lead_samples(&self) -> usize {
        if self.padding == Padding::None { 0 } else { self.fft_samples / 2 }
    }

    /// The window at the FFT's size: in the middle for centred frames, else at the start.
    pub fn padded_window(&self) -> Vec<f32> {
        let length = self.window_samples;
        let hann = |n: usize, period: usize| 0.5 - 0.5 * (TAU * n as f64 / period as f64).cos();
        let offset = if self.padding == Padding::None { 0 } else { (self.fft_samples - length) / 2 };
        let mut window = vec![0.0; self.fft_samples];
        for (n, value) in window[offset..offset + length].iter_mut().enumerate() {
            *value = match self.window {
                Window::Hann => hann(n, length),
                Window::SymmetricHann => hann(n, length - 1),
                Window::SqrtHann => hann(n, length).sqrt(),
                Window::Povey => hann(n, length - 1).powf(0.85),
            } as f32;
        }
        window
    }

    /// Calls `visit` with each frame times the [padded `window`](Self::padded_window), in order. It may overwrite them.
    pub(crate) fn for_each_windowed(&self, window: &[f32], samples: &[f32], mut visit: impl FnMut(&mut [f32])) {
        let mut frame = vec![0.0; self.fft_samples];
        // The rest of a frame is the window's padding, so the signal need not reach that far.
        let used = if self.padding == Padding::None { self.window_samples } else { frame.len() };
        for index in 0..self.frames(samples.len()) {
            let start = (index * self.hop_samples) as isize - self.lead_samples() as isize;
            match usize::try_from(start).ok().and_then(|start| samples.get(start..start + used)) {
                Some(inside) => {
                    frame.iter_mut().zip(inside).zip(window).for_each(|((out, x), w)| *out = x * w);
                    frame[used..].fill(0.0);
                }
                None => (frame.iter_mut().zip(start..).zip(window))
                    .for_each(|((out, at), w)| *out = self.padded_sample(samples, at) * w),
            }
            visit(&mut frame);
        }
    }

    fn padded_sample(&self, samples: &[f32], at: isize) -> f32 {
        let last = samples.len() as isize - 1;
        let at = if self.padding == Padding::Reflect { last - (last - at.abs()).abs() } else { at };
        usize::try_from(at).ok().and_then(|at| samples.get(at)).copied().unwrap_or(0.0)
    }
}

/// A planned transform, which threads may share.
#[derive(Clone)]
pub struct Stft {
    config: StftConfig,
    window: Vec<f32>,
    forward: Arc<dyn RealToComplex<f32>>,
    inverse: Arc<dyn ComplexToReal<f32>>,
}

impl Stft {
    /// Plans the transform.
    pub fn new(config: StftConfig) -> Self {
        let mut planner = RealFftPlanner::new();
        let (forward, inverse) =
            (planner.plan_fft_forward(config.fft_samples), planner.plan_fft_inverse(config.fft_samples));
        Self { config, window: config.padded_window(), forward, inverse }
    }

    /// The settings.
    pub fn config(&self) -> &StftConfig {
        &self.config
    }

    /// Calls `visit` with each frame's bins, in order.
    pub fn for_each_frame(&self, samples: &[f32], mut visit: impl FnMut(&[Complex32])) {
        let (mut bins, mut scratch) = (self.forward.make_output_vec(), self.forward.make_scratch_vec());
        self.config.for_each_windowed(&self.window, samples, |frame| {
            self.forward.process_with_scratch(frame, &mut bins, &mut scratch).expect("the plan made the buffers");
            visit(&bins);
        });
    }

    /// The spectrogram, as `frames × bins`.
    pub fn forward(&self, samples: &[f32]) -> Vec<Complex32> {
        let mut spectrum = Vec::with_capacity(self.config.frames(samples.len()) * self.config.bins());
        self.for_each_frame(samples, |bins| spectrum.extend_from_slice(bins));
        spectrum
    }

    /// The `length` samples whose spectrogram is nearest to `spectrum`, by weighted overlap-add.
    pub fn inverse(&self, spectrum: &[Complex32], length: usize) -> Vec<f32> {
        let (mut synthesis, mut samples) = (self.synthesis(), Vec::with_capacity(length));
        spectrum.chunks_exact(self.config.bins()).for_each(|bins| synthesis.push(bins, &mut samples));
        synthesis.finish(&mut samples);
        samples.resize(length, 0.0);
        samples
    }

    /// The same, frame by frame.
    pub fn synthesis(&self) -> Synthesis {
        Synthesis::new(self.config.hop_samples, self.config.lead_samples(), self.window.clone(), self.inverse.clone())
    }
}
