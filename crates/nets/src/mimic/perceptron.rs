//! Dense layers with leaky ReLUs, on windows of frames.

use auricle_stage::settings::Checks;
use auricle_tensors::{Backend, Init, Scope, Shared, dropout};
use serde::{Deserialize, Serialize};
use tch::{Kind, Tensor};

/// PyTorch's defaults for batch norm.
const MOMENTUM: f64 = 0.1;
const EPSILON: f64 = 1e-5;

/// The sizes of a critic or an actor.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct PerceptronConfig {
    /// The frames that it sees on each side.
    pub context: u32,
    /// The number of hidden layers.
    pub layers: u32,
    /// Their width.
    pub width: u32,
    /// The leaky ReLU's slope below zero.
    pub leak: f64,
}

impl PerceptronConfig {
    /// States the valid ranges.
    pub fn check(&self, checks: &mut Checks) {
        checks.range("context", self.context, 0..=100);
        checks.range("layers", self.layers, 1..=32);
        checks.range("width", self.width, 1..=16_384);
        checks.range("leak", self.leak, 0.0..1.0);
    }

    /// The frames in a window.
    pub fn window_frames(&self) -> usize {
        2 * self.context as usize + 1
    }
}

/// What a forward pass is for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pass {
    /// Batch norm takes the batch's statistics, and moves its own.
    Training {
        /// The share of each hidden layer's outputs that is dropped.
        dropout: f64,
    },
    /// Nothing is random, and nothing changes.
    Frozen,
}

struct Layer {
    weight: Shared,
    /// Batch norm would cancel one of the layer's own, so with it this is the norm's.
    bias: Shared,
    norm: Option<Norm>,
    backend: Backend,
}

struct Norm {
    weight: Shared,
    mean: Shared,
    variance: Shared,
}

impl Layer {
    fn new(mut scope: Scope, [inputs, outputs]: [i64; 2], init: Init, batch_norm: bool) -> Self {
        let weight = scope.parameter("weight", &[outputs, inputs], init);
        let mut scope = if batch_norm { scope.scope("norm") } else { scope };
        let norm = batch_norm.then(|| Norm {
            weight: scope.parameter("weight", &[outputs], Init::Constant(1.0)),
            mean: scope.buffer("running_mean", &[outputs], Init::Constant(0.0)),
            variance: scope.buffer("running_var", &[outputs], Init::Constant(1.0)),
        });
        Self { weight, bias: scope.parameter("bias", &[outputs], Init::Constant(0.0)), norm, backend: scope.backend() }
    }

    fn forward(&self, x: &Tensor, pass: Pass) -> Tensor {
        let Some(Norm { weight, mean, variance }) = &self.norm else {
            return self.backend.linear(x, &self.weight, Some(&self.bias));
        };
        let (x, training) = (self.backend.linear(x, &self.weight, None), pass != Pass::Frozen);
        x.batch_norm(Some(weight), Some(&self.bias), Some(mean), Some(variance), training, MOMENTUM, EPSILON, true)
    }
}

pub struct Perceptron {
    hidden: Vec<Layer>,
    output: Layer,
    leak: f64,
}

impl Perceptron {
    /// From frames of `frame_width` values to `outputs`, through a last layer that starts as `output_init`.
    pub fn new(
        scope: &mut Scope,
        config: &PerceptronConfig,
        [frame_width, outputs]: [usize; 2],
        batch_norm: bool,
        output_init: Init,
    ) -> Self {
        let width = i64::from(config.width);
        let hidden = (0..config.layers).map(|index| {
            let inputs = if index == 0 { (config.window_frames() * frame_width) as i64 } else { width };
            Layer::new(scope.scope(format!("hidden.{index}")), [inputs, width], Init::by_fan_in(inputs), batch_norm)
        });
        let hidden = hidden.collect();
        let output = Layer::new(scope.scope("output"), [width, outputs as i64], output_init, false);
        Self { hidden, output, leak: config.leak }
    }

    /// Folds each batch norm into its dense layer, for a network that is never trained again.
    pub fn fold_norms(&mut self) {
        for layer in &mut self.hidden {
            if let Some(Norm { weight, mean, variance }) = layer.norm.take() {
                let scale = &*weight / (&*variance + EPSILON).sqrt();
                layer.weight = (&*layer.weight * scale.unsqueeze(1)).into();
                layer.bias = (&*layer.bias - &*mean * &scale).into();
            }
        }
    }

    /// What each hidden layer gives, and then the output, for `[rows, inputs]`.
    pub fn activations(&self, windows: &Tensor, pass: Pass) -> (Vec<Tensor>, Tensor) {
        let mut all: Vec<Tensor> = Vec::with_capacity(self.hidden.len());
        for layer in &self.hidden {
            let x = leaky_relu(&layer.forward(all.last().unwrap_or(windows), pass), self.leak);
            all.push(match pass {
                Pass::Training { dropout } => dropout::dropout(&x, dropout),
                Pass::Frozen => x,
            });
        }
        let output = self.output.forward(all.last().unwrap_or(windows), pass).to_kind(Kind::Float);
        (all, output)
    }

    /// ½ Σ weight², over the dense layers' matrices alone.
    pub fn l2(&self) -> Tensor {
        let layers = self.hidden.iter().chain([&self.output]);
        Tensor::stack(&layers.map(|layer| layer.weight.square().sum(Kind::Float)).collect::<Vec<_>>(), 0)
            .sum(Kind::Float)
            * 0.5
    }
}

/// tch's `leaky_relu` takes no slope. Its backward kernel does, and multiplies its argument by the slope where the receiver
/// is not positive: the same function, in one pass each way.
fn leaky_relu(x: &Tensor, slope: f64) -> Tensor {
    x.detach().leaky_relu_backward(x, slope, false)
}
