//! VGGish (Hershey et al., 2017), with the tensor names of its common PyTorch port.

use auricle_signal::mel::{Convention, MelConfig, MelScale};
use auricle_signal::stft::{Padding, StftConfig, Window};
use auricle_tensors::{Init, Shared, Weights};
use tch::{Kind, Tensor};

use crate::layers::Dense;
use crate::padded::{self, Waves};
use crate::spectral::Mel;

/// VGGish's own front end.
pub const FRONT_END: MelConfig = MelConfig {
    sample_rate: 16_000,
    stft: StftConfig {
        fft_samples: 512,
        window_samples: 400,
        hop_samples: 160,
        window: Window::Hann,
        padding: Padding::None,
    },
    bands: 64,
    low_hz: 125.0,
    high_hz: 7500.0,
    scale: MelScale::Htk,
    power: false,
    offset: 0.01,
    convention: Convention::Plain,
};
const PATCH_FRAMES: i64 = 96;
/// Each convolution's index in `features`, its channels in and out, and whether pooling follows.
const CONVOLUTIONS: [(usize, i64, i64, bool); 6] = [
    (0, 1, 64, true),
    (3, 64, 128, true),
    (6, 128, 256, false),
    (8, 256, 256, true),
    (11, 256, 512, false),
    (13, 512, 512, true),
];
const DENSE: [(usize, i64, i64); 3] = [(0, 6 * 4 * 512, 4096), (2, 4096, 4096), (4, 4096, Vggish::WIDTH)];

/// The network.
pub struct Vggish {
    mel: Mel,
    convolutions: [(Shared, Shared, bool); 6],
    dense: [Dense; 3],
}

impl Vggish {
    /// The embedding's width.
    pub const WIDTH: i64 = 128;

    /// Builds it, for loading.
    pub fn new(weights: &mut Weights) -> Self {
        let convolutions = CONVOLUTIONS.map(|(index, inputs, outputs, pool)| {
            let (mut scope, init) = (weights.scope(&format!("features.{index}")), Init::by_fan_in(9 * inputs));
            (scope.parameter("weight", &[outputs, inputs, 3, 3], init), scope.parameter("bias", &[outputs], init), pool)
        });
        let dense = DENSE
            .map(|(index, inputs, outputs)| Dense::new(weights.scope(&format!("embeddings.{index}")), inputs, outputs));
        Self { mel: Mel::new(FRONT_END, weights.backend()), convolutions, dense }
    }

    /// The mean embedding of each signal's whole patches: `[batch, WIDTH]`. One shorter than a patch is filled with silence.
    pub fn embed(&self, waves: &Waves) -> Tensor {
        let (hop, bands) = (FRONT_END.stft.hop_samples as i64, FRONT_END.bands as i64);
        let (stride, overhang) = (PATCH_FRAMES * hop, FRONT_END.stft.window_samples as i64 - hop);
        let patches = ((waves.width() - overhang) / stride).max(1);
        // Negative padding cuts off what no whole patch covers.
        let samples = waves.samples().constant_pad_nd([0, patches * stride + overhang - waves.width()]);
        let mut x = self.mel.forward(&samples).reshape([-1, 1, PATCH_FRAMES, bands]);
        for (weight, bias, pool) in &self.convolutions {
            x = x.conv2d(weight, Some(bias), 1, 1, 1, 1).relu();
            if *pool {
                x = x.max_pool2d_default(2);
            }
        }
        // The weights come from TensorFlow, which flattens in (time, frequency, channel) order.
        let flat = x.permute([0, 2, 3, 1]).flatten(1, 3);
        let embeddings = self.dense.iter().fold(flat, |x, dense| dense.forward(&x).relu()).to_kind(Kind::Float);
        let valid = (waves.lengths() - overhang).floor_divide_scalar(stride).clamp_min(1);
        padded::mean(&embeddings.view([-1, patches, Self::WIDTH]).transpose(1, 2), &valid)
    }
}
