//! A forward LSTM.

use anyhow::Result;
use auricle_tensors::{Backend, Init, Scope, Shared};
use serde::{Deserialize, Serialize};
use tch::Tensor;

use super::{Frame, Kind, Layer, State};
use crate::onnx::{Graph, Value};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// Hidden and output channels.
    pub width: u32,
}

impl Kind for Config {
    fn output_channels(&self, _: Frame) -> Result<i64> {
        Ok(self.width.into())
    }

    fn build(&self, mut scope: Scope, input: Frame) -> Box<dyn Layer> {
        let width = i64::from(self.width);
        let init = Init::by_fan_in(width);
        let parameters = [
            scope.parameter("weight_ih", &[4 * width, input.channels], init),
            scope.parameter("weight_hh", &[4 * width, width], init),
            scope.parameter("bias_ih", &[4 * width], init),
            scope.parameter("bias_hh", &[4 * width], init),
        ];
        Box::new(Lstm { parameters, width, backend: scope.backend() })
    }
}

struct Lstm {
    /// Each has the gates in PyTorch's order: input, forget, candidate, output.
    parameters: [Shared; 4],
    width: i64,
    backend: Backend,
}

impl Layer for Lstm {
    /// The state is the hidden values and the cells.
    fn run(&self, x: &Tensor, state: &mut State) -> Tensor {
        let at_rest = || Tensor::zeros([1, x.size()[1], self.width], (x.kind(), x.device()));
        let before = std::mem::take(&mut state.tensors).try_into().unwrap_or_else(|_| [at_rest(), at_rest()]);
        let (output, after) = self.backend.lstm(x, &before, self.parameters.each_ref().map(|tensor| &**tensor));
        state.tensors = after.into();
        output
    }

    fn export(&self, graph: &mut Graph, x: &Value) -> Value {
        // ONNX has the gates as input, output, forget, candidate, and a first axis for the direction.
        let [input_weight, hidden_weight, biases @ ..] = self.parameters.each_ref().map(|tensor| {
            let gates = tensor.split(self.width, 0);
            Tensor::cat(&[0, 3, 1, 2].map(|gate| &gates[gate]), 0).unsqueeze(0)
        });
        graph.lstm(x, [input_weight, hidden_weight, Tensor::cat(&biases, 1)])
    }
}
