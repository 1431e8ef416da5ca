//! The front of Whisper's encoder: its log-mel front end and two convolutions.

use auricle_signal::mel::{MelConfig, MelScale};
use auricle_signal::stft::{Padding, StftConfig, Window};
use auricle_tensors::{Init, Shared, Weights};
use tch::{Kind, Tensor};

use crate::padded::{self, Waves};
use crate::spectral::Mel;

/// Whisper's own front end, before its logarithm.
pub const FRONT_END: MelConfig = MelConfig {
    sample_rate: 16_000,
    stft: StftConfig {
        fft_samples: 400,
        window_samples: 400,
        hop_samples: 160,
        window: Window::Hann,
        padding: Padding::Reflect,
    },
    bands: 80,
    low_hz: 0.0,
    high_hz: 8000.0,
    scale: MelScale::Slaney,
    power: true,
    offset: 1e-10,
};

/// The two convolutions of `openai/whisper-tiny`, under the names that they have there.
pub struct WhisperFront {
    mel: Mel,
    /// Weight, bias and stride.
    convolutions: [(Shared, Shared, i64); 2],
}

impl WhisperFront {
    /// The embedding's width.
    pub const WIDTH: i64 = 384;

    /// Builds it, for loading.
    pub fn new(weights: &mut Weights) -> Self {
        let convolutions =
            [("conv1", FRONT_END.bands as i64, 1), ("conv2", Self::WIDTH, 2)].map(|(name, inputs, stride)| {
                let (mut scope, init) = (weights.scope(&format!("model.encoder.{name}")), Init::by_fan_in(3 * inputs));
                (
                    scope.parameter("weight", &[Self::WIDTH, inputs, 3], init),
                    scope.parameter("bias", &[Self::WIDTH], init),
                    stride,
                )
            });
        Self { mel: Mel::new(FRONT_END, weights.backend()), convolutions }
    }

    /// The normalised features `[batch, bands, frames]`, and how many frames are valid.
    pub fn features(&self, waves: &Waves) -> (Tensor, Tensor) {
        let (hop, fft) = (FRONT_END.stft.hop_samples as i64, FRONT_END.stft.fft_samples as i64);
        // Whisper pads its input with zeros to 30 s, so it is only the start that is mirrored.
        let levels = self.mel.levels(&waves.samples().constant_pad_nd([0, fft]));
        let logs = levels.narrow(1, 0, (waves.width() + hop - 1) / hop).clamp_min(f64::from(FRONT_END.offset)).log10();
        let frames = padded::div_ceil(waves.lengths(), hop);
        let padding = padded::mask(&frames, logs.size()[1]).eq(0);
        let peak = logs.amax(-1, false).masked_fill(&padding, f64::NEG_INFINITY).amax(-1, false).view([-1, 1, 1]);
        (((logs.maximum(&(peak - 8.0)) + 4.0) / 4.0).transpose(1, 2), frames)
    }

    /// The mean over valid frames of the second convolution's output: `[batch, WIDTH]`.
    pub fn embed(&self, waves: &Waves) -> Tensor {
        let (mut x, mut frames) = self.features(waves);
        for (weight, bias, stride) in &self.convolutions {
            let valid = &x * padded::mask(&frames, x.size()[2]).unsqueeze(1).to_kind(x.kind());
            x = valid.conv1d(weight, Some(bias), *stride, 1, 1, 1).gelu("none");
            frames = padded::div_ceil(&frames, *stride);
        }
        padded::mean(&x.to_kind(Kind::Float), &frames)
    }
}
