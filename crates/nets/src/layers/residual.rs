//! A skip: the input plus what a branch makes of it.

use anyhow::{Result, ensure};
use auricle_tensors::Scope;
use serde::{Deserialize, Serialize};
use tch::Tensor;

use super::stack::output_channels;
use super::{Frame, Kind, Layer, LayerConfig, Stack, State};
use crate::onnx::{Graph, Value};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// The branch, which ends at the input's width.
    pub layers: Vec<LayerConfig>,
}

impl Kind for Config {
    fn output_channels(&self, input: Frame) -> Result<i64> {
        let channels = output_channels(&self.layers, input)?;
        ensure!(channels == input.channels, "a residual takes {} channels, but gives {channels}", input.channels);
        Ok(channels)
    }

    fn build(&self, scope: Scope, input: Frame) -> Box<dyn Layer> {
        Box::new(Residual(Stack::within(scope, &self.layers, input)))
    }
}

struct Residual(Stack);

impl Layer for Residual {
    fn run(&self, x: &Tensor, state: &mut State) -> Tensor {
        x + self.0.run(x, state)
    }

    fn export(&self, graph: &mut Graph, x: &Value) -> Value {
        let change = self.0.export(graph, x);
        graph.apply("Add", &[x, &change])
    }
}
