//! Where the log-mel features of other programs depart from ours, and so where each one's frames lie.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::mel::{MelConfig, MelScale};
use crate::stft::{Padding, StftConfig, Window};

/// Whose features these are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Convention {
    /// PyTorch's frames, with the offset added before the logarithm.
    #[default]
    Plain,
    /// The offset is a floor. The signal's start is mirrored, and silence follows its end.
    Whisper,
    /// The offset is a floor. Each frame loses its mean and gets pre-emphasis. Padding mirrors both ends, with the
    /// edge sample twice, and centres frame `t` on the middle of hop `t`.
    Kaldi {
        /// What a sample of 1 counts as.
        full_scale: f32,
    },
}

impl Convention {
    /// Kaldi's default, which its users leave alone.
    pub const PRE_EMPHASIS: f32 = 0.97;

    /// Whether a description can leave it out.
    pub fn is_plain(&self) -> bool {
        *self == Self::Plain
    }
}

impl MelConfig {
    /// Whisper's front end, in natural logarithms and before its normalisation.
    pub const fn whisper(bands: usize) -> Self {
        let stft = StftConfig {
            fft_samples: 400,
            window_samples: 400,
            hop_samples: 160,
            window: Window::Hann,
            padding: Padding::Reflect,
        };
        Self {
            sample_rate: 16_000,
            stft,
            bands,
            low_hz: 0.0,
            high_hz: 8000.0,
            scale: MelScale::Slaney,
            power: true,
            offset: 1e-10,
            convention: Convention::Whisper,
        }
    }

    /// The number of frames in a signal of this length.
    pub fn frames(&self, samples: usize) -> usize {
        let hop = self.stft.hop_samples;
        match self.convention {
            _ if self.stft.padding == Padding::None => self.stft.frames(samples),
            Convention::Plain => self.stft.frames(samples),
            Convention::Whisper if samples == 0 => 0,
            // Every frame that hears any of the signal.
            Convention::Whisper => (samples + self.lead_samples()).div_ceil(hop),
            Convention::Kaldi { .. } => (samples + hop / 2) / hop,
        }
    }

    /// How many samples before `t` hops frame `t`'s window starts.
    pub fn lead_samples(&self) -> usize {
        let StftConfig { fft_samples, window_samples, hop_samples, padding, .. } = self.stft;
        match self.convention {
            _ if padding == Padding::None => 0,
            Convention::Kaldi { .. } => window_samples / 2 - hop_samples / 2,
            Convention::Plain | Convention::Whisper => fft_samples / 2 - (fft_samples - window_samples) / 2,
        }
    }

    /// What the windows of `frames` cover of a signal that ends with `held`, whose first sample is number `held_from`.
    pub(crate) fn stretch(&self, held: &[f32], held_from: usize, frames: Range<usize>) -> Vec<f32> {
        if frames.is_empty() {
            return Vec::new();
        }
        let length = (held_from + held.len()) as isize;
        let start_of = |frame: usize| (frame * self.stft.hop_samples) as isize - self.lead_samples() as isize;
        let start = start_of(frames.start);
        let end = start_of(frames.end - 1) + self.stft.window_samples as isize;
        let outside = |at| {
            let place = self.mirrored(at, length).and_then(|at| usize::try_from(at).ok()?.checked_sub(held_from));
            place.and_then(|place| held.get(place)).copied().unwrap_or(0.0)
        };
        let inside = start.clamp(0, length) as usize - held_from..end.min(length) as usize - held_from;
        let mut stretch = Vec::with_capacity((end - start) as usize);
        stretch.extend((start..0).map(outside));
        stretch.extend_from_slice(&held[inside]);
        stretch.extend((length.max(start)..end).map(outside));
        stretch
    }

    /// The sample that stands in for one outside a signal of this length, unless silence does.
    fn mirrored(&self, at: isize, length: isize) -> Option<isize> {
        match self.convention {
            Convention::Plain if self.stft.padding != Padding::Reflect => None,
            Convention::Plain => Some(length - 1 - (length - 1 - at.abs()).abs()),
            Convention::Whisper => Some(at.abs()),
            Convention::Kaldi { .. } => {
                let folded = at.rem_euclid(2 * length);
                Some(folded.min(2 * length - 1 - folded))
            }
        }
    }
}

/// Kaldi's work on a frame's samples before their FFT.
pub(crate) fn prepare_as_kaldi(frame: &mut [f32], window: &[f32]) {
    let mean = frame.iter().sum::<f32>() / frame.len() as f32;
    let mut before = frame[0] - mean;
    for (sample, weight) in frame.iter_mut().zip(window) {
        let centred = *sample - mean;
        *sample = (centred - Convention::PRE_EMPHASIS * before) * weight;
        before = centred;
    }
}
