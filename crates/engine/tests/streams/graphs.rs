//! Denoisers whose right answer is known.

use auricle_engine::{Denoiser, ModelFile};
use prost::Message;
use tract_onnx::pb::tensor_shape_proto::{Dimension, dimension};
use tract_onnx::pb::*;

const FLOAT: i32 = 1;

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
            input: vec![port("spectrum", bins)],
            output: vec![port("enhanced", bins)],
            initializer: vec![constant],
            ..Default::default()
        };
        let mut late = "spectrum".to_owned();
        for index in 0..self.look_ahead_frames {
            let (state, next) = (format!("state_{index}"), format!("next_state_{index}"));
            graph.input.push(port(&state, bins));
            graph.output.push(port(&next, bins));
            graph.node.push(node("Identity", &[&late], &next));
            late = state;
        }
        graph.node.push(node(self.operator, &[&late, "constant"], "enhanced"));
        let model = ModelProto {
            opset_import: vec![OperatorSetIdProto { domain: String::new(), version: 17 }],
            graph: Some(graph),
            metadata_props: vec![StringStringEntryProto { key: "auricle".into(), value: self.description() }],
            ..Default::default()
        };
        Denoiser::new(&ModelFile { name: "the test's model".into(), bytes: model.encode_to_vec().into() }).unwrap()
    }

    fn description(self) -> String {
        let Self { rate_hz, window, hop, look_ahead_frames, .. } = self;
        let stft = serde_json::json!({
            "fft_samples": window, "window_samples": window, "hop_samples": hop, "window": "sqrt_hann", "padding": "zeros",
        });
        let network =
            serde_json::json!({ "sample_rate": rate_hz, "stft": stft, "look_ahead_frames": look_ahead_frames });
        serde_json::json!({ "format_version": 1, "family": "denoiser", "network": network }).to_string()
    }
}

fn node(operator: &str, inputs: &[&str], output: &str) -> NodeProto {
    let input = inputs.iter().map(|name| name.to_string()).collect();
    NodeProto { op_type: operator.into(), input, output: vec![output.into()], ..Default::default() }
}

fn port(name: &str, bins: usize) -> ValueInfoProto {
    let axis = |length| Dimension { value: Some(dimension::Value::DimValue(length)), ..Default::default() };
    let shape = Some(TensorShapeProto { dim: vec![axis(2), axis(bins as i64)] });
    let value = Some(type_proto::Value::TensorType(type_proto::Tensor { elem_type: FLOAT, shape }));
    ValueInfoProto { name: name.into(), r#type: Some(TypeProto { value, ..Default::default() }), ..Default::default() }
}
