//! The front of the encoder: the normalisation of its features, and two convolutions.

use auricle_signal::mel::MelConfig;
use auricle_signal::packer::{WHISPER_RANGE, WHISPER_SCALE};
use auricle_tensors::{Init, Shared, Weights};
use tch::{Kind, Tensor};

use crate::padded::{self, Waves};
use crate::spectral::Mel;

/// What Whisper reads, from `[batch, frames, bands]` logarithms to the base ten, of which `frames` are real.
pub fn normalised(logs: &Tensor, frames: &Tensor) -> Tensor {
    let padding = padded::mask(&frames.clamp_min(1), logs.size()[1]).eq(0);
    let peak = logs.amax(-1, false).masked_fill(&padding, f64::NEG_INFINITY).amax(-1, false).view([-1, 1, 1]);
    (logs.maximum(&(peak - f64::from(WHISPER_RANGE))) + f64::from(WHISPER_SCALE)) / f64::from(WHISPER_SCALE)
}

/// The two convolutions, each as its weight, bias and stride.
pub(super) struct Stem([(Shared, Shared, i64); 2]);

impl Stem {
    pub fn new(weights: &mut Weights, bands: i64, width: i64) -> Self {
        Self([("conv1", bands, 1), ("conv2", width, 2)].map(|(name, inputs, stride)| {
            let (mut scope, init) = (weights.scope(&format!("model.encoder.{name}")), Init::by_fan_in(3 * inputs));
            (scope.parameter("weight", &[width, inputs, 3], init), scope.parameter("bias", &[width], init), stride)
        }))
    }

    /// From `[batch, bands, frames]` to `[batch, width, half as many]`, and how many of those are real.
    pub fn forward(&self, mut x: Tensor, mut frames: Tensor) -> (Tensor, Tensor) {
        for (weight, bias, stride) in &self.0 {
            let valid = &x * padded::mask(&frames, x.size()[2]).unsqueeze(1).to_kind(x.kind());
            x = valid.conv1d(weight, Some(bias), *stride, 1, 1, 1).gelu("none");
            frames = padded::div_ceil(&frames, *stride);
        }
        (x, frames)
    }
}

/// The front of `openai/whisper-tiny`, on waveforms.
pub struct WhisperFront {
    mel: Mel,
    stem: Stem,
}

impl WhisperFront {
    /// The embedding's width.
    pub const WIDTH: i64 = 384;
    const MEL: MelConfig = MelConfig::whisper(80);

    /// Declares its tensors, for loading.
    pub fn new(weights: &mut Weights) -> Self {
        Self {
            stem: Stem::new(weights, Self::MEL.bands as i64, Self::WIDTH),
            mel: Mel::new(Self::MEL, weights.backend()),
        }
    }

    /// The normalised features `[batch, bands, frames]`, and how many frames are valid.
    pub fn features(&self, waves: &Waves) -> (Tensor, Tensor) {
        let (hop, fft) = (Self::MEL.stft.hop_samples as i64, Self::MEL.stft.fft_samples as i64);
        // Whisper pads its input with zeros to 30 s, so it is only the start that is mirrored.
        let levels = self.mel.levels(&waves.samples().constant_pad_nd([0, fft]));
        let logs = levels.narrow(1, 0, (waves.width() + hop - 1) / hop).clamp_min(f64::from(Self::MEL.offset)).log10();
        let frames = padded::div_ceil(waves.lengths(), hop);
        (normalised(&logs, &frames).transpose(1, 2), frames)
    }

    /// The mean over valid frames of the second convolution's output: `[batch, WIDTH]`.
    pub fn embed(&self, waves: &Waves) -> Tensor {
        let (features, frames) = self.features(waves);
        let (x, frames) = self.stem.forward(features, frames);
        padded::mean(&x.to_kind(Kind::Float), &frames)
    }
}
