//! Each channel beside its own recent past. On log spectra that is a rough SNR, which looks alike at any level and
//! through any microphone.

use auricle_tensors::{Autocast, Shared};

use tch::{Kind, Tensor};

use crate::onnx::{Graph, Value};

/// The recursion is a matrix product over this many frames at a time.
const BLOCK_FRAMES: i64 = 256;
/// Brings the distance to about the spread of the input itself.
const GAIN: f64 = 2.0;

pub struct Contrast {
    /// `[BLOCK_FRAMES, 1 + BLOCK_FRAMES]`: what the sum before the block, then each frame in it, adds to each frame's sum.
    decays: Shared,
}

impl Contrast {
    pub fn new(frames: f32, device: tch::Device) -> Self {
        let decay = |age: i64| if age < 0 { 0.0 } else { (-age as f32 / frames).exp() };
        let decays: Vec<f32> =
            (0..BLOCK_FRAMES).flat_map(|now| (-1..BLOCK_FRAMES).map(move |then| decay(now - then))).collect();
        Self { decays: Tensor::from_slice(&decays).view([BLOCK_FRAMES, -1]).to_device(device).into() }
    }

    /// `state` is the decayed sum of the frames so far and of their weights. Dividing by the second makes the mean
    /// right from the first frame on.
    pub fn forward(&self, x: &Tensor, state: Option<[Tensor; 2]>) -> (Tensor, [Tensor; 2]) {
        let _full_precision = Autocast::bf16(x.device(), false);
        let (frames, options) = (x.flatten(1, 2).to_kind(Kind::Float), (Kind::Float, x.device()));
        let [sum, weight] =
            state.unwrap_or_else(|| [frames.size()[1], 1].map(|width| Tensor::zeros([1, width], options)));
        let (sums, weights) =
            (self.decayed_sums(&frames, sum), self.decayed_sums(&Tensor::ones([x.size()[0], 1], options), weight));
        let contrast = (frames - &sums / &weights).view_as(x) * GAIN;
        (Tensor::cat(&[x, &contrast], -1), [sums, weights].map(|all| all.narrow(0, -1, 1)))
    }

    /// The same recursion, for one frame.
    pub(super) fn export(&self, graph: &mut Graph, x: &Value) -> Value {
        let one = graph.constant(&Tensor::from(1f32));
        let [sum, weight] = [x, &one].map(|added| {
            let before = graph.state(added.shape);
            let decayed = graph.weighted("Mul", &before, &self.decays.get(0).get(0));
            let after = graph.apply("Add", &[&decayed, added]);
            graph.update(&before, &after);
            after
        });
        let mean = graph.apply("Div", &[&sum, &weight]);
        let distance = graph.apply("Sub", &[x, &mean]);
        let contrast = graph.scalar("Mul", &distance, GAIN);
        graph.join(&[x, &contrast])
    }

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
