//! Gated convolution blocks: the Conformer's convolution module alone. Nearly all their work is in matrix products,
//! and a frame depends only on its neighbourhood, which keeps CTC's labels where the sounds are.

use auricle_tensors::{Scope, dropout};

use tch::Tensor;

use super::EncoderConfig;
use crate::layers::{CentredConv, Dense, Norm};
use crate::padded::Lengths;

struct Block {
    before: Norm,
    widen: Dense,
    depthwise: CentredConv,
    after: Norm,
    output: Dense,
}

pub struct Blocks {
    input: Dense,
    blocks: Vec<Block>,
    norm: Norm,
}

impl Blocks {
    pub fn new(mut scope: Scope, config: &EncoderConfig, inputs: i64) -> Self {
        let width = i64::from(config.width);
        let blocks = (0..config.layers).map(|index| {
            let mut scope = scope.scope(index);
            Block {
                before: Norm::new(scope.scope("before"), width),
                widen: Dense::new(scope.scope("widen"), width, 2 * width),
                depthwise: CentredConv::depthwise(scope.scope("depthwise"), width, config.kernel.into()),
                after: Norm::new(scope.scope("after"), width),
                output: Dense::new(scope.scope("output"), width, width),
            }
        });
        Self {
            blocks: blocks.collect(),
            input: Dense::new(scope.scope("input"), inputs, width),
            norm: Norm::new(scope.scope("norm"), width),
        }
    }

    /// The output, and what leaves block `tap`, counted from 1.
    pub fn forward(&self, x: &Tensor, lengths: &Lengths, dropout: f64, tap: u32) -> (Tensor, Option<Tensor>) {
        let (mut x, mut tapped) = (self.input.forward(x), None);
        for (block, number) in self.blocks.iter().zip(1..) {
            let gated = block.widen.forward(&block.before.by_frame(&x)).glu(-1);
            let mixed = block.after.by_frame(&block.depthwise.sequence(&gated, lengths)).silu();
            x = &x + block.output.forward(&dropout::dropout(&mixed, dropout));
            tapped = tapped.or_else(|| (number == tap).then(|| x.shallow_clone()));
        }
        (self.norm.by_frame(&x), tapped)
    }
}
