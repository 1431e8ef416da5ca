//! A recurrent actor's network: from windows of log filter-bank frames to a gain for each band of the middle one.

use auricle_tensors::Scope;
use tch::Tensor;

use super::PerceptronConfig;
use crate::layers::{Layer, LayerConfig, Stack, State, arrangements};
use crate::onnx::{Graph, Value};

const MOST_BANDS: u32 = 8;
/// About a second.
const CONTRAST_FRAMES: f32 = 100.0;
/// Added to each logit, so that a new network changes little.
const LOGIT_OFFSET: f64 = 2.0;
/// Of amplitude: −50 dB.
const LEAST_GAIN: f64 = 3e-3;

/// The denoiser's layers, with the sizes in `network`, for frames of `width` values.
pub fn masker_layers(network: &PerceptronConfig, width: usize) -> Vec<LayerConfig> {
    let width = width as u32;
    let bands = (1..=MOST_BANDS).rfind(|&bands| width.is_multiple_of(bands)).unwrap_or(1);
    let blocks = arrangements::band_blocks(network.width, network.layers as usize, bands, width);
    let planes = 2 * network.window_frames() as u32;
    vec![arrangements::contrast(CONTRAST_FRAMES), arrangements::in_bands(bands, planes, blocks)]
}

pub struct Masker {
    layers: Stack,
    window_frames: i64,
}

impl Masker {
    pub fn new(scope: Scope, layers: &[LayerConfig], window_frames: usize, width: usize) -> Self {
        Self { layers: Stack::new(scope, layers, window_frames * width), window_frames: window_frames as i64 }
    }

    /// The logarithms of the gains of power, for each whole window of `[batch, frames, width]`.
    /// `state` follows a stream, and is `None` at its start.
    pub fn log_gains(&self, frames: &Tensor, state: &mut Option<State>) -> Tensor {
        // An exported stream starts on windows that reach back into zeros, and the layers remember them.
        let early = if state.is_none() { self.window_frames - 1 } else { 0 };
        let windows = frames.constant_pad_nd([0, 0, early, 0]).unfold(1, self.window_frames, 1);
        let logits = self.layers.resume(&windows.transpose(2, 3).flatten(2, 3), state.get_or_insert_default());
        ((logits.slice(1, early, None, 1) + LOGIT_OFFSET).sigmoid() + LEAST_GAIN).log() * 2.0
    }

    /// The same for one window.
    pub fn export(&self, graph: &mut Graph, window: &Value) -> Value {
        let logits = self.layers.export(graph, window);
        let logits = graph.scalar("Add", &logits, LOGIT_OFFSET);
        let gains = graph.apply("Sigmoid", &[&logits]);
        let gains = graph.scalar("Add", &gains, LEAST_GAIN);
        let logs = graph.apply("Log", &[&gains]);
        graph.scalar("Mul", &logs, 2.0)
    }
}
