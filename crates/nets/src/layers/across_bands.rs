//! Within `bands`: a branch on all bands side by side, whose result is shared out among them again.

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
    /// The branch.
    pub layers: Vec<LayerConfig>,
}

fn side_by_side(input: Frame) -> Frame {
    Frame { bands: 1, channels: input.bands * input.channels }
}

impl Kind for Config {
    fn output_channels(&self, input: Frame) -> Result<i64> {
        let channels = output_channels(&self.layers, side_by_side(input))?;
        ensure!(channels % input.bands == 0, "{channels} channels can't be shared among {} bands", input.bands);
        Ok(channels / input.bands)
    }

    fn build(&self, scope: Scope, input: Frame) -> Box<dyn Layer> {
        Box::new(AcrossBands { branch: Stack::within(scope, &self.layers, side_by_side(input)), bands: input.bands })
    }
}

struct AcrossBands {
    branch: Stack,
    bands: i64,
}

impl Layer for AcrossBands {
    fn run(&self, x: &Tensor, state: &mut State) -> Tensor {
        let frames = x.size()[0];
        let rows = x.size()[1];
        self.branch.run(&x.reshape([frames, rows / self.bands, -1]), state).reshape([frames, rows, -1])
    }

    fn export(&self, graph: &mut Graph, x: &Value) -> Value {
        let joined = graph.reshape(x, 1);
        let output = self.branch.export(graph, &joined);
        graph.reshape(&output, self.bands)
    }
}
