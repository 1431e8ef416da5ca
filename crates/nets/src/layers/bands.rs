//! Cuts the channels into equal bands, runs a branch on each with the same weights, and joins the results.
//! A band also sees half of each neighbour.

use anyhow::{Result, ensure};
use auricle_tensors::Scope;
use serde::{Deserialize, Serialize};
use tch::Tensor;
use tch::kind::FLOAT_CPU;

use super::stack::output_channels;
use super::{Frame, Kind, Layer, LayerConfig, Stack, State};
use crate::onnx::{Graph, Value};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// The number of bands.
    pub count: u32,
    /// How many planes the input has side by side; each band gets its part of all.
    pub planes: u32,
    /// What each band goes through.
    pub layers: Vec<LayerConfig>,
}

impl Config {
    fn band(&self, input: Frame) -> Frame {
        Frame { bands: self.count.into(), channels: 2 * input.channels / i64::from(self.count) }
    }
}

impl Kind for Config {
    fn output_channels(&self, input: Frame) -> Result<i64> {
        let parts = u64::from(self.count) * u64::from(self.planes);
        ensure!(input.bands == 1, "bands can't lie within bands");
        ensure!(
            (input.channels as u64).is_multiple_of(parts),
            "the count of bands times their planes must divide the {} channels",
            input.channels
        );
        Ok(i64::from(self.count) * output_channels(&self.layers, self.band(input))?)
    }

    fn build(&self, scope: Scope, input: Frame) -> Box<dyn Layer> {
        let count = i64::from(self.count);
        let planes = i64::from(self.planes);
        let branch = Stack::within(scope, &self.layers, self.band(input));
        Box::new(Bands { branch, count, planes, step: input.channels / planes / count })
    }
}

struct Bands {
    branch: Stack,
    count: i64,
    planes: i64,
    /// A band's own channels in each plane.
    step: i64,
}

impl Bands {
    /// The zeros below and above a plane, which the outer bands see in place of a neighbour.
    fn margins(&self) -> [i64; 2] {
        [self.step / 2, self.step - self.step / 2]
    }
}

impl Layer for Bands {
    fn run(&self, x: &Tensor, state: &mut State) -> Tensor {
        let frames = x.size()[0];
        let batch = x.size()[1];
        let padded = x.view([frames, batch, self.planes, -1]).constant_pad_nd(self.margins());
        // [frames, batch, bands, planes, 2 × step]
        let windows = padded.unfold(3, 2 * self.step, self.step).transpose(2, 3);
        self.branch.run(&windows.reshape([frames, batch * self.count, -1]), state).reshape([frames, batch, -1])
    }

    /// A band's window is two neighbouring rows of its plane, once that is padded and laid out in rows of one step.
    fn export(&self, graph: &mut Graph, x: &Value) -> Value {
        let width = self.count * self.step;
        let mut halves = Vec::new();
        for plane in 0..self.planes {
            let [below, above] =
                self.margins().map(|width| (width > 0).then(|| graph.constant(&Tensor::zeros([1, width], FLOAT_CPU))));
            let plane = graph.narrow(x, 1, plane * width, width);
            let padded = graph.join(&below.iter().chain([&plane]).chain(&above).collect::<Vec<_>>());
            let rows = graph.reshape(&padded, self.count + 1);
            halves.extend([0, 1].map(|first| graph.narrow(&rows, 0, first, self.count)));
        }
        let windows = graph.join(&halves.iter().collect::<Vec<_>>());
        let output = self.branch.export(graph, &windows);
        graph.reshape(&output, 1)
    }
}
