//! Within `bands`: a bias of each band's own, which tells the shared weights where they are.

use anyhow::Result;
use auricle_tensors::{Init, Scope, Shared};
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

    fn build(&self, mut scope: Scope, input: Frame) -> Box<dyn Layer> {
        Box::new(BandBias { bias: scope.parameter("bias", &[input.bands, input.channels], Init::Constant(0.0)), input })
    }
}

struct BandBias {
    bias: Shared,
    input: Frame,
}

impl Layer for BandBias {
    fn run(&self, x: &Tensor, _: &mut State) -> Tensor {
        (x.view([x.size()[0], -1, self.input.bands, self.input.channels]) + &*self.bias).view_as(x)
    }

    fn export(&self, graph: &mut Graph, x: &Value) -> Value {
        graph.weighted("Add", x, &self.bias)
    }
}
