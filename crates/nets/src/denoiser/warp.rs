//! A frequency axis with fewer points than bins, and the log levels at those points.

use std::ops::Range;

use auricle_tensors::{Autocast, Backend, Shared};
use tch::{Kind, Tensor};

use super::DenoiserConfig;
use crate::onnx::{Graph, Value};

/// Layers take ln(power + floor) × scale + shift: about zero mean and unit spread, for speech at ordinary levels.
const LEVEL_FLOOR: f64 = 1e-9;
const LEVEL_SCALE: f64 = 0.25;
const LEVEL_SHIFT: f64 = 1.0;

pub struct Warp {
    /// The bins that it serves.
    bins: Range<i64>,
    /// `[points, bins]`: the weighted mean around each point.
    pool: Shared,
    /// `[bins, points]`, with rows that add up to one.
    spread: Shared,
    backend: Backend,
}

impl Warp {
    /// For these `bins` of a model's spectrum. `place` gives each point's bin, and must also take -1 and `points`.
    pub fn new(
        config: &DenoiserConfig,
        bins: Range<usize>,
        points: usize,
        place: impl Fn(f32) -> f32,
        backend: Backend,
    ) -> Self {
        let spanned = bins.start..place((points - 1) as f32).round() as usize + 1;
        let triangle = |point: usize| {
            let [left, top, right] = [-1.0, 0.0, 1.0].map(|offset| place(point as f32 + offset));
            let height = move |bin: f32| ((bin - left) / (top - left)).min((right - bin) / (right - top)).max(0.0);
            spanned.clone().map(move |bin| height(bin as f32))
        };
        let triangles =
            Tensor::from_slice(&(0..points).flat_map(triangle).collect::<Vec<_>>()).view([points as i64, -1]);
        // A sound's unscaled spectrum grows with the sample rate.
        let to_axis_rate = (f64::from(config.axis_rate()) / f64::from(config.sample_rate)).powi(2);
        let means = &triangles / triangles.sum_dim_intlist(1, true, Kind::Float) * to_axis_rate;

        let known = known_bins(config, bins.start..bins.end.min(spanned.end));
        let columns =
            |matrix: &Tensor, of: Range<usize>| matrix.narrow(1, (of.start - bins.start) as i64, of.len() as i64);
        let margins = [known.start - bins.start, bins.end - known.end].map(|count| count as i64);
        let [below, above] = [0, 1].map(|side| {
            let guide = columns(&triangles, guides(&known)[side].clone());
            guide.mean_dim(1, true, Kind::Float).expand([-1, margins[side]], false)
        });
        let spread = Tensor::cat(&[below, columns(&triangles, known.clone()), above], 1).tr().contiguous();
        Self {
            bins: bins.start as i64..bins.end as i64,
            pool: columns(&means, known).constant_pad_nd(margins).contiguous().to_device(backend.device()).into(),
            spread: spread.to_device(backend.device()).into(),
            backend,
        }
    }

    /// The level at each point, from the whole spectrum's power.
    pub fn levels(&self, power: &Tensor) -> Tensor {
        let _full_precision = Autocast::bf16(power.device(), false);
        let own = power.slice(-1, self.bins.start, self.bins.end, 1).contiguous();
        (self.backend.linear(&own, &self.pool, None) + LEVEL_FLOOR).log() * LEVEL_SCALE + LEVEL_SHIFT
    }

    /// Each of its bins' gains, between those of the points on either side.
    pub fn spread(&self, gains: &Tensor) -> Tensor {
        let _full_precision = Autocast::bf16(gains.device(), false);
        self.backend.linear(gains, &self.spread, None)
    }

    pub fn export_levels(&self, graph: &mut Graph, power: &Value) -> Value {
        let own = graph.narrow(power, 1, self.bins.start, self.bins.end - self.bins.start);
        let pooled = graph.linear(&own, &self.pool, None);
        let floored = graph.scalar("Add", &pooled, LEVEL_FLOOR);
        let logarithm = graph.apply("Log", &[&floored]);
        let scaled = graph.scalar("Mul", &logarithm, LEVEL_SCALE);
        graph.scalar("Add", &scaled, LEVEL_SHIFT)
    }

    pub fn export_spread(&self, graph: &mut Graph, gains: &Value) -> Value {
        graph.linear(gains, &self.spread, None)
    }
}

/// Those of `bins` in which the model's training had speech. There is always one.
fn known_bins(config: &DenoiserConfig, bins: Range<usize>) -> Range<usize> {
    let start = config.mask.low_hz.map_or(0, |hz| config.bins_below(hz) - 1).clamp(bins.start, bins.end - 1);
    start..config.mask.high_hz.map_or(bins.end, |hz| config.bins_below(hz)).clamp(start + 1, bins.end)
}

/// The bins whose mean gain is given to those below the `known` ones, and to those above. The topmost are left out,
/// since a filter's slope lies there.
fn guides(known: &Range<usize>) -> [Range<usize>; 2] {
    let high = (known.end * 7 / 10).max(known.start);
    [known.start..(known.start * 3 / 2 + 1).min(known.end), high..(known.end * 9 / 10).max(high + 1)]
}
