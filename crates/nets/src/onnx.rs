//! Builds the ONNX graph of one frame's computation. All shapes are fixed, which lets a runtime plan every step ahead.

use anyhow::Result;
use auricle_model::{Checksum, Description};
use prost::Message;
use tch::Tensor;
use tract_onnx::pb::attribute_proto::AttributeType;
use tract_onnx::pb::tensor_proto::DataType;
use tract_onnx::pb::tensor_shape_proto::{Dimension, dimension};
use tract_onnx::pb::{self, type_proto};

const IR_VERSION: i64 = 8;
const OPERATOR_SET: i64 = 17;

/// An operator's setting.
#[derive(Clone, Copy)]
pub enum Attribute {
    Float(&'static str, f32),
    Integer(&'static str, i64),
}

impl From<Attribute> for pb::AttributeProto {
    fn from(attribute: Attribute) -> Self {
        let of_type = |name: &str, kind| Self { name: name.into(), r#type: kind as i32, ..Self::default() };
        match attribute {
            Attribute::Float(name, f) => Self { f, ..of_type(name, AttributeType::Float) },
            Attribute::Integer(name, i) => Self { i, ..of_type(name, AttributeType::Int) },
        }
    }
}

/// A matrix of floats in a [`Graph`].
#[derive(Clone)]
pub struct Value {
    name: String,
    pub shape: [i64; 2],
}

pub struct Graph {
    proto: pb::GraphProto,
    passes: usize,
}

impl Default for Graph {
    fn default() -> Self {
        Self::with_passes(1)
    }
}

impl Graph {
    /// A graph whose frames go by turns to `passes` streams. To its layers, the frame before is that many frames ago.
    pub fn with_passes(passes: usize) -> Self {
        Self { proto: pb::GraphProto::default(), passes }
    }

    /// The frame's input, which comes before any state.
    pub fn input(&mut self, name: &str, shape: [i64; 2]) -> Value {
        self.proto.input.push(port(name, &shape));
        Value { name: name.into(), shape }
    }

    /// What `next` made of the state in the frame before, and zeros at a stream's start. Returns this frame's `next`.
    pub fn recur(&mut self, shape: [i64; 2], next: impl FnOnce(&mut Self, &Value) -> Value) -> Value {
        let (before, after) = self.state(&shape);
        let next = next(self, &Value { name: before, shape });
        self.push("Identity", vec![next.name.clone()], vec![after], None);
        next
    }

    /// The last `frames` values of `x` side by side, the oldest first. Zeros lie before a stream's start.
    pub fn history(&mut self, x: &Value, frames: i64) -> Value {
        let [rows, width] = x.shape;
        let mut all = x.clone();
        if frames > 1 {
            self.recur([rows, (frames - 1) * width], |graph, earlier| {
                all = graph.join(&[earlier, x]);
                graph.narrow(&all, 1, width, (frames - 1) * width)
            });
        }
        all
    }

    /// `x` as it was this many frames ago.
    pub fn delayed(&mut self, x: &Value, frames: i64) -> Value {
        let history = self.history(x, frames + 1);
        self.narrow(&history, 1, 0, x.shape[1])
    }

    /// Weights. A vector or a number counts as one row.
    pub fn constant(&mut self, tensor: &Tensor) -> Value {
        let float_data = Vec::try_from(tensor.detach().reshape([-1])).expect("weights are floats");
        let width = tensor.size().last().copied().unwrap_or(1);
        let name =
            self.initializer(DataType::Float, tensor.size(), pb::TensorProto { float_data, ..Default::default() });
        Value { name, shape: [tensor.numel() as i64 / width, width] }
    }

    /// An operator that keeps the shape of its first input.
    pub fn apply(&mut self, operator: &str, inputs: &[&Value]) -> Value {
        self.apply_with(operator, inputs, None)
    }

    /// The same, with a setting.
    pub fn apply_with(&mut self, operator: &str, inputs: &[&Value], attribute: Option<Attribute>) -> Value {
        self.node(operator, inputs.iter().map(|value| value.name.clone()).collect(), attribute, inputs[0].shape)
    }

    /// An operator between `x` and a number.
    pub fn scalar(&mut self, operator: &str, x: &Value, number: f64) -> Value {
        self.weighted(operator, x, &Tensor::from(number as f32))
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
        self.node("Gemm", inputs, Some(Attribute::Integer("transB", 1)), [x.shape[0], weight.size()[0]])
    }

    /// One step of ONNX's LSTM with its `W`, `R` and `B`, and a state each for its hidden values and its cells.
    pub fn lstm(&mut self, x: &Value, weights: [Tensor; 3]) -> Value {
        let shape @ [rows, width] = [x.shape[0], weights[1].size()[2]];
        let weights = weights.map(|tensor| self.constant(&tensor).name);
        // The input and the states have a first axis, for the time or the direction.
        let step_shape = self.integers(&[1, rows, x.shape[1]]);
        let step = self.node("Reshape", vec![x.name.clone(), step_shape], None, x.shape).name;
        let (hidden_before, hidden) = self.state(&[1, rows, width]);
        let (cells_before, cells) = self.state(&[1, rows, width]);
        // The empty names leave out the sequences' lengths, and the output for every step.
        let inputs = [&[step][..], &weights, &[String::new(), hidden_before, cells_before]].concat();
        let outputs = vec![String::new(), hidden.clone(), cells];
        self.push("LSTM", inputs, outputs, Some(Attribute::Integer("hidden_size", width)));
        self.reshape(&Value { name: hidden, shape }, rows)
    }

    /// The same values in this many rows.
    pub fn reshape(&mut self, x: &Value, rows: i64) -> Value {
        let shape = [rows, x.shape[0] * x.shape[1] / rows];
        let inputs = vec![x.name.clone(), self.integers(&shape)];
        self.node("Reshape", inputs, None, shape)
    }

    /// `length` rows or columns, from `start` on.
    pub fn narrow(&mut self, x: &Value, axis: usize, start: i64, length: i64) -> Value {
        if length == x.shape[axis] {
            return x.clone();
        }
        let limits = [start, start + length, axis as i64].map(|limit| self.integers(&[limit]));
        let mut shape = x.shape;
        shape[axis] = length;
        self.node("Slice", [&[x.name.clone()][..], &limits].concat(), None, shape)
    }

    /// Side by side.
    pub fn join(&mut self, parts: &[&Value]) -> Value {
        let shape = [parts[0].shape[0], parts.iter().map(|part| part.shape[1]).sum()];
        Value { shape, ..self.apply_with("Concat", parts, Some(Attribute::Integer("axis", 1))) }
    }

    /// The file, with `output` as the first output, and its checksum and the description in its metadata.
    pub fn finish(mut self, name: &str, output: &Value, description: &Description) -> Result<Vec<u8>> {
        self.push("Identity", vec![output.name.clone()], vec![name.into()], None);
        self.proto.output.insert(0, port(name, &output.shape));
        let metadata = [
            (Checksum::ONNX_KEY, Checksum::BLANK.into()),
            (Description::ONNX_KEY, serde_json::to_string(description)?),
        ];
        let model = pb::ModelProto {
            ir_version: IR_VERSION,
            producer_name: "auricle".into(),
            graph: Some(pb::GraphProto { name: "frame".into(), ..self.proto }),
            opset_import: vec![pb::OperatorSetIdProto { domain: String::new(), version: OPERATOR_SET }],
            metadata_props: metadata.map(|(key, value)| pb::StringStringEntryProto { key: key.into(), value }).into(),
            ..Default::default()
        };
        let mut bytes = model.encode_to_vec();
        Checksum::ONNX.fill(&mut bytes)?;
        Ok(bytes)
    }

    /// Adds a state's ports, and returns the names to read it from and to write it to. Between the two, it waits for
    /// the other passes in a queue of further states.
    fn state(&mut self, shape: &[i64]) -> (String, String) {
        let first = self.proto.input.len() - 1;
        let last = first + self.passes - 1;
        for index in first..=last {
            self.proto.input.push(port(&format!("state_{index}"), shape));
            self.proto.output.push(port(&format!("next_state_{index}"), shape));
        }
        for index in first..last {
            self.push("Identity", vec![format!("state_{}", index + 1)], vec![format!("next_state_{index}")], None);
        }
        (format!("state_{first}"), format!("next_state_{last}"))
    }

    fn integers(&mut self, values: &[i64]) -> String {
        let data = pb::TensorProto { int64_data: values.into(), ..Default::default() };
        self.initializer(DataType::Int64, vec![values.len() as i64], data)
    }

    fn initializer(&mut self, kind: DataType, dims: Vec<i64>, data: pb::TensorProto) -> String {
        let name = format!("constant_{}", self.proto.initializer.len());
        self.proto.initializer.push(pb::TensorProto { name: name.clone(), dims, data_type: kind as i32, ..data });
        name
    }

    fn node(&mut self, operator: &str, inputs: Vec<String>, attribute: Option<Attribute>, shape: [i64; 2]) -> Value {
        let name = format!("{}_{}", operator.to_lowercase(), self.proto.node.len());
        self.push(operator, inputs, vec![name.clone()], attribute);
        Value { name, shape }
    }

    fn push(&mut self, operator: &str, input: Vec<String>, output: Vec<String>, attribute: Option<Attribute>) {
        let attribute = attribute.into_iter().map(Into::into).collect();
        self.proto.node.push(pb::NodeProto {
            op_type: operator.into(),
            input,
            output,
            attribute,
            ..Default::default()
        });
    }
}

/// An input or an output of floats.
fn port(name: &str, shape: &[i64]) -> pb::ValueInfoProto {
    let axis = |&length: &i64| Dimension { value: Some(dimension::Value::DimValue(length)), ..Default::default() };
    let shape = Some(pb::TensorShapeProto { dim: shape.iter().map(axis).collect() });
    let floats = type_proto::Value::TensorType(type_proto::Tensor { elem_type: DataType::Float as i32, shape });
    let kind = pb::TypeProto { value: Some(floats), ..Default::default() };
    pb::ValueInfoProto { name: name.into(), r#type: Some(kind), ..Default::default() }
}
