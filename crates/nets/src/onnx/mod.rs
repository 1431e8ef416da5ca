//! Builds the ONNX graph of one frame's computation. All shapes are fixed, which lets a runtime plan every step ahead.

mod messages;

use anyhow::Result;
use prost::Message;
use tch::Tensor;

pub(crate) use self::messages::{Attribute, Graph};
use self::messages::{Axis, Constant, Model, Node, OperatorSet, Port, PortKind, Property, Shape, TensorKind};
use crate::Description;

/// The exported network's file in a model's directory.
pub const ONNX_FILE: &str = "model.onnx";
const IR_VERSION: i64 = 8;
const OPERATOR_SET: i64 = 17;
const FLOAT: i32 = 1;
const INT64: i32 = 7;

impl Attribute {
    pub fn of_float(name: &str, value: f32) -> Self {
        Self { name: name.into(), float: Some(value), integer: None, kind: 1 }
    }

    fn of_integer(name: &str, value: i64) -> Self {
        Self { name: name.into(), float: None, integer: Some(value), kind: 2 }
    }
}

/// A matrix of floats in a [`Graph`].
#[derive(Clone)]
pub struct Value {
    name: String,
    pub shape: [i64; 2],
}

fn port(name: &str, shape: &[i64]) -> Port {
    let shape = Some(Shape { axes: shape.iter().map(|&length| Axis { length }).collect() });
    Port { name: name.into(), kind: Some(PortKind { tensor: Some(TensorKind { element: FLOAT, shape }) }) }
}

impl Graph {
    /// The frame's input, which comes before any state.
    pub fn input(&mut self, name: &str, shape: [i64; 2]) -> Value {
        self.inputs.push(port(name, &shape));
        Value { name: name.into(), shape }
    }

    /// What the frame before left, and zeros at a stream's start. States are [updated](Self::update) in their order.
    pub fn state(&mut self, shape: [i64; 2]) -> Value {
        self.input(&self.next_state_name(), shape)
    }

    /// Leaves `next` for the next frame's `state`.
    pub fn update(&mut self, state: &Value, next: &Value) {
        let port = self.named(&format!("next_{}", state.name), next);
        self.outputs.push(port);
    }

    /// Weights. A vector or a number counts as one row.
    pub fn constant(&mut self, tensor: &Tensor) -> Value {
        let floats = Vec::try_from(tensor.detach().reshape([-1])).expect("weights are floats");
        let (name, shape) = (format!("constant_{}", self.constants.len()), tensor.size());
        let width = shape.last().copied().unwrap_or(1);
        let value = Value { name: name.clone(), shape: [floats.len() as i64 / width, width] };
        self.constants.push(Constant { shape, kind: FLOAT, floats, integers: Vec::new(), name });
        value
    }

    /// An operator that keeps the shape of its first input.
    pub fn apply(&mut self, operator: &str, inputs: &[&Value]) -> Value {
        self.apply_with(operator, inputs, Vec::new())
    }

    /// The same, with settings.
    pub fn apply_with(&mut self, operator: &str, inputs: &[&Value], attributes: Vec<Attribute>) -> Value {
        self.node(operator, inputs.iter().map(|value| value.name.clone()).collect(), attributes, inputs[0].shape)
    }

    /// An operator between `x` and a number.
    pub fn scalar(&mut self, operator: &str, x: &Value, number: f64) -> Value {
        let number = self.constant(&Tensor::from(number as f32));
        self.apply(operator, &[x, &number])
    }

    /// An operator between `x` and weights.
    pub fn weighted(&mut self, operator: &str, x: &Value, weights: &Tensor) -> Value {
        let weights = self.constant(weights);
        self.apply(operator, &[x, &weights])
    }

    /// `x × weightᵀ + bias`.
    pub fn linear(&mut self, x: &Value, weight: &Tensor, bias: Option<&Tensor>) -> Value {
        let weights = [weight].into_iter().chain(bias).map(|tensor| self.constant(tensor).name);
        let inputs = [x.name.clone()].into_iter().chain(weights).collect();
        self.node("Gemm", inputs, vec![Attribute::of_integer("transB", 1)], [x.shape[0], weight.size()[0]])
    }

