//! The gains above the mask's own axis. There is little there but hiss and fricatives, so a small network corrects the
//! gain below, from the levels of wide bands.

use auricle_tensors::{Scope, Shared};
use tch::{Kind, Tensor};

use super::config::{DenoiserConfig, UPPER_POINTS as POINTS};
use super::warp::Warp;
use crate::layers::{Layer, LayerConfig, Stack, arrangements};
use crate::onnx::{Graph, Value};

/// The points rise by a constant ratio, to `REACH` times the top of the axis: from 8 to 24 kHz.
const REACH: f32 = 3.0;
const WIDTH: u32 = 64;

/// The layers that it has by default.
pub fn upper_layers(contrast_frames: f32) -> Vec<LayerConfig> {
    [vec![arrangements::contrast(contrast_frames)], arrangements::residual_lstms(WIDTH, 1, POINTS as u32)].concat()
}

pub struct Upper {
    warp: Warp,
    layers: Stack,
    /// `[1, points]`: the mean of the mask's top eighth, whose logit it starts from.
    guide: Shared,
}

impl Upper {
    pub fn new(scope: Scope, config: &DenoiserConfig, layers: &[LayerConfig]) -> Self {
        let first = config.axis_bins();
        let ratio = (REACH * (first - 1) as f32 / first as f32).powf(((POINTS - 1) as f32).recip());
        let place = |point: f32| first as f32 * ratio.powf(point);
        let guiding = config.channels as i64 / 8;
        let guide = Tensor::full([1, guiding], (guiding as f64).recip(), (Kind::Float, scope.device()));
        Self {
            warp: Warp::new(config, first..config.stft.bins(), POINTS, place, scope.backend()),
            guide: guide.constant_pad_nd([config.channels as i64 - guiding, 0]).into(),
            layers: Stack::new(scope, layers, config.upper_inputs()),
        }
    }

    /// The gain of each upper bin, from the whole spectrum's `power` and the mask's `levels` and `logits`.
    /// No gradient goes back to the mask, so that it learns alike at every rate.
    pub fn gains(&self, power: &Tensor, levels: &Tensor, logits: &Tensor) -> Tensor {
        let logits = logits.detach();
        let input = Tensor::cat(&[levels, &logits.sigmoid(), &self.warp.levels(power)], -1);
        let below = logits.matmul(&self.guide.tr());
        self.warp.spread(&(self.layers.forward(&input) + below).sigmoid())
    }

    pub fn export(&self, graph: &mut Graph, power: &Value, levels: &Value, logits: &Value) -> Value {
        let gains = graph.apply("Sigmoid", &[logits]);
        let own_levels = self.warp.export_levels(graph, power);
        let input = graph.join(&[levels, &gains, &own_levels]);
        let change = self.layers.export(graph, &input);
        let below = graph.linear(logits, &self.guide.expand([POINTS as i64, -1], false), None);
        let own_logits = graph.apply("Add", &[&change, &below]);
        let own_gains = graph.apply("Sigmoid", &[&own_logits]);
        self.warp.export_spread(graph, &own_gains)
    }
}
