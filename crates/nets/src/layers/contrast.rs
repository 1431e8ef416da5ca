//! Each channel beside its own recent past. On log spectra that is a rough SNR, which looks alike at any level and
//! through any microphone.

use anyhow::{Result, ensure};
use auricle_tensors::{Autocast, Scope, Shared};
use serde::{Deserialize, Serialize};
use tch::Tensor;

use super::{Frame, Kind, Layer, State};
use crate::onnx::{Graph, Value};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// The time constant of the mean that each channel is compared with.
    pub frames: f32,
}

/// The recursion is a matrix product over this many frames at a time.
const BLOCK_FRAMES: i64 = 256;
/// Brings the distance to about the spread of the input itself.
const GAIN: f64 = 2.0;

impl Kind for Config {
    /// The input, and after it a second plane: its distance from its own decaying mean.
    fn output_channels(&self, input: Frame) -> Result<i64> {
        ensure!(self.frames > 0.0, "a contrast's frames must be above 0");
        Ok(2 * input.channels)
    }

    fn build(&self, scope: Scope, _: Frame) -> Box<dyn Layer> {
        let decay = |age: i64| if age < 0 { 0.0 } else { (-age as f32 / self.frames).exp() };
        let decays: Vec<f32> =
            (0..BLOCK_FRAMES).flat_map(|now| (-1..BLOCK_FRAMES).map(move |then| decay(now - then))).collect();
        let decays = Tensor::from_slice(&decays).view([BLOCK_FRAMES, -1]).to_device(scope.device());
        Box::new(Contrast { decays: decays.into() })
    }
}

struct Contrast {
    /// `[BLOCK_FRAMES, 1 + BLOCK_FRAMES]`: what the sum before the block, then each frame in it, adds to each frame's sum.
    decays: Shared,
}

impl Layer for Contrast {
    /// The state is the decayed sum of the frames so far, and of their weights. Dividing by the second makes the mean
    /// right from the first frame on.
    fn run(&self, x: &Tensor, state: &mut State) -> Tensor {
        let _full_precision = Autocast::bf16(x.device(), false);
        let frames = x.flatten(1, 2).to_kind(tch::Kind::Float);
        let options = (tch::Kind::Float, x.device());
        let at_rest = |_| [frames.size()[1], 1].map(|width| Tensor::zeros([1, width], options));
        let [sum, weight] = std::mem::take(&mut state.tensors).try_into().unwrap_or_else(at_rest);
        let sums = self.decayed_sums(&frames, sum);
        let weights = self.decayed_sums(&Tensor::ones([x.size()[0], 1], options), weight);
        state.tensors = vec![sums.narrow(0, -1, 1), weights.narrow(0, -1, 1)];
        Tensor::cat(&[x, &((frames - sums / weights).view_as(x) * GAIN)], -1)
    }

    fn export(&self, graph: &mut Graph, x: &Value) -> Value {
        let one = graph.constant(&Tensor::from(1f32));
        let [sum, weight] = [x, &one].map(|added| {
            graph.recur(added.shape, |graph, before| {
                let decayed = graph.weighted("Mul", before, &self.decays.get(0).get(0));
                graph.apply("Add", &[&decayed, added])
            })
        });
        let mean = graph.apply("Div", &[&sum, &weight]);
        let distance = graph.apply("Sub", &[x, &mean]);
        let contrast = graph.scalar("Mul", &distance, GAIN);
        graph.join(&[x, &contrast])
    }
}

impl Contrast {
    fn decayed_sums(&self, frames: &Tensor, mut before: Tensor) -> Tensor {
        let blocks = frames.split(BLOCK_FRAMES, 0).into_iter().map(|block| {
            let length = block.size()[0];
            let sums =
                self.decays.narrow(0, 0, length).narrow(1, 0, 1 + length).matmul(&Tensor::cat(&[&before, &block], 0));
            before = sums.narrow(0, -1, 1);
            sums
        });
        Tensor::cat(&blocks.collect::<Vec<_>>(), 0)
    }
}
