//! An encoder's description.

use auricle_stage::settings::Checks;
use serde::{Deserialize, Serialize};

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
