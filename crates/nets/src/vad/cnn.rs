//! The reference detector: two convolutions and two dense layers on a spectrogram patch.

use auricle_signal::patch::{Patch, PatchConfig, PatchFrontEnd};
use auricle_tensors::{Init, Scope, Shared, dropout};
use serde::{Deserialize, Serialize};
use tch::{Kind, Tensor};

const KERNEL: i64 = 5;
const FILTERS: [i64; 2] = [32, 50];
const HIDDEN: i64 = 500;

/// The CNN's description.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CnnConfig {
    /// How many of a patch's channels it uses: the first, or both.
    pub channels: u8,
    /// How its weights started.
    pub initializer: Initializer,
    /// Whether another program made the patches that it was trained on.
    pub foreign_features: bool,
    /// How audio becomes its input. Without it, the model refuses audio.
    pub front_end: Option<PatchConfig>,
}

/// How weights start. Biases start at zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Initializer {
    /// Uniform, with variance 2 / (fan-in + fan-out).
    Xavier,
    /// Uniform, with variance 2 / fan-in.
    He,
    /// Normal with a standard deviation of 0.05, cut off at two of them.
    TruncatedNormal,
}

struct Layer {
    weight: Shared,
    bias: Shared,
}

impl Layer {
    /// `shape` is outputs, inputs, and then a convolution's kernel.
    fn new(mut scope: Scope, shape: &[i64], initializer: Initializer) -> Self {
        let taps: i64 = shape[2..].iter().product();
        let uniform = |fan: i64| Init::Uniform((6.0 / (fan * taps) as f32).sqrt());
        let init = match initializer {
            Initializer::Xavier => uniform(shape[0] + shape[1]),
            Initializer::He => uniform(shape[1]),
            Initializer::TruncatedNormal => Init::TruncatedNormal(0.05),
        };
        let weight = scope.parameter("weight", shape, init);
        Self { weight, bias: scope.parameter("bias", &shape[..1], Init::Constant(0.0)) }
    }
}

pub(super) struct Cnn {
    pub front_end: Option<PatchFrontEnd>,
    channels: i64,
    convolutions: [Layer; 2],
    hidden: Layer,
    output: Layer,
}

impl Cnn {
    pub fn new(config: &CnnConfig, mut scope: Scope) -> Self {
        let mut layer = |name: &str, shape: &[i64]| Layer::new(scope.scope(name), shape, config.initializer);
        let pooled = |size: usize| FILTERS.iter().fold(size as i64, |size, _| (size - KERNEL + 1) / 2);
        let channels = config.channels.into();
        Self {
            front_end: config.front_end.map(PatchFrontEnd::new),
            channels,
            convolutions: [
                layer("conv1", &[FILTERS[0], channels, KERNEL, KERNEL]),
                layer("conv2", &[FILTERS[1], FILTERS[0], KERNEL, KERNEL]),
            ],
            hidden: layer("hidden", &[HIDDEN, FILTERS[1] * pooled(Patch::SHAPE[0]) * pooled(Patch::SHAPE[1])]),
            output: layer("output", &[2, HIDDEN]),
        }
    }

    /// `[batch]` from `[batch, 21, 256, 2]`: the second logit less the first. The softmax of two logits, and so their
    /// cross-entropy, depends on nothing else.
    pub fn forward(&self, patches: &Tensor, dropout: f64) -> Tensor {
        // The channels stay last in memory, which is the layout that the CPU's kernels are quickest on.
        let input = patches.narrow(-1, 0, self.channels).contiguous().permute([0, 3, 1, 2]);
        let maps = self.convolutions.iter().fold(input, |x, Layer { weight, bias }| {
            // Pooling first gives the same values, and leaves the rectifier a quarter of the work.
            x.conv2d(weight, Some(bias), [1, 1], [0, 0], [1, 1], 1).max_pool2d_default(2).relu()
        });
        let dense = |x: &Tensor, layer: &Layer| x.linear(&layer.weight, Some(&layer.bias));
        let hidden = dropout::dropout(&dense(&maps.flatten(1, -1), &self.hidden).relu(), dropout);
        let logits = dense(&hidden, &self.output).to_kind(Kind::Float);
        logits.select(1, 1) - logits.select(1, 0)
    }
}
