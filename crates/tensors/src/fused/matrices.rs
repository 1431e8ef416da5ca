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
    applied(&Prepared::backwards(values(&right), columns), &left, columns)
}

/// What `layer` makes of a contiguous `x`, with `outputs` values for each row. Threads share the rows.
pub(super) fn applied(layer: &Prepared, x: &Tensor, outputs: usize) -> Tensor {
    let (inputs, mut y) = (width(x), with_width(x, outputs as i64));
    let rows = threads::share(x.numel() / inputs, inputs * outputs);
    let jobs = values_mut(&mut y).chunks_mut(rows * outputs).zip(values(x).chunks(rows * inputs));
    threads::for_each(jobs, |(y, x)| layer.apply(y, x));
    y
}

/// `xᵀ × x`.
pub fn gram(x: &Tensor) -> Tensor {
    let mut output = Tensor::zeros([width(x) as i64; 2], FLOATS);
    linear::add_gram(values_mut(&mut output), values(&kept(x)), width(x));
    output
}
