//! A skip with a gain: what a branch makes of the input, plus a learned multiple of each of the input's planes.

use anyhow::{Result, ensure};
use auricle_tensors::{Init, Scope, Shared};
use serde::{Deserialize, Serialize};
use tch::Tensor;

use super::stack::output_channels;
use super::{Frame, Kind, Layer, LayerConfig, Stack, State};
use crate::onnx::{Graph, Value};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// The branch. Its output is as wide as one plane.
    pub layers: Vec<LayerConfig>,
}

/// On levels, this starts a mask as a soft threshold.
const FIRST_GAIN: f32 = 0.75;

impl Kind for Config {
    fn output_channels(&self, input: Frame) -> Result<i64> {
        let channels = output_channels(&self.layers, input)?;
        ensure!(input.channels % channels == 0, "a direct's {channels} outputs must divide its {}", input.channels);
        Ok(channels)
    }

    fn build(&self, mut scope: Scope, input: Frame) -> Box<dyn Layer> {
        let gains = scope.parameter("weight", &[input.channels], Init::Constant(FIRST_GAIN));
        Box::new(SkipGain { gains, branch: Stack::within(scope, &self.layers, input) })
    }
}

struct SkipGain {
    /// One for each input channel.
    gains: Shared,
    branch: Stack,
}

impl Layer for SkipGain {
    fn run(&self, x: &Tensor, state: &mut State) -> Tensor {
        let output = self.branch.run(x, state).to_kind(x.kind());
        let width = output.size()[2];
        let planes = x.split(width, -1).into_iter().zip(self.gains.split(width, 0));
        planes.fold(output, |sum, (plane, gains)| sum.addcmul(&plane, &gains))
    }

    fn export(&self, graph: &mut Graph, x: &Value) -> Value {
        let output = self.branch.export(graph, x);
        let weighted = graph.weighted("Mul", x, &self.gains);
        let width = output.shape[1];
        (0..x.shape[1] / width).fold(output, |sum, plane| {
            let plane = graph.narrow(&weighted, 1, plane * width, width);
            graph.apply("Add", &[&sum, &plane])
        })
    }
}
