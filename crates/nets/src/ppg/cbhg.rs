//! Tacotron's prenet and CBHG: a convolution bank, highway layers and a bidirectional GRU.

use auricle_tensors::{Backend, Init, Scope, Shared, dropout};

use tch::Tensor;

use super::EncoderConfig;
use crate::layers::{CentredConv, Dense, Norm};
use crate::padded::Lengths;

/// Dense layers to the width and to half of it, each with a rectifier and dropout.
pub struct Prenet([Dense; 2]);

impl Prenet {
    pub fn new(mut scope: Scope, inputs: i64, width: i64) -> Self {
        Self([Dense::new(scope.scope(0), inputs, width), Dense::new(scope.scope(1), width, width / 2)])
    }

    pub fn forward(&self, x: &Tensor, dropout: f64) -> Tensor {
        self.0.iter().fold(x.shallow_clone(), |x, dense| dropout::dropout(&dense.forward(&x).relu(), dropout))
    }
}

/// From half the width to the whole.
pub struct Cbhg {
    bank: Vec<CentredConv>,
    bank_norm: Norm,
    projections: [(CentredConv, Norm); 2],
    /// Each layer's transform and its gate.
    highways: Vec<[Dense; 2]>,
    /// Forwards and backwards.
    grus: [[Shared; 4]; 2],
    backend: Backend,
}

impl Cbhg {
    pub fn new(mut scope: Scope, config: &EncoderConfig) -> Self {
        let (half, banks) = (i64::from(config.width / 2), i64::from(config.kernel));
        let bank =
            (1..=banks).map(|size| CentredConv::in_time(scope.scope("bank").scope(size), [half, half], size)).collect();
        let projections = [(0, banks * half), (1, half)].map(|(index, inputs)| {
            let mut scope = scope.scope(format!("projection.{index}"));
            (CentredConv::in_time(scope.scope("conv"), [inputs, half], 3), Norm::new(scope.scope("norm"), half))
        });
        let highways = (0..config.layers).map(|index| {
            ["transform", "gate"].map(|name| Dense::new(scope.scope(format!("highway.{index}.{name}")), half, half))
        });
        let highways = highways.collect();
        let grus = ["forward", "backward"].map(|direction| {
            let (mut scope, matrix, vector) = (scope.scope(direction), [3 * half, half], [3 * half]);
            let shapes: [(_, &[i64]); 4] =
                [("weight_ih", &matrix), ("weight_hh", &matrix), ("bias_ih", &vector), ("bias_hh", &vector)];
            shapes.map(|(name, shape)| scope.parameter(name, shape, Init::by_fan_in(half)))
        });
        let bank_norm = Norm::new(scope.scope("bank_norm"), banks * half);
        Self { bank, bank_norm, projections, highways, grus, backend: scope.backend() }
    }

    pub fn forward(&self, x: &Tensor, lengths: &Lengths) -> Tensor {
        let bank: Vec<_> = self.bank.iter().map(|conv| conv.sequence(x, lengths)).collect();
        let bank = lengths.clear(&self.bank_norm.by_utterance(&Tensor::cat(&bank, -1), lengths).relu());
        // Pooling over two frames. After the rectifier, the zero that follows the last frame never wins.
        let pooled = bank.maximum(&bank.constant_pad_nd([0, 0, -1, 1]));
        let project = |index: usize, x: &Tensor| {
            let (conv, norm) = &self.projections[index];
            norm.by_utterance(&conv.sequence(x, lengths), lengths)
        };
        let x = self.highways.iter().fold(x + project(1, &project(0, &pooled).relu()), |x, [transform, gate]| {
            // The gates start mostly shut, so that a deep stack first passes its input on.
            &x + (gate.forward(&x) - 1.0).sigmoid() * (transform.forward(&x).relu() - &x)
        });
        let gru = |x: &Tensor, parameters: &[Shared; 4]| self.backend.gru(x, parameters.each_ref().map(|each| &**each));
        Tensor::cat(&[gru(&x, &self.grus[0]), lengths.reverse(&gru(&lengths.reverse(&x), &self.grus[1]))], -1)
    }
}
