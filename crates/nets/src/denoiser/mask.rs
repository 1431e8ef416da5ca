//! A gain for each bin, from the levels at fewer points: one for each low bin, where harmonics matter, then ever sparser.

use auricle_tensors::Scope;
use tch::Tensor;

use super::DenoiserConfig;
use super::upper::Upper;
use super::warp::Warp;
use crate::layers::{Layer, Stack};
use crate::onnx::{Graph, Value};

pub struct Mask {
    warp: Warp,
    upper: Option<Upper>,
}

impl Mask {
    pub fn new(mut scope: Scope, config: &DenoiserConfig) -> Self {
        let points = config.channels;
        // The first five eighths of the points lie on bins; the others rise by a constant ratio to the axis's last bin.
        let knee = (points * 5 / 8 - 1) as f32;
        let ratio = ((config.axis_bins() - 1) as f32 / knee).powf(((points - 1) as f32 - knee).recip());
        let place = |point: f32| if point <= knee { point } else { (knee * ratio.powf(point - knee)).max(point) };

        let layers_above = config.mask.upper.as_ref().filter(|_| config.stft.bins() > config.axis_bins());
        let upper = layers_above.map(|layers| Upper::new(scope.scope("upper"), config, layers));
        let bins = if upper.is_some() { config.axis_bins() } else { config.stft.bins() };
        Self { warp: Warp::new(config, 0..bins, points, place, scope.backend()), upper }
    }

    /// From `[batch, frames, bins]` of power to as many gains.
    pub fn gains(&self, layers: &Stack, power: &Tensor) -> Tensor {
        let levels = self.warp.levels(power);
        let logits = layers.forward(&levels);
        let gains = self.warp.spread(&logits.sigmoid());
        match &self.upper {
            Some(upper) => Tensor::cat(&[gains, upper.gains(power, &levels, &logits)], -1),
            None => gains,
        }
    }

    pub fn export(&self, graph: &mut Graph, layers: &Stack, power: &Value) -> Value {
        let levels = self.warp.export_levels(graph, power);
        let logits = layers.export(graph, &levels);
        let at_points = graph.apply("Sigmoid", &[&logits]);
        let gains = self.warp.export_spread(graph, &at_points);
        match &self.upper {
            Some(upper) => {
                let above = upper.export(graph, power, &levels, &logits);
                graph.join(&[&gains, &above])
            }
            None => gains,
        }
    }
}
