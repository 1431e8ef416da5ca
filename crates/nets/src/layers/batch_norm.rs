//! Batch normalisation of `[rows, channels]`, after a dense layer that has no bias of its own.

use auricle_tensors::{Init, Scope, Shared};
use tch::Tensor;

use super::Dense;

/// PyTorch's defaults.
const MOMENTUM: f64 = 0.1;
const EPSILON: f64 = 1e-5;

/// The layer, with PyTorch's names for its tensors.
pub struct BatchNorm {
    weight: Shared,
    bias: Shared,
    mean: Shared,
    variance: Shared,
}

impl BatchNorm {
    /// It starts by changing nothing.
    pub fn new(mut scope: Scope, channels: i64) -> Self {
        Self {
            weight: scope.parameter("weight", &[channels], Init::Constant(1.0)),
            bias: scope.parameter("bias", &[channels], Init::Constant(0.0)),
            mean: scope.buffer("running_mean", &[channels], Init::Constant(0.0)),
            variance: scope.buffer("running_var", &[channels], Init::Constant(1.0)),
        }
    }

    /// In training it takes the batch's statistics, and moves its own.
    pub fn forward(&self, x: &Tensor, training: bool) -> Tensor {
        let Self { weight, bias, mean, variance } = self;
        x.batch_norm(Some(weight), Some(bias), Some(mean), Some(variance), training, MOMENTUM, EPSILON, true)
    }

    /// Makes the dense layer before it do its work, for a network that is never trained again.
    pub fn fold_into(self, dense: &mut Dense) {
        let scale = &*self.weight / (&*self.variance + EPSILON).sqrt();
        dense.weight = (&*dense.weight * scale.unsqueeze(1)).into();
        dense.bias = Some((&*self.bias - &*self.mean * &scale).into());
    }
}
