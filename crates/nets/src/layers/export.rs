//! Each layer kind as ONNX operators on one frame, which is `[bands, channels]`.

use tch::Tensor;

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
            Self::Dense(Dense { weight, bias }) => dense(graph, x, weight, bias),
            Self::Lstm { parameters, width } => lstm(graph, x, parameters, *width),
            Self::Norm { weight, bias } => {
                let (weight, bias) = (graph.constant(weight), graph.constant(bias));
                graph.apply_with(
                    "LayerNormalization",
                    &[x, &weight, &bias],
                    vec![Attribute::of_float("epsilon", NORM_EPSILON)],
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

fn dense(graph: &mut Graph, x: &Value, weight: &Tensor, bias: &Tensor) -> Value {
    let product = graph.product(x, weight);
    graph.weighted("Add", &product, bias)
}

/// Spelled out, since for a single step a runtime's own LSTM costs more in set-up than in arithmetic.
fn lstm(
    graph: &mut Graph,
    x: &Value,
    [input_weight, hidden_weight, input_bias, hidden_bias]: &[Tensor; 4],
    width: i64,
) -> Value {
    let [hidden, cells] = [(); 2].map(|()| graph.state([x.shape[0], width]));
    let both = graph.join(&[x, &hidden]);
    let weights = Tensor::cat(&[input_weight, hidden_weight], 1).split(width, 0);
    let biases = (input_bias + hidden_bias).split(width, 0);
    let [input, forget, candidate, output] =
        [(0, "Sigmoid"), (1, "Sigmoid"), (2, "Tanh"), (3, "Sigmoid")].map(|(gate, activation)| {
            let sum = dense(graph, &both, &weights[gate], &biases[gate]);
            graph.apply(activation, &[&sum])
        });
    let (kept, admitted) = (graph.apply("Mul", &[&forget, &cells]), graph.apply("Mul", &[&input, &candidate]));
    let next_cells = graph.apply("Add", &[&kept, &admitted]);
    let squashed = graph.apply("Tanh", &[&next_cells]);
    let next_hidden = graph.apply("Mul", &[&output, &squashed]);
    graph.update(&hidden, &next_hidden);
    graph.update(&cells, &next_cells);
    next_hidden
}

/// A band's window is two neighbouring rows of its plane, once that is padded and laid out in rows of one band's width.
fn windows(graph: &mut Graph, x: &Value, count: i64, planes: i64) -> Value {
    let step = x.shape[1] / planes / count;
    let mut halves = Vec::new();
    for plane in 0..planes {
        let [below, above] =
            [step / 2, step - step / 2].map(|width| graph.constant(&Tensor::from_slice(&vec![0f32; width as usize])));
        let plane = graph.narrow(x, 1, plane * count * step, count * step);
        let padded =
            graph.join(&[&below, &plane, &above].into_iter().filter(|part| part.shape[1] > 0).collect::<Vec<_>>());
        let rows = graph.reshape(&padded, count + 1);
        halves.extend([0, 1].map(|first| graph.narrow(&rows, 0, first, count)));
    }
    graph.join(&halves.iter().collect::<Vec<_>>())
}
