//! A causal convolution in time. Within `bands` it spans frequency too, and within `residual` it has a skip.

use anyhow::{Result, ensure};
use auricle_tensors::Scope;
use serde::{Deserialize, Serialize};
use tch::Tensor;

use super::{Dense, Frame, Kind, Layer, State};
use crate::onnx::{Graph, Value};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// Output channels.
    pub width: u32,
    /// The present frame and those before it that it sees. Zeros lie before the first.
    pub frames: u32,
}

const MOST_FRAMES: u32 = 64;

impl Kind for Config {
    fn output_channels(&self, _: Frame) -> Result<i64> {
        ensure!((1..=MOST_FRAMES).contains(&self.frames), "a conv's frames must be from 1 to {MOST_FRAMES}");
        Ok(self.width.into())
    }

    fn build(&self, scope: Scope, input: Frame) -> Box<dyn Layer> {
        let frames = i64::from(self.frames);
        Box::new(Conv { frames, kernel: Dense::new(scope, frames * input.channels, self.width.into()) })
    }
}

struct Conv {
    frames: i64,
    /// On the frames side by side, the oldest first.
    kernel: Dense,
}

impl Layer for Conv {
    /// The state is the last input frames.
    fn run(&self, x: &Tensor, state: &mut State) -> Tensor {
        let length = x.size()[0];
        let padded = match state.tensors.pop() {
            Some(before) => Tensor::cat(&[&before, x], 0),
            None => x.constant_pad_nd([0, 0, 0, 0, self.frames - 1, 0]),
        };
        state.tensors.push(padded.narrow(0, length, self.frames - 1).detach());
        let taps: Vec<Tensor> = (0..self.frames).map(|tap| padded.narrow(0, tap, length)).collect();
        self.kernel.forward(&Tensor::cat(&taps, -1))
    }

    fn export(&self, graph: &mut Graph, x: &Value) -> Value {
        let taps = graph.history(x, self.frames);
        self.kernel.export(graph, &taps)
    }
}
