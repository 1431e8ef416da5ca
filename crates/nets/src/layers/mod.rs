//! The causal layer kinds from which deployable networks are described. An output frame depends on no later input,
//! so padding on the right changes nothing, and every such network can run as a stream.

mod contrast;
mod description;
mod export;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::ops::Deref;

use auricle_tensors::{Backend, Init, Scope, Shared};
use tch::{Kind, Tensor};

use contrast::Contrast;
pub use description::LayerConfig;

const NORM_EPSILON: f32 = 1e-5;

/// What a [`Stack`] remembers of a stream so far. The default is a stream's start.
#[derive(Default)]
pub struct Memory {
    /// Each recurrent layer's state. A layer takes its own from the front and puts the next at the back.
    states: VecDeque<[Tensor; 2]>,
    started: bool,
}

impl Memory {
    fn take(&mut self) -> Option<[Tensor; 2]> {
        self.states.pop_front_if(|_| self.started)
    }
}

/// A matrix and a bias on the last axis.
pub struct Dense {
    backend: Backend,
    weight: Shared,
    bias: Shared,
}

impl Dense {
    /// With PyTorch's names and initialisation.
    pub fn new(mut scope: Scope, inputs: i64, outputs: i64) -> Self {
        let init = Init::by_fan_in(inputs);
        Self {
            backend: scope.backend(),
            weight: scope.parameter("weight", &[outputs, inputs], init),
            bias: scope.parameter("bias", &[outputs], init),
        }
    }

    /// Applies it.
    pub fn forward(&self, x: &Tensor) -> Tensor {
        self.backend.linear(x, &self.weight, Some(&self.bias))
    }
}

enum Layer {
    Dense(Dense),
    Lstm { parameters: [Shared; 4], width: i64 },
    Norm { weight: Shared, bias: Shared },
    Relu,
    Residual(Stack),
    Contrast(Contrast),
    Direct { branch: Stack, weight: Shared },
    Bands { branch: Stack, count: i64, planes: i64 },
    BandBias(Shared),
    AcrossBands { branch: Stack, count: i64 },
}

impl Layer {
    /// The layer and its output's width, for frames of `bands` bands with `inputs` channels each.
    fn new(mut scope: Scope, config: &LayerConfig, bands: i64, inputs: i64) -> (Self, i64) {
        match config {
            LayerConfig::Dense { width } => (Self::Dense(Dense::new(scope, inputs, (*width).into())), (*width).into()),
            LayerConfig::Lstm { width } => {
                let (width, gates) = (i64::from(*width), 4 * i64::from(*width));
                let shapes: [(_, &[i64]); 4] = [
                    ("weight_ih", &[gates, inputs]),
                    ("weight_hh", &[gates, width]),
                    ("bias_ih", &[gates]),
                    ("bias_hh", &[gates]),
                ];
                let parameters = shapes.map(|(name, shape)| scope.parameter(name, shape, Init::by_fan_in(width)));
                (Self::Lstm { parameters, width }, width)
            }
            LayerConfig::Norm => {
                let weight = scope.parameter("weight", &[inputs], Init::Constant(1.0));
                (Self::Norm { weight, bias: scope.parameter("bias", &[inputs], Init::Constant(0.0)) }, inputs)
            }
            LayerConfig::Relu => (Self::Relu, inputs),
            LayerConfig::Residual { layers } => (Self::Residual(Stack::banded(scope, layers, bands, inputs).0), inputs),
            LayerConfig::Contrast { frames } => (Self::Contrast(Contrast::new(*frames, scope.device())), 2 * inputs),
            LayerConfig::Direct { layers } => {
                let weight = scope.parameter("weight", &[inputs], Init::Constant(0.75));
                let (branch, width) = Stack::banded(scope, layers, bands, inputs);
                (Self::Direct { branch, weight }, width)
            }
            LayerConfig::Bands { count, planes, layers } => {
                let count = i64::from(*count);
                let (branch, width) = Stack::banded(scope, layers, count, 2 * inputs / count);
                (Self::Bands { branch, count, planes: (*planes).into() }, count * width)
            }
            LayerConfig::BandBias => {
                (Self::BandBias(scope.parameter("bias", &[bands, inputs], Init::Constant(0.0))), inputs)
            }
            LayerConfig::AcrossBands { layers } => {
                let (branch, width) = Stack::banded(scope, layers, 1, bands * inputs);
                (Self::AcrossBands { branch, count: bands }, width / bands)
            }
        }
    }

