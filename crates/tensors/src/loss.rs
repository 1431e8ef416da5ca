//! A loss is a sum and a count, so that padding, split batches and ranks share one weighting.

use tch::{Kind, Tensor};

/// A mean that has not been divided yet. Both parts are scalars on the device.
pub struct Loss {
    /// The weighted sum.
    pub sum: Tensor,
    /// The sum of the weights.
    pub count: Tensor,
}

impl Loss {
    /// From one value and one weight, such as a length, for each item.
    pub fn weighted(values: &Tensor, weights: &Tensor) -> Self {
        let weights = weights.to_kind(Kind::Float);
        Self { sum: (values.to_kind(Kind::Float) * &weights).sum(Kind::Float), count: weights.sum(Kind::Float) }
    }

    /// From items of equal weight.
    pub fn uniform(values: &Tensor) -> Self {
        Self::weighted(values, &values.ones_like())
    }
}
