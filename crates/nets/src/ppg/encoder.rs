//! The body of the recogniser and of both halves of the synthesiser.

use auricle_stage::settings::Checks;
use auricle_tensors::Scope;
use serde::{Deserialize, Serialize};
use tch::Tensor;

use super::blocks::Blocks;
use super::cbhg::{Cbhg, Prenet};
use crate::layers::Dense;
use crate::padded::Lengths;

/// Which network.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EncoderKind {
    /// Residual, gated convolution blocks.
    Blocks,
    /// A prenet and a CBHG.
    PrenetCbhg,
    /// A dense layer, a prenet and a CBHG.
    DensePrenetCbhg,
    /// A dense layer and a CBHG.
    DenseCbhg,
}

/// A network from a sequence to a sequence of the same length.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct EncoderConfig {
    /// Which network.
    pub kind: EncoderKind,
    /// The channels of its output.
    pub width: u32,
    /// Its blocks, or its highway layers.
    pub layers: u32,
    /// The frames in a block's convolution, or in the widest of the bank, which has one of each size.
    pub kernel: u32,
}

impl EncoderConfig {
    /// States the valid ranges.
    pub fn check(&self, checks: &mut Checks) {
        checks.range("width", self.width, 2..=4096);
        checks.require("width", self.width.is_multiple_of(2), "must be even");
        checks.range("layers", self.layers, 0..=64);
        checks.range("kernel", self.kernel, 1..=63);
    }
}

pub enum Encoder {
    Blocks(Blocks),
    Cbhg(Option<Dense>, Option<Prenet>, Box<Cbhg>),
}

impl Encoder {
    pub fn new(mut scope: Scope, config: &EncoderConfig, inputs: i64) -> Self {
        let width = i64::from(config.width);
        // The dense layer's outputs and the prenet's inputs.
        let (dense, prenet) = match config.kind {
            EncoderKind::Blocks => return Self::Blocks(Blocks::new(scope, config, inputs)),
            EncoderKind::PrenetCbhg => (None, Some(inputs)),
            EncoderKind::DensePrenetCbhg => (Some(width), Some(width)),
            EncoderKind::DenseCbhg => (Some(width / 2), None),
        };
        let dense = dense.map(|outputs| Dense::new(scope.scope("input"), inputs, outputs));
        let prenet = prenet.map(|inputs| Prenet::new(scope.scope("prenet"), inputs, width));
        Self::Cbhg(dense, prenet, Box::new(Cbhg::new(scope, config)))
    }

    /// The output, and what leaves block `tap`, counted from 1, if there is one. Their padding has no meaning.
    pub fn forward(&self, x: &Tensor, lengths: &Lengths, dropout: f64, tap: u32) -> (Tensor, Option<Tensor>) {
        match self {
            Self::Blocks(blocks) => blocks.forward(x, lengths, dropout, tap),
            Self::Cbhg(dense, prenet, cbhg) => {
                let x = dense.iter().fold(x.shallow_clone(), |x, dense| dense.forward(&x));
                (cbhg.forward(&prenet.iter().fold(x, |x, prenet| prenet.forward(&x, dropout)), lengths), None)
            }
        }
    }
}
