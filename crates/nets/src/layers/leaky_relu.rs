//! The leaky rectifier.

use anyhow::{Result, ensure};
use auricle_tensors::Scope;
use serde::{Deserialize, Serialize};
use tch::Tensor;

use super::{Frame, Kind, Layer, State};
use crate::onnx::Attribute;
use crate::onnx::{Graph, Value};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// The slope below zero.
    pub leak: f64,
}

impl Kind for Config {
    fn output_channels(&self, input: Frame) -> Result<i64> {
        ensure!((0.0..1.0).contains(&self.leak), "a leaky_relu's leak must be at least 0 and below 1");
        Ok(input.channels)
    }

    fn build(&self, _: Scope, _: Frame) -> Box<dyn Layer> {
        Box::new(LeakyRelu(self.leak))
    }
}

/// The layer, with its slope below zero.
pub struct LeakyRelu(pub f64);

impl LeakyRelu {
    /// tch's `leaky_relu` takes no slope. Its backward kernel does, and multiplies its argument by the slope where the
    /// receiver is not positive: the same function, in one pass each way.
    pub fn forward(&self, x: &Tensor) -> Tensor {
        x.detach().leaky_relu_backward(x, self.0, false)
    }
}

impl Layer for LeakyRelu {
    fn run(&self, x: &Tensor, _: &mut State) -> Tensor {
        self.forward(x)
    }

    fn export(&self, graph: &mut Graph, x: &Value) -> Value {
        graph.apply_with("LeakyRelu", &[x], Some(Attribute::Float("alpha", self.0 as f32)))
    }
}