    /// One step of an LSTM with PyTorch's parameters, and a state each for its hidden values and its cells.
    pub fn lstm(&mut self, x: &Value, parameters: [&Tensor; 4]) -> Value {
        let (rows, width) = (x.shape[0], parameters[1].size()[1]);
        // ONNX has the gates as input, output, forget, candidate, and a first axis for the direction or the time.
        let [input_weight, hidden_weight, biases @ ..] = parameters.map(|tensor| {
            let gates = tensor.split(width, 0);
            Tensor::cat(&[0, 3, 1, 2].map(|gate| &gates[gate]), 0).unsqueeze(0)
        });
        let weights = [input_weight, hidden_weight, Tensor::cat(&biases, 1)].map(|tensor| self.constant(&tensor).name);
        let shape = self.integers(&[1, rows, x.shape[1]]);
        let step = self.node("Reshape", vec![x.name.clone(), shape], Vec::new(), x.shape).name;
        let states = [(); 2].map(|()| {
            let name = self.next_state_name();
            self.inputs.push(port(&name, &[1, rows, width]));
            self.outputs.push(port(&format!("next_{name}"), &[1, rows, width]));
            name
        });
        let [hidden, cells] = states.each_ref().map(|name| format!("next_{name}"));
        // The empty names leave out the sequences' lengths, and the output for every step.
        self.nodes.push(Node {
            inputs: [&[step][..], &weights, &[String::new()], &states].concat(),
            outputs: vec![String::new(), hidden.clone(), cells],
            operator: "LSTM".into(),
            attributes: vec![Attribute::of_integer("hidden_size", width)],
        });
        self.reshape(&Value { name: hidden, shape: [rows, width] }, rows)
    }

    /// The same values in this many rows.
    pub fn reshape(&mut self, x: &Value, rows: i64) -> Value {
        let shape = [rows, x.shape[0] * x.shape[1] / rows];
        let inputs = vec![x.name.clone(), self.integers(&shape)];
        self.node("Reshape", inputs, Vec::new(), shape)
    }

    /// `length` rows or columns, from `start` on.
    pub fn narrow(&mut self, x: &Value, axis: usize, start: i64, length: i64) -> Value {
        let limits = [start, start + length, axis as i64].map(|limit| self.integers(&[limit]));
        let mut shape = x.shape;
        shape[axis] = length;
        self.node("Slice", [&[x.name.clone()][..], &limits].concat(), Vec::new(), shape)
    }

    /// Side by side.
    pub fn join(&mut self, parts: &[&Value]) -> Value {
        let shape = [parts[0].shape[0], parts.iter().map(|part| part.shape[1]).sum()];
        Value { shape, ..self.apply_with("Concat", parts, vec![Attribute::of_integer("axis", 1)]) }
    }

    /// The file, with `output` as the first output and the description in its metadata.
    pub fn finish(mut self, name: &str, output: &Value, description: &Description) -> Result<Vec<u8>> {
        let port = self.named(name, output);
        self.outputs.insert(0, port);
        let model = Model {
            ir_version: IR_VERSION,
            producer_name: "auricle".into(),
            graph: Some(Self { name: "frame".into(), ..self }),
            operator_set: Some(OperatorSet { version: OPERATOR_SET }),
            metadata: Some(Property { key: "auricle".into(), value: serde_json::to_string(description)? }),
        };
        Ok(model.encode_to_vec())
    }

    fn next_state_name(&self) -> String {
        format!("state_{}", self.inputs.len() - 1)
    }

    fn named(&mut self, name: &str, value: &Value) -> Port {
        let (inputs, outputs) = (vec![value.name.clone()], vec![name.into()]);
        self.nodes.push(Node { inputs, outputs, operator: "Identity".into(), attributes: Vec::new() });
        port(name, &value.shape)
    }

    fn integers(&mut self, values: &[i64]) -> String {
        let (name, shape) = (format!("constant_{}", self.constants.len()), vec![values.len() as i64]);
        self.constants.push(Constant {
            shape,
            kind: INT64,
            floats: Vec::new(),
            integers: values.into(),
            name: name.clone(),
        });
        name
    }

    fn node(&mut self, operator: &str, inputs: Vec<String>, attributes: Vec<Attribute>, shape: [i64; 2]) -> Value {
        let name = format!("{}_{}", operator.to_lowercase(), self.nodes.len());
        self.nodes.push(Node { inputs, outputs: vec![name.clone()], operator: operator.into(), attributes });
        Value { name, shape }
    }
}
