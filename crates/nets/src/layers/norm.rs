//! A normalisation, and then a gain and a bias for each channel.

use anyhow::Result;
use auricle_tensors::{Backend, Init, Scope, Shared};
use serde::{Deserialize, Serialize};
use tch::Tensor;

use super::{Frame, Kind, Layer, State};
use crate::onnx::Attribute;
use crate::onnx::{Graph, Value};
use crate::padded::Lengths;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {}

const EPSILON: f32 = 1e-5;

impl Kind for Config {
    fn output_channels(&self, input: Frame) -> Result<i64> {
        Ok(input.channels)
    }

    fn build(&self, scope: Scope, input: Frame) -> Box<dyn Layer> {
        Box::new(Norm::new(scope, input.channels))
    }
}

/// The layer. In a stack it normalises [by frame](Self::by_frame).
pub struct Norm {
    weight: Shared,
    bias: Shared,
    backend: Backend,
}

impl Norm {
    /// It starts with a gain of one and no bias.
    pub fn new(mut scope: Scope, channels: i64) -> Self {
        Self {
            weight: scope.parameter("weight", &[channels], Init::Constant(1.0)),
            bias: scope.parameter("bias", &[channels], Init::Constant(0.0)),
            backend: scope.backend(),
        }
    }

    /// Layer normalisation: each frame by itself.
    pub fn by_frame(&self, x: &Tensor) -> Tensor {
        self.backend.layer_norm(x, &self.weight, &self.bias, EPSILON)
    }

    /// Instance normalisation: each channel of `[batch, time, channels]` over its utterance.
    pub fn by_utterance(&self, x: &Tensor, lengths: &Lengths) -> Tensor {
        lengths.standardise(x, EPSILON.into()) * &*self.weight + &*self.bias
    }
}

impl Layer for Norm {
    fn run(&self, x: &Tensor, _: &mut State) -> Tensor {
        self.by_frame(x)
    }

    fn export(&self, graph: &mut Graph, x: &Value) -> Value {
        let weight = graph.constant(&self.weight);
        let bias = graph.constant(&self.bias);
        graph.apply_with("LayerNormalization", &[x, &weight, &bias], Some(Attribute::Float("epsilon", EPSILON)))
    }
}
