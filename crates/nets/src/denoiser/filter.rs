//! A complex filter over the last few frames of each low bin, added to what the mask leaves. It can mend phases, which a
//! gain cannot. Over one frame it is a complex mask.

use anyhow::{Result, ensure};
use auricle_tensors::{Init, Scope, Shared};
use serde::{Deserialize, Serialize};
use tch::Tensor;

use crate::layers::{self, Layer, LayerConfig, Stack, arrangements};
use crate::onnx::{Graph, Value};
use crate::spectral::Spectrum;

/// Its layers take each bin's gain, and the real and imaginary parts of its turn of phase since the frame before.
const PLANES: usize = 3;
/// They give taps for this many bins at a time: each frame's real parts and then its imaginary parts, the oldest first.
const BAND_BINS: usize = 16;
const WIDTH: u32 = 48;
/// Keeps the turn of phase finite in digital silence.
const POWER_FLOOR: f64 = 1e-12;

/// The filter's description.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FilterConfig {
    /// The lowest bins, which it filters.
    pub bins: usize,
    /// The frame that is cleaned, and those before it.
    pub frames: usize,
    /// What gives the taps.
    pub layers: Vec<LayerConfig>,
}

impl FilterConfig {
    /// With the default layers, for at most this many bins.
    pub fn new(bins: usize, frames: usize) -> Self {
        let bands = (bins / BAND_BINS).max(1);
        let each_band = arrangements::residual_lstms(WIDTH, 1, (2 * frames * BAND_BINS) as u32);
        let layers = vec![arrangements::in_bands(bands as u32, PLANES as u32, each_band)];
        Self { bins: bands * BAND_BINS, frames, layers }
    }

    pub(super) fn check(&self, all_bins: usize) -> Result<()> {
        let fits = self.bins.is_multiple_of(BAND_BINS) && self.bins < all_bins;
        ensure!(fits, "its bins must be a multiple of {BAND_BINS}, and fewer than the window's {all_bins}");
        layers::check(&self.layers, PLANES * self.bins, 2 * self.frames * self.bins)
    }
}

pub struct Filter {
    bins: i64,
    frames: i64,
    layers: Stack,
    /// Of each of a band's taps. They start at zero, so that a filter can be added to a trained mask.
    scales: Shared,
}

impl Filter {
    pub fn new(mut scope: Scope, config: &FilterConfig) -> Self {
        let frames = config.frames as i64;
        Self {
            bins: config.bins as i64,
            frames,
            scales: scope.parameter("scales", &[2 * frames * BAND_BINS as i64], Init::Constant(0.0)),
            layers: Stack::new(scope, &config.layers, PLANES * config.bins),
        }
    }

    /// `noisy` through the mask's `gains` and the filter.
    pub fn apply(&self, noisy: &Spectrum, gains: &Tensor) -> Spectrum {
        let low = noisy.map(|plane| plane.narrow(-1, 0, self.bins));
        let low_gains = gains.narrow(-1, 0, self.bins);
        let earlier = |of: &Spectrum, frames: i64| of.map(|plane| plane.constant_pad_nd([0, 0, frames, -frames]));
        let phase = low.scaled(&(low.power() + POWER_FLOOR).rsqrt());
        let before = earlier(&phase, 1);
        let turn = phase.times(&Spectrum { re: before.re, im: -before.im });
        let taps = self.layers.forward(&Tensor::cat(&[&low_gains, &turn.re, &turn.im], -1));
        let taps = taps.unflatten(-1, [self.bins / BAND_BINS as i64, -1]) * &*self.scales;
        let taps: Vec<Tensor> = taps.split(BAND_BINS as i64, -1).iter().map(|part| part.flatten(-2, -1)).collect();

        let mut sum = low.map(Tensor::zeros_like);
        for (tap, age) in taps.chunks(2).zip((0..self.frames).rev()) {
            let term = earlier(&low, age).times(&Spectrum { re: tap[0].shallow_clone(), im: tap[1].shallow_clone() });
            sum = Spectrum { re: sum.re + term.re, im: sum.im + term.im };
        }
        let change = sum.map(|plane| plane.constant_pad_nd([0, gains.size()[2] - self.bins]));
        Spectrum { re: change.re + &noisy.re, im: change.im + &noisy.im }.scaled(gains)
    }

    /// `noisy` has a row of real and a row of imaginary parts.
    pub fn export(&self, graph: &mut Graph, noisy: &Value, gains: &Value) -> Value {
        let low = graph.narrow(noisy, 1, 0, self.bins);
        let low_gains = graph.narrow(gains, 1, 0, self.bins);
        let power = graph.power(&low);
        let floored = graph.scalar("Add", &power, POWER_FLOOR);
        let magnitude = graph.apply("Sqrt", &[&floored]);
        let [re, im] = graph.parts(&low).map(|part| graph.apply("Div", &[&part, &magnitude]));
        let [re_before, im_before] = [&re, &im].map(|part| graph.delayed(part, 1));
        let conjugate = [re_before, graph.scalar("Mul", &im_before, -1.0)];
        let [turn_re, turn_im] = graph.complex_product(&[re, im], &conjugate);
        let input = graph.join(&[&low_gains, &turn_re, &turn_im]);
        let taps = self.layers.export(graph, &input);
        let taps = graph.reshape(&taps, self.bins / BAND_BINS as i64);
        let taps = graph.weighted("Mul", &taps, &self.scales);

        let history = graph.history(&low, self.frames);
        let mut sum = graph.parts(&low);
        for frame in 0..self.frames {
            let tap = [0, 1].map(|part| {
                let bands = graph.narrow(&taps, 1, (2 * frame + part) * BAND_BINS as i64, BAND_BINS as i64);
                graph.reshape(&bands, 1)
            });
            let earlier = graph.narrow(&history, 1, frame * self.bins, self.bins);
            let earlier = graph.parts(&earlier);
            let term = graph.complex_product(&earlier, &tap);
            sum = [0, 1].map(|part| graph.apply("Add", &[&sum[part], &term[part]]));
        }
        let filtered = graph.join(&[&sum[0], &sum[1]]);
        let filtered = graph.reshape(&filtered, 2);
        let rest = graph.narrow(noisy, 1, self.bins, noisy.shape[1] - self.bins);
        let whole = graph.join(&[&filtered, &rest]);
        graph.apply("Mul", &[&whole, gains])
    }
}
