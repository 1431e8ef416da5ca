//! Products of matrices through which no gradient passes. Neither has to transpose an operand.

use auricle_kernels::linear::{self, Prepared};
use tch::Tensor;

use super::{FLOATS, kept, values, values_mut, width, with_width};
use crate::threads;

/// `left × right`.
pub fn product(left: &Tensor, right: &Tensor) -> Tensor {
    let [left, right] = [left, right].map(kept);
    let [depth, columns] = [width(&left), width(&right)];
    assert_eq!(right.numel(), depth * columns, "the left side's width is not the right side's height");
    let rows = threads::share(left.numel() / depth, right.numel());
    let (right, mut output) = (Prepared::backwards(values(&right), columns), with_width(&left, columns as i64));
    let jobs = values_mut(&mut output).chunks_mut(rows * columns).zip(values(&left).chunks(rows * depth));
    threads::for_each(jobs, |(output, left)| right.apply(output, left));
    output
}

/// `xᵀ × x`.
pub fn gram(x: &Tensor) -> Tensor {
    let mut output = Tensor::zeros([width(x) as i64; 2], FLOATS);
    linear::add_gram(values_mut(&mut output), values(&kept(x)), width(x));
    output
}
