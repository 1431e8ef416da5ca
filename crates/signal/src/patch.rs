//! The reference detector's input: half a second of spectrogram, and whether its middle is speech.

use serde::{Deserialize, Serialize};

use crate::Complex32;
use crate::stft::{Padding, Stft, StftConfig, Window};

/// One row of a patch file.
#[derive(Clone, Debug, PartialEq)]
pub struct Patch {
    /// [`Patch::VALUES`] values, in the shape [`Patch::SHAPE`].
    pub spectrogram: Vec<f32>,
    /// The label.
    pub is_speech: bool,
}

impl Patch {
    /// Frames, bins and channels.
    pub const SHAPE: [usize; 3] = [21, 256, 2];
    /// The values in a patch.
    pub const VALUES: usize = Self::SHAPE[0] * Self::SHAPE[1] * Self::SHAPE[2];
}

/// How audio becomes patches. The FFT has 512 samples, and its last bin is left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PatchConfig {
    /// The audio's rate, in Hz.
    pub sample_rate: u32,
    /// The window's length, at most [`PatchConfig::FFT_SAMPLES`].
    pub window_samples: usize,
    /// The distance between frames.
    pub hop_samples: usize,
    /// The window's shape.
    pub window: Window,
    /// Whether the first channel is power rather than magnitude. The second is the phase, in radians.
    pub power: bool,
}

impl PatchConfig {
    /// The FFT's size.
    pub const FFT_SAMPLES: usize = 2 * Patch::SHAPE[1];

    /// The reference system's front end.
    pub fn reference(sample_rate: u32) -> Self {
        Self { sample_rate, window_samples: 512, hop_samples: 384, window: Window::SymmetricHann, power: true }
    }

    /// The samples that a patch covers. Its label is that of the middle one.
    pub fn span_samples(&self) -> usize {
        (Patch::SHAPE[0] - 1) * self.hop_samples + self.window_samples
    }
}

/// A planned [`PatchConfig`], which threads may share.
#[derive(Clone)]
pub struct PatchFrontEnd {
    config: PatchConfig,
    stft: Stft,
}

impl PatchFrontEnd {
    /// Plans the transform.
    pub fn new(config: PatchConfig) -> Self {
        let PatchConfig { window_samples, hop_samples, window, .. } = config;
        let fft_samples = PatchConfig::FFT_SAMPLES;
        let stft = Stft::new(StftConfig { fft_samples, window_samples, hop_samples, window, padding: Padding::None });
        Self { config, stft }
    }

    /// The settings.
    pub fn config(&self) -> &PatchConfig {
        &self.config
    }

    /// Every whole frame of `samples`, as `frames × 256 × 2`. Any 21 in a row are a patch.
    pub fn frames(&self, samples: &[f32]) -> Vec<f32> {
        let mut values = Vec::new();
        self.stft.for_each_frame(samples, |bins| {
            let channels = |bin: &Complex32| [if self.config.power { bin.norm_sqr() } else { bin.norm() }, bin.arg()];
            values.extend(bins[..Patch::SHAPE[1]].iter().flat_map(channels));
        });
        values
    }
}