    /// `x` is `[time, batch × bands, channels]`, so a layer that knows nothing of bands shares its weights among them.
    fn forward(&self, backend: Backend, x: &Tensor, memory: &mut Memory) -> Tensor {
        let (frames, rows) = (x.size()[0], x.size()[1]);
        match self {
            Self::Dense(dense) => dense.forward(x),
            Self::Lstm { parameters, width } => {
                let rest = || Tensor::zeros([1, rows, *width], (x.kind(), x.device()));
                let state = memory.take().unwrap_or_else(|| [rest(), rest()]);
                let (output, state) = backend.lstm(x, &state, parameters.each_ref().map(Shared::deref));
                memory.states.push_back(state);
                output
            }
            Self::Norm { weight, bias } => backend.layer_norm(x, weight, bias, NORM_EPSILON),
            Self::Relu => x.relu(),
            Self::Residual(branch) => x + branch.time_major(x, memory),
            Self::Contrast(contrast) => {
                let (output, state) = contrast.forward(x, memory.take());
                memory.states.push_back(state);
                output
            }
            Self::Direct { branch, weight } => {
                let output = branch.time_major(x, memory);
                let width = output.size()[2];
                x.split(width, -1)
                    .iter()
                    .zip(weight.split(width, 0))
                    .fold(output.to_kind(x.kind()), |sum, (plane, weight)| sum.addcmul(plane, &weight))
            }
            Self::Bands { branch, count, planes } => {
                let step = x.size()[2] / planes / count;
                let windows = x.view([frames, rows, *planes, -1]).constant_pad_nd([step / 2, step - step / 2]).unfold(
                    3,
                    2 * step,
                    step,
                );
                branch
                    .time_major(&windows.transpose(2, 3).reshape([frames, rows * count, -1]), memory)
                    .reshape([frames, rows, -1])
            }
            Self::BandBias(bias) => (x.view([frames, -1, bias.size()[0], bias.size()[1]]) + &**bias).view_as(x),
            Self::AcrossBands { branch, count } => {
                branch.time_major(&x.reshape([frames, rows / count, -1]), memory).reshape([frames, rows, -1])
            }
        }
    }
}

/// Layers in sequence.
pub struct Stack {
    layers: Vec<Layer>,
    backend: Backend,
}

impl Stack {
    /// Builds `configs` for an input of `inputs` channels. Layer `i`'s tensors are named under `i`.
    pub fn new(scope: Scope, configs: &[LayerConfig], inputs: i64) -> Self {
        Self::banded(scope, configs, 1, inputs).0
    }

    /// The stack and its output's width.
    fn banded(mut scope: Scope, configs: &[LayerConfig], bands: i64, inputs: i64) -> (Self, i64) {
        let mut width = inputs;
        let layers = configs.iter().enumerate().map(|(index, config)| {
            let layer;
            (layer, width) = Layer::new(scope.scope(index), config, bands, width);
            layer
        });
        let layers = layers.collect();
        (Self { layers, backend: scope.backend() }, width)
    }

    /// Maps `[batch, time, channels]`, and gives `f32` whatever precision the layers ran in.
    pub fn forward(&self, x: &Tensor) -> Tensor {
        self.resume(x, &mut Memory::default())
    }

    /// Like [`forward`](Self::forward), for the next frames of the stream that `memory` has followed.
    pub fn resume(&self, x: &Tensor, memory: &mut Memory) -> Tensor {
        // The recurrent kernels want time first: turn once here, not around each of them.
        let output = self.time_major(&x.transpose(0, 1).contiguous(), memory);
        memory.started = true;
        output.transpose(0, 1).contiguous().to_kind(Kind::Float)
    }

    fn time_major(&self, x: &Tensor, memory: &mut Memory) -> Tensor {
        self.layers.iter().fold(x.shallow_clone(), |x, layer| layer.forward(self.backend, &x, memory))
    }
}
