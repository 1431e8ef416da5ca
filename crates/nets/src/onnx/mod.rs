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

impl Value {
    fn port(&self) -> Port {
        let shape = Some(Shape { axes: self.shape.map(|length| Axis { length }).into() });
        Port { name: self.name.clone(), kind: Some(PortKind { tensor: Some(TensorKind { element: FLOAT, shape }) }) }
    }
}

impl Graph {
    /// The frame's input, which comes before any state.
    pub fn input(&mut self, name: &str, shape: [i64; 2]) -> Value {
        let value = Value { name: name.into(), shape };
        self.inputs.push(value.port());
        value
    }

    /// What the frame before left, and zeros at a stream's start. States are [updated](Self::update) in their order.
    pub fn state(&mut self, shape: [i64; 2]) -> Value {
        self.input(&format!("state_{}", self.inputs.len() - 1), shape)
    }

    /// Leaves `next` for the next frame's `state`.
    pub fn update(&mut self, state: &Value, next: &Value) {
        let port = self.named(&format!("next_{}", state.name), next);
        self.outputs.push(port);
    }

    /// A matrix, or a vector as one row.
    pub fn constant(&mut self, tensor: &Tensor) -> Value {
        let matrix = tensor.detach().atleast_2d();
        let floats = Vec::try_from(matrix.reshape([-1])).expect("weights are floats");
        let (name, shape) = (format!("constant_{}", self.constants.len()), matrix.size());
        let value = Value { name: name.clone(), shape: [shape[0], shape[1]] };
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

    /// `x × weightᵀ`.
    pub fn product(&mut self, x: &Value, weight: &Tensor) -> Value {
        Value { shape: [x.shape[0], weight.size()[0]], ..self.weighted("MatMul", x, &weight.tr()) }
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

    fn named(&mut self, name: &str, value: &Value) -> Port {
        let (inputs, outputs) = (vec![value.name.clone()], vec![name.into()]);
        self.nodes.push(Node { inputs, outputs, operator: "Identity".into(), attributes: Vec::new() });
        Value { name: name.into(), shape: value.shape }.port()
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
