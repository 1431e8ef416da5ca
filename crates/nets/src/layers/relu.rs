//! The rectifier.

use anyhow::Result;
use auricle_tensors::Scope;
use serde::{Deserialize, Serialize};
use tch::Tensor;

use super::{Frame, Kind, Layer, State};
use crate::onnx::{Graph, Value};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {}

impl Kind for Config {
    fn output_channels(&self, input: Frame) -> Result<i64> {
        Ok(input.channels)
    }

    fn build(&self, _: Scope, _: Frame) -> Box<dyn Layer> {
        Box::new(Relu)
    }
}

struct Relu;

impl Layer for Relu {
    fn run(&self, x: &Tensor, _: &mut State) -> Tensor {
        x.relu()
    }

    fn export(&self, graph: &mut Graph, x: &Value) -> Value {
        graph.apply("Relu", &[x])
    }
}
