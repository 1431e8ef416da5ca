//! The layers of all families, a file a kind.
//!
//! The kinds of [`LayerConfig`] are causal: an output frame depends on no later input. So padding on the right changes
//! nothing, and a [`Stack`] of them exports to ONNX and runs as a stream. [`BatchNorm`] and [`CentredConv`] see later
//! frames, and serve only networks that are written in Rust.

pub mod arrangements;
mod batch_norm;
mod centred_conv;
mod stack;
#[cfg(test)]
mod tests;

use anyhow::Result;
use auricle_tensors::Scope;
use serde::{Deserialize, Serialize};
use tch::Tensor;

pub use self::batch_norm::BatchNorm;
pub use self::centred_conv::CentredConv;
pub use self::dense::Dense;
pub use self::leaky_relu::LeakyRelu;
pub use self::norm::Norm;
pub use self::stack::{Stack, State, check};
use crate::onnx::{Graph, Value};

/// Declares each kind's file, whose `Config` becomes a variant of [`LayerConfig`].
macro_rules! kinds {
    ($($variant:ident: $file:ident,)*) => {
        $(mod $file;)*

        /// One layer, as `model.json` and recipes state it: its file's name as `kind`, and that file's keys.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(tag = "kind", rename_all = "snake_case")]
        pub enum LayerConfig {
            $($variant($file::Config),)*
        }

        impl LayerConfig {
            fn kind(&self) -> &dyn Kind {
                match self {
                    $(Self::$variant(config) => config,)*
                }
            }
        }
    };
}

kinds! {
    AcrossBands: across_bands,
    BandBias: band_bias,
    Bands: bands,
    Contrast: contrast,
    Conv: conv,
    Dense: dense,
    Direct: direct,
    LeakyRelu: leaky_relu,
    Lstm: lstm,
    Norm: norm,
    Relu: relu,
    Residual: residual,
}

/// One frame of a layer's input.
#[derive(Clone, Copy)]
struct Frame {
    /// One, except within a `bands` layer.
    bands: i64,
    /// Of each band.
    channels: i64,
}

/// The description of a layer.
trait Kind {
    /// The channels of its output, or why it can't take this input.
    fn output_channels(&self, input: Frame) -> Result<i64>;

    /// Makes the layer and its weights, for an input that it can take.
    fn build(&self, scope: Scope, input: Frame) -> Box<dyn Layer>;
}

/// A layer with its weights.
pub(crate) trait Layer: Send + Sync {
    /// Maps `[time, batch × bands, channels]`, so a layer that knows nothing of bands shares its weights among them.
    /// `state` is what this layer left after the frames before.
    fn run(&self, x: &Tensor, state: &mut State) -> Tensor;

    /// The same as ONNX operators on one frame, which is `[bands, channels]`.
    fn export(&self, graph: &mut Graph, x: &Value) -> Value;
}
