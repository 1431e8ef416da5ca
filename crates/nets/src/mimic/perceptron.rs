//! Dense layers with leaky ReLUs, on windows of frames.

use auricle_stage::settings::Checks;
use auricle_tensors::{Init, Scope, dropout};
use serde::{Deserialize, Serialize};
use tch::{Kind, Tensor};

use crate::layers::{BatchNorm, Dense, Layer, LeakyRelu};
use crate::onnx::{Graph, Value};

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

pub struct Perceptron {
    hidden: Vec<(Dense, Option<BatchNorm>)>,
    activation: LeakyRelu,
    output: Dense,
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
        let zeros = Init::Constant(0.0);
        let hidden = (0..config.layers).map(|index| {
            let mut scope = scope.scope(format!("hidden.{index}"));
            let inputs = if index == 0 { (config.window_frames() * frame_width) as i64 } else { width };
            let norm = batch_norm.then(|| BatchNorm::new(scope.scope("norm"), width));
            // Batch norm would cancel a bias.
            (Dense::with_init(scope, inputs, width, Init::by_fan_in(inputs), (!batch_norm).then_some(zeros)), norm)
        });
        Self {
            hidden: hidden.collect(),
            activation: LeakyRelu(config.leak),
            output: Dense::with_init(scope.scope("output"), width, outputs as i64, output_init, Some(zeros)),
        }
    }

    /// Folds each batch norm into its dense layer, for a network that is never trained again.
    pub fn fold_norms(&mut self) {
        for (dense, norm) in &mut self.hidden {
            if let Some(norm) = norm.take() {
                norm.fold_into(dense);
            }
        }
    }

    /// What each hidden layer gives, and then the output, for `[rows, inputs]`.
    pub fn activations(&self, windows: &Tensor, pass: Pass) -> (Vec<Tensor>, Tensor) {
        let mut all: Vec<Tensor> = Vec::with_capacity(self.hidden.len());
        for (dense, norm) in &self.hidden {
            let mut x = dense.forward(all.last().unwrap_or(windows));
            if let Some(norm) = norm {
                x = norm.forward(&x, pass != Pass::Frozen);
            }
            x = self.activation.forward(&x);
            all.push(match pass {
                Pass::Training { dropout } => dropout::dropout(&x, dropout),
                Pass::Frozen => x,
            });
        }
        let output = self.output.forward(all.last().unwrap_or(windows)).to_kind(Kind::Float);
        (all, output)
    }

    /// The output for one window, of a network without batch norm.
    pub fn export(&self, graph: &mut Graph, window: &Value) -> Value {
        let last = self.hidden.iter().fold(window.clone(), |x, (dense, _)| {
            let x = dense.export(graph, &x);
            self.activation.export(graph, &x)
        });
        self.output.export(graph, &last)
    }

    /// ½ Σ weight², over the dense layers' matrices alone.
    pub fn l2(&self) -> Tensor {
        let layers = self.hidden.iter().map(|(dense, _)| dense).chain([&self.output]);
        let squares: Vec<Tensor> = layers.map(|dense| dense.weight.square().sum(Kind::Float)).collect();
        Tensor::stack(&squares, 0).sum(Kind::Float) * 0.5
    }
}
