//! Each layer kind as ONNX operators on one frame, which is `[bands, channels]`.

use tch::Tensor;
use tch::kind::FLOAT_CPU;

use super::{Dense, Layer, NORM_EPSILON, Stack};
use crate::onnx::{Attribute, Graph, Value};

impl Stack {
    /// Adds the layers to `graph`, with a state for all that they remember.
    pub(crate) fn export(&self, graph: &mut Graph, x: &Value) -> Value {
        self.layers.iter().fold(x.clone(), |x, layer| layer.export(graph, &x))
    }
}

impl Layer {
    fn export(&self, graph: &mut Graph, x: &Value) -> Value {
        match self {
            Self::Dense(Dense { weight, bias, .. }) => graph.linear(x, weight, Some(bias)),
            Self::Lstm { parameters, width } => {
                // ONNX has the gates as input, output, forget, candidate, and a first axis for the direction.
                let [input_weight, hidden_weight, biases @ ..] = parameters.each_ref().map(|tensor| {
                    let gates = tensor.split(*width, 0);
                    Tensor::cat(&[0, 3, 1, 2].map(|gate| &gates[gate]), 0).unsqueeze(0)
                });
                graph.lstm(x, [input_weight, hidden_weight, Tensor::cat(&biases, 1)])
            }
            Self::Norm { weight, bias } => {
                let (weight, bias) = (graph.constant(weight), graph.constant(bias));
                graph.apply_with(
                    "LayerNormalization",
                    &[x, &weight, &bias],
                    Some(Attribute::Float("epsilon", NORM_EPSILON)),
                )
            }
            Self::Relu => graph.apply("Relu", &[x]),
            Self::Residual(branch) => {
                let change = branch.export(graph, x);
                graph.apply("Add", &[x, &change])
            }
            Self::Contrast(contrast) => contrast.export(graph, x),
            Self::Direct { branch, weight } => {
                let (output, weighted) = (branch.export(graph, x), graph.weighted("Mul", x, weight));
                let width = output.shape[1];
                (0..x.shape[1] / width).fold(output, |sum, plane| {
                    let plane = graph.narrow(&weighted, 1, plane * width, width);
                    graph.apply("Add", &[&sum, &plane])
                })
            }
            Self::Bands { branch, count, planes } => {
                let windows = windows(graph, x, *count, *planes);
                let output = branch.export(graph, &windows);
                graph.reshape(&output, 1)
            }
            Self::BandBias(bias) => graph.weighted("Add", x, bias),
            Self::AcrossBands { branch, count } => {
                let side_by_side = graph.reshape(x, 1);
                let output = branch.export(graph, &side_by_side);
                graph.reshape(&output, *count)
            }
        }
    }
}

/// A band's window is two neighbouring rows of its plane, once that is padded and laid out in rows of one band's width.
fn windows(graph: &mut Graph, x: &Value, count: i64, planes: i64) -> Value {
    let step = x.shape[1] / planes / count;
    let mut halves = Vec::new();
    for plane in 0..planes {
        let [below, above] = [step / 2, step - step / 2]
            .map(|width| (width > 0).then(|| graph.constant(&Tensor::zeros([1, width], FLOAT_CPU))));
        let plane = graph.narrow(x, 1, plane * count * step, count * step);
        let padded = graph.join(&below.iter().chain([&plane]).chain(&above).collect::<Vec<_>>());
        let rows = graph.reshape(&padded, count + 1);
        halves.extend([0, 1].map(|first| graph.narrow(&rows, 0, first, count)));
    }
    graph.join(&halves.iter().collect::<Vec<_>>())
}
