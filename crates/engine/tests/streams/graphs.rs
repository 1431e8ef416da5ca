//! Models whose right answer is known.

use auricle_engine::{Denoiser, Mapper, ModelFile};
use auricle_model::{Checksum, Description};
use prost::Message;
use serde_json::{Value, json};
use tract_onnx::pb::tensor_shape_proto::{Dimension, dimension};
use tract_onnx::pb::*;

const FLOAT: i32 = tensor_proto::DataType::Float as i32;
const INT64: i32 = tensor_proto::DataType::Int64 as i32;
const INT: i32 = attribute_proto::AttributeType::Int as i32;

/// Applies one operator to each bin and a constant, and answers `look_ahead_frames` late.
#[derive(Clone, Copy)]
pub struct Graph {
    pub rate_hz: u32,
    pub window: usize,
    pub hop: usize,
    pub look_ahead_frames: usize,
    pub operator: &'static str,
    /// From a bin's frequency.
    pub constant: fn(f32) -> f32,
}

impl Graph {
    pub const HALVING: Self =
        Self { rate_hz: 16_000, window: 512, hop: 256, look_ahead_frames: 0, operator: "Mul", constant: |_| 0.5 };

    pub fn denoiser(self) -> Denoiser {
        Denoiser::new(&self.file()).unwrap()
    }

    pub fn file(self) -> ModelFile {
        let bins = self.window / 2 + 1;
        let constant = TensorProto {
            name: "constant".into(),
            dims: vec![1, bins as i64],
            data_type: FLOAT,
            float_data: (0..bins)
                .map(|bin| (self.constant)(bin as f32 * self.rate_hz as f32 / self.window as f32))
                .collect(),
            ..Default::default()
        };
        let mut graph = GraphProto {
            input: vec![port("spectrum", [2, bins])],
            output: vec![port("enhanced", [2, bins])],
            initializer: vec![constant],
            ..Default::default()
        };
        let mut late = "spectrum".to_owned();
        for index in 0..self.look_ahead_frames {
            let (state, next) = (format!("state_{index}"), format!("next_state_{index}"));
            graph.input.push(port(&state, [2, bins]));
            graph.output.push(port(&next, [2, bins]));
            graph.node.push(node("Identity", &[&late], &next));
            late = state;
        }
        graph.node.push(node(self.operator, &[&late, "constant"], "enhanced"));
        let Self { rate_hz, window, hop, look_ahead_frames, .. } = self;
        let stft = json!({
            "fft_samples": window, "window_samples": window, "hop_samples": hop, "window": "sqrt_hann", "padding": "zeros",
        });
        file(graph, "denoiser", json!({ "sample_rate": rate_hz, "stft": stft, "look_ahead_frames": look_ahead_frames }))
    }
}

/// Gives the frame before less the frame after, for frames of two values.
pub fn differencing_mapper() -> Mapper {
    let ports = |names: [&str; 3]| names.map(|name| port(name, [1, 2])).into();
    let graph = GraphProto {
        input: ports(["features", "state_0", "state_1"]),
        output: ports(["mapped", "next_state_0", "next_state_1"]),
        node: vec![
            node("Sub", &["state_1", "features"], "mapped"),
            node("Identity", &["features"], "next_state_0"),
            node("Identity", &["state_0"], "next_state_1"),
        ],
        ..Default::default()
    };
    Mapper::new(&file(graph, "actor", json!({ "features": { "width": 2 }, "network": { "context": 1 } }))).unwrap()
}

/// Has each simple operator that an export may have, on frames of four values.
pub fn mapper_of_all_operators() -> Mapper {
    let integers = |name: &str, values: &[i64]| TensorProto {
        name: name.into(),
        dims: vec![values.len() as i64],
        data_type: INT64,
        int64_data: values.into(),
        ..Default::default()
    };
    let join = |inputs, output, axis| NodeProto {
        attribute: vec![AttributeProto { name: "axis".into(), r#type: INT, i: axis, ..Default::default() }],
        ..node("Concat", inputs, output)
    };
    let mut nodes = vec![
        node("Reshape", &["features", "square"], "x"),
        node("Transpose", &["x"], "turned"),
        join(&["x", "turned"], "tall", 0),
        node("Slice", &["tall", "one", "three", "zero"], "rows"),
        join(&["rows", "x"], "wide", 1),
        node("Slice", &["wide", "one", "three", "one"], "Slice"),
    ];
    for pair in ["Slice", "Add", "Mul", "Pow", "Sub", "Max", "Min"].windows(2) {
        nodes.push(node(pair[1], &[pair[0], "turned"], pair[1]));
    }
    for pair in ["Min", "Sqrt", "Exp", "Log", "Relu", "Sigmoid", "Neg", "Tanh", "LeakyRelu"].windows(2) {
        nodes.push(node(pair[1], &[pair[0]], pair[1]));
    }
    nodes.push(node("Reshape", &["LeakyRelu", "row"], "mapped"));
    let constants: [(_, &[i64]); 5] =
        [("square", &[2, 2]), ("row", &[1, 4]), ("zero", &[0]), ("one", &[1]), ("three", &[3])];
    let graph = GraphProto {
        input: vec![port("features", [1, 4])],
        output: vec![port("mapped", [1, 4])],
        initializer: constants.map(|(name, values)| integers(name, values)).into(),
        node: nodes,
        ..Default::default()
    };
    Mapper::new(&file(graph, "actor", json!({ "features": { "width": 4 }, "network": { "context": 0 } }))).unwrap()
}

fn file(graph: GraphProto, family: &str, network: Value) -> ModelFile {
    let description = serde_json::to_string(&Description::new(family, &network).unwrap()).unwrap();
    let metadata = [(Checksum::ONNX_KEY, Checksum::BLANK.into()), (Description::ONNX_KEY, description)];
    let model = ModelProto {
        opset_import: vec![OperatorSetIdProto { domain: String::new(), version: 17 }],
        graph: Some(graph),
        metadata_props: metadata.map(|(key, value)| StringStringEntryProto { key: key.into(), value }).into(),
        ..Default::default()
    };
    let mut bytes = model.encode_to_vec();
    Checksum::ONNX.fill(&mut bytes).unwrap();
    ModelFile { name: "the test's model".into(), bytes: bytes.into() }
}

fn node(operator: &str, inputs: &[&str], output: &str) -> NodeProto {
    let input = inputs.iter().map(|name| name.to_string()).collect();
    NodeProto { op_type: operator.into(), input, output: vec![output.into()], ..Default::default() }
}

fn port(name: &str, shape: [usize; 2]) -> ValueInfoProto {
    let axis = |length| Dimension { value: Some(dimension::Value::DimValue(length)), ..Default::default() };
    let shape = Some(TensorShapeProto { dim: shape.map(|length| axis(length as i64)).into() });
    let value = Some(type_proto::Value::TensorType(type_proto::Tensor { elem_type: FLOAT, shape }));
    ValueInfoProto { name: name.into(), r#type: Some(TypeProto { value, ..Default::default() }), ..Default::default() }
}
