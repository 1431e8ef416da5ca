//! A matrix and a bias on each frame.

use anyhow::Result;
use auricle_tensors::{Backend, Init, Scope, Shared};
use serde::{Deserialize, Serialize};
use tch::Tensor;

use super::{Frame, Kind, Layer, State};
use crate::onnx::{Graph, Value};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// Output channels.
    pub width: u32,
}

impl Kind for Config {
    fn output_channels(&self, _: Frame) -> Result<i64> {
        Ok(self.width.into())
    }

    fn build(&self, scope: Scope, input: Frame) -> Box<dyn Layer> {
        Box::new(Dense::new(scope, input.channels, self.width.into()))
    }
}

/// The layer, with PyTorch's names for its tensors.
pub struct Dense {
    backend: Backend,
    /// `[outputs, inputs]`.
    pub(crate) weight: Shared,
    pub(crate) bias: Option<Shared>,
}

impl Dense {
    /// With PyTorch's initial values.
    pub fn new(scope: Scope, inputs: i64, outputs: i64) -> Self {
        let init = Init::by_fan_in(inputs);
        Self::with_init(scope, inputs, outputs, init, Some(init))
    }

    /// With these initial values, and no bias unless it has some.
    pub fn with_init(mut scope: Scope, inputs: i64, outputs: i64, weight: Init, bias: Option<Init>) -> Self {
        Self {
            backend: scope.backend(),
            weight: scope.parameter("weight", &[outputs, inputs], weight),
            bias: bias.map(|init| scope.parameter("bias", &[outputs], init)),
        }
    }

    /// Maps the last axis of a tensor of any shape.
    pub fn forward(&self, x: &Tensor) -> Tensor {
        self.backend.linear(x, &self.weight, self.bias.as_deref())
    }
}

impl Layer for Dense {
    fn run(&self, x: &Tensor, _: &mut State) -> Tensor {
        self.forward(x)
    }

    fn export(&self, graph: &mut Graph, x: &Value) -> Value {
        graph.linear(x, &self.weight, self.bias.as_deref())
    }
}
