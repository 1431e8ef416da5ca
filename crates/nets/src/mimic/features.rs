//! What a critic or an actor reads, and its scaling.

use std::f64::consts::LN_10;
use std::fmt;

use auricle_signal::mel::{Convention, MelConfig};
use auricle_tensors::{Init, Scope, Shared};
use serde::{Deserialize, Serialize};
use tch::{Device, Kind, Tensor};

use super::frame_mse;
use crate::whisper;

/// A constant column must not be blown up.
const SMALLEST_DEVIATION: f64 = 1e-3;

/// The features of one frame.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct FrameFeatures {
    /// The values in a frame.
    pub width: usize,
    /// Whether another program made those that the model was trained on.
    pub foreign: bool,
    /// How audio becomes these features. Without it the model takes no audio.
    pub mel: Option<MelConfig>,
}

impl FrameFeatures {
    /// Whether nothing known tells the two apart.
    pub fn fit(&self, other: &Self) -> bool {
        self.width == other.width && self.mel.zip(other.mel).is_none_or(|(own, theirs)| own == theirs)
    }

    /// Those that this front end makes of audio.
    pub fn of_audio(mel: MelConfig) -> Self {
        Self { width: mel.bands, foreign: false, mel: Some(mel) }
    }

    /// Whether they are Whisper's.
    pub fn are_whispers(&self) -> bool {
        self.mel.is_some_and(|mel| mel.convention == Convention::Whisper)
    }

    /// `[batch, frames, width]` values as their recogniser reads them: normalised for Whisper, and else as they are.
    pub fn as_read(&self, values: &Tensor, lengths: &Tensor) -> Tensor {
        if self.are_whispers() { whisper::normalised(&(values / LN_10), lengths) } else { values.shallow_clone() }
    }

    /// Each frame's mean squared error, `[batch, frames]`, in what the recogniser reads.
    pub fn errors(&self, enhanced: &Tensor, clean: &Tensor, lengths: &Tensor) -> Tensor {
        frame_mse(&self.as_read(enhanced, lengths), &self.as_read(clean, lengths))
    }

    /// One utterance's `frames × width` values as a batch, with its length.
    pub fn single(&self, values: &[f32], device: Device) -> (Tensor, Tensor) {
        let frames = (values.len() / self.width) as i64;
        let features = Tensor::from_slice(values).view([1, frames, self.width as i64]);
        (features.to_device(device), Tensor::from_slice(&[frames]).to_device(device))
    }
}

impl fmt::Display for FrameFeatures {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Some(mel) = self.mel else { return write!(f, "{} values a frame from another program", self.width) };
        let (bands, hop, rate) = (mel.bands, mel.stft.hop_samples, mel.sample_rate);
        let whose = match mel.convention {
            Convention::Plain => "",
            Convention::Whisper => " of Whisper's",
            Convention::Kaldi { .. } => " of Kaldi's",
        };
        write!(f, "{bands} mel bands{whose} every {hop} samples at {rate} Hz")
    }
}

/// Brings each column to zero mean and unit variance, by statistics that are fixed before training.
pub struct Scaler {
    pub mean: Shared,
    pub deviation: Shared,
}

impl Scaler {
    pub fn new(scope: &mut Scope, width: usize) -> Self {
        Self {
            mean: scope.buffer("mean", &[width as i64], Init::Constant(0.0)),
            deviation: scope.buffer("deviation", &[width as i64], Init::Constant(1.0)),
        }
    }

    /// Takes the statistics of a sample, whose last axis is the columns.
    pub fn fit(&self, sample: &Tensor) {
        let rows = sample.flatten(0, -2).to_kind(Kind::Double);
        self.mean.shallow_clone().copy_(&rows.mean_dim(0, false, Kind::Double));
        self.deviation.shallow_clone().copy_(&rows.std_dim(0, false, false).clamp_min(SMALLEST_DEVIATION));
    }

    pub fn forward(&self, features: &Tensor) -> Tensor {
        (features - &*self.mean) / &*self.deviation
    }
}
