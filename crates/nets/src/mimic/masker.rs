//! A recurrent actor's network: from windows of log filter-bank frames to a gain for each band of the middle one.

use auricle_tensors::Scope;
use serde::{Deserialize, Serialize};
use tch::Tensor;

use super::{Pass, PerceptronConfig};
use crate::layers::{Layer, LayerConfig, Stack, State, arrangements};
use crate::onnx::{Graph, Value};

const MOST_BANDS: u32 = 8;
/// About a second.
const CONTRAST_FRAMES: f32 = 100.0;
/// Added to each logit, so that a new network changes little.
const LOGIT_OFFSET: f64 = 2.0;
/// The deepest cut in training, which keeps the logarithm finite.
const TRAINING_LIMIT_DB: f64 = 50.0;

/// A recurrent actor's description.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MaskerConfig {
    /// From a window of frames to a logit for each band.
    pub layers: Vec<LayerConfig>,
    /// Outside training, the input is mixed back in this far down. A recogniser that knows noise copes with it better
    /// than with the holes and the blur that a full mask leaves. In training, the layers would learn to undo it.
    pub attenuation_limit_db: f64,
}

impl MaskerConfig {
    /// The denoiser's layers, with the sizes in `network`, for frames of `width` values.
    pub fn new(network: &PerceptronConfig, width: usize, attenuation_limit_db: f64) -> Self {
        let width = width as u32;
        let bands = (1..=MOST_BANDS).rfind(|&bands| width.is_multiple_of(bands)).unwrap_or(1);
        let blocks = arrangements::band_blocks(network.width, network.layers as usize, bands, width);
        let planes = 2 * network.window_frames() as u32;
        let layers = vec![arrangements::contrast(CONTRAST_FRAMES), arrangements::in_bands(bands, planes, blocks)];
        Self { layers, attenuation_limit_db }
    }
}

pub struct Masker {
    layers: Stack,
    window_frames: i64,
    limit_db: f64,
}

impl Masker {
    pub fn new(scope: Scope, config: &MaskerConfig, window_frames: usize, width: usize) -> Self {
        let layers = Stack::new(scope, &config.layers, window_frames * width);
        Self { layers, window_frames: window_frames as i64, limit_db: config.attenuation_limit_db }
    }

    /// Of amplitude.
    fn least_gain(&self, pass: Pass) -> f64 {
        let limit_db = if pass == Pass::Frozen { self.limit_db } else { TRAINING_LIMIT_DB };
        10f64.powf(-limit_db / 20.0)
    }

    /// The logarithms of the gains of power, for each whole window of `[batch, frames, width]`.
    /// `state` follows a stream, and is `None` at its start.
    pub fn log_gains(&self, frames: &Tensor, state: &mut Option<State>, pass: Pass) -> Tensor {
        // An exported stream starts on windows that reach back into zeros, and the layers remember them.
        let early = if state.is_none() { self.window_frames - 1 } else { 0 };
        let windows = frames.constant_pad_nd([0, 0, early, 0]).unfold(1, self.window_frames, 1);
        let logits = self.layers.resume(&windows.transpose(2, 3).flatten(2, 3), state.get_or_insert_default());
        let least = self.least_gain(pass);
        ((logits.slice(1, early, None, 1) + LOGIT_OFFSET).sigmoid() * (1.0 - least) + least).log() * 2.0
    }

    /// The same for one window.
    pub fn export(&self, graph: &mut Graph, window: &Value) -> Value {
        let logits = self.layers.export(graph, window);
        let logits = graph.scalar("Add", &logits, LOGIT_OFFSET);
        let gains = graph.apply("Sigmoid", &[&logits]);
        let least = self.least_gain(Pass::Frozen);
        let gains = graph.scalar("Mul", &gains, 1.0 - least);
        let gains = graph.scalar("Add", &gains, least);
        let logs = graph.apply("Log", &[&gains]);
        graph.scalar("Mul", &logs, 2.0)
    }
}
