//! The causal layer kinds from which deployable networks are described. An output frame depends on no later input,
//! so padding on the right changes nothing, and every such network can run as a stream.

use serde::{Deserialize, Serialize};
use tch::{Kind, Tensor};

use crate::{Init, Scope};

/// One layer of a description.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum LayerConfig {
    /// A matrix and a bias on each frame.
    Dense {
        /// Output channels.
        width: u32,
    },
    /// A forward LSTM.
    Lstm {
        /// Hidden and output channels.
        width: u32,
    },
    /// Layer normalisation of each frame.
    Norm,
    /// The rectifier.
    Relu,
    /// The input plus what `layers` make of it; they must end at the input's width.
    Residual {
        /// The branch.
        layers: Vec<LayerConfig>,
    },
}

/// A matrix and a bias on the last axis.
pub struct Dense {
    weight: Tensor,
    bias: Tensor,
}

impl Dense {
    /// With PyTorch's names and initialisation.
    pub fn new(mut scope: Scope, inputs: i64, outputs: i64) -> Self {
        let init = Init::by_fan_in(inputs);
        Self {
            weight: scope.parameter("weight", &[outputs, inputs], init),
            bias: scope.parameter("bias", &[outputs], init),
        }
    }

    /// Applies it.
    pub fn forward(&self, x: &Tensor) -> Tensor {
        x.linear(&self.weight, Some(&self.bias))
    }
}

enum Layer {
    Dense(Dense),
    Lstm { parameters: [Tensor; 4], width: i64 },
    Norm { weight: Tensor, bias: Tensor },
    Relu,
    Residual(Stack),
}

impl Layer {
    /// The layer and its output's width.
    fn new(mut scope: Scope, config: &LayerConfig, inputs: i64) -> (Self, i64) {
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
            LayerConfig::Residual { layers } => (Self::Residual(Stack::new(scope, layers, inputs)), inputs),
        }
    }

    /// `x` is `[time, batch, channels]`.
    fn forward(&self, x: &Tensor) -> Tensor {
        match self {
            Self::Dense(dense) => dense.forward(x),
            Self::Lstm { parameters, width } => {
                let rest = Tensor::zeros([1, x.size()[1], *width], (x.kind(), x.device()));
                // With no dropout, "training" only makes cuDNN keep what a backward pass needs.
                let training = x.requires_grad() || parameters.iter().any(Tensor::requires_grad);
                x.lstm(&[&rest, &rest], &parameters.each_ref(), true, 1, 0.0, training, false, false).0
            }
            Self::Norm { weight, bias } => x.layer_norm(weight.size(), Some(weight), Some(bias), 1e-5, false),
            Self::Relu => x.relu(),
            Self::Residual(branch) => x + branch.time_major(x),
        }
    }
}

/// Layers in sequence.
pub struct Stack {
    layers: Vec<Layer>,
}

impl Stack {
    /// Builds `configs` for an input of `inputs` channels. Layer `i`'s tensors are named under `i`.
    pub fn new(mut scope: Scope, configs: &[LayerConfig], inputs: i64) -> Self {
        let mut width = inputs;
        let layers = configs.iter().enumerate().map(|(index, config)| {
            let layer;
            (layer, width) = Layer::new(scope.scope(index), config, width);
            layer
        });
        Self { layers: layers.collect() }
    }

    /// Maps `[batch, time, channels]`, and gives `f32` whatever precision the layers ran in.
    pub fn forward(&self, x: &Tensor) -> Tensor {
        // The recurrent kernels want time first: turn once here, not around each of them.
        self.time_major(&x.transpose(0, 1).contiguous()).transpose(0, 1).contiguous().to_kind(Kind::Float)
    }

    fn time_major(&self, x: &Tensor) -> Tensor {
        self.layers.iter().fold(x.shallow_clone(), |x, layer| layer.forward(&x))
    }
}
