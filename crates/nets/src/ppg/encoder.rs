//! The body of the recogniser and of both halves of the synthesiser.

use auricle_tensors::Scope;
use tch::Tensor;

use super::blocks::Blocks;
use super::cbhg::{Cbhg, Prenet};
use super::encoder_config::{EncoderConfig, EncoderKind};
use crate::layers::Dense;
use crate::padded::Lengths;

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
