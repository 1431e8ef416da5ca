//! Matrix products whose right side is laid out once and used often, as a recurrence's weights are. General libraries
//! lay it out again in each call, which at a few rows costs as much as the product.

use crate::dispatch::vectorised;
pub use crate::tile::Onto;
use crate::tile::{self, Line, PANEL, ROWS, Rows, Target};

/// The rows that [`add_outer`] takes at a time, so that they stay in the cache.
pub const BLOCK_ROWS: usize = 128;

/// A view of values as rows and columns.
#[derive(Clone, Copy)]
pub struct Matrix<'a> {
    values: &'a [f32],
    shape: [usize; 2],
    strides: [usize; 2],
}

impl<'a> Matrix<'a> {
    /// The whole rows of `values`.
    pub fn new(values: &'a [f32], columns: usize) -> Self {
        Self { values, shape: [values.len() / columns, columns], strides: [columns, 1] }
    }

    pub fn transposed(self) -> Self {
        let ([rows, columns], [down, across]) = (self.shape, self.strides);
        Self { values: self.values, shape: [columns, rows], strides: [across, down] }
    }
}

/// A right side, as panels of `PANEL` columns, each with its rows one after the other.
pub struct Packed {
    lines: Vec<Line>,
    shape: [usize; 2],
}

impl Packed {
    pub fn new(matrix: Matrix) -> Self {
        let [rows, columns] = matrix.shape;
        let mut packed = Self { lines: crate::zeros(rows * columns.div_ceil(PANEL)), shape: matrix.shape };
        pack(&mut packed.lines, matrix);
        packed
    }
}

vectorised! {
    fn pack(lines: &mut [Line], matrix: Matrix) {
        let ([rows, columns], [down, across]) = (matrix.shape, matrix.strides);
        for (panel, first) in lines.chunks_exact_mut(rows).zip((0..columns).step_by(PANEL)) {
            let width = PANEL.min(columns - first);
            for (row, Line(line)) in panel.iter_mut().enumerate() {
                let values = &matrix.values[row * down + first * across..];
                match values.first_chunk() {
                    Some(whole) if across == 1 && width == PANEL => *line = *whole,
                    _ => line[..width].iter_mut().enumerate().for_each(|(at, value)| *value = values[at * across]),
                }
            }
        }
    }
}

vectorised! {
    /// `output = onto + left × right`.
    pub fn multiply(output: &mut [f32], onto: Onto, left: Matrix, right: &Packed) {
        let ([rows, depth], [down, across], columns) = (left.shape, left.strides, right.shape[1]);
        assert_eq!([depth, output.len()], [right.shape[0], rows * columns]);
        let tile = tile::forms().last().expect("one form runs anywhere");
        for (output, top) in output.chunks_mut(ROWS * columns).zip((0..rows).step_by(ROWS)) {
            // Past the last row, that row is computed again and dropped.
            let starts = std::array::from_fn(|row| (top + row).min(rows - 1) * down);
            let rows = Rows { values: left.values, starts, stride: across };
            let height = if output.len() == columns { 1 } else { ROWS };
            for (panel, first) in right.lines.chunks_exact(depth).zip((0..columns).step_by(PANEL)) {
                let onto = if let Onto::Bias(bias) = onto { Onto::Bias(&bias[first..]) } else { onto };
                if output.len() == height * columns && first + PANEL <= columns {
                    tile(&mut Target { values: &mut output[first..], stride: columns, height, onto }, &rows, panel);
                    continue;
                }
                // At an edge, the tile is larger than what is left of the output.
                let mut sums = [[0.0; PANEL]; ROWS];
                let values = sums.as_flattened_mut();
                tile(&mut Target { values, stride: PANEL, height, onto: Onto::Zero }, &rows, panel);
                for (row, sums) in output.chunks_exact_mut(columns).zip(&sums) {
                    tile::store(&mut row[first..], sums, onto);
                }
            }
        }
    }
}

/// `output += leftᵀ × right`, for two sides with the same rows: a weight's gradient.
pub fn add_outer(output: &mut [f32], left: Matrix, right: Matrix) {
    let [left_columns, right_columns] = [left.shape[1], right.shape[1]];
    for (left, right) in
        left.values.chunks(BLOCK_ROWS * left_columns).zip(right.values.chunks(BLOCK_ROWS * right_columns))
    {
        let right = Packed::new(Matrix::new(right, right_columns));
        multiply(output, Onto::Output, Matrix::new(left, left_columns).transposed(), &right);
    }
}

vectorised! {
    /// Adds each row of `rows` to `output`: a bias's gradient.
    pub fn add_rows(output: &mut [f32], rows: &[f32]) {
        for row in rows.chunks_exact(output.len()) {
            output.iter_mut().zip(row).for_each(|(sum, value)| *sum += value);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_product_is_the_sum_at_every_edge() {
        for [rows, depth, columns] in [[1, 1, 1], [9, 5, 33], [16, 7, 64], [3, 40, 31]] {
            let values =
                |count: usize, salt: usize| (0..count).map(|n| (n * salt % 7) as f32 - 3.0).collect::<Vec<_>>();
            let (left, right, bias) = (values(rows * depth, 3), values(columns * depth, 5), values(columns, 2));
            let cell = |at: usize| {
                let (row, column) = (at / columns, at % columns);
                bias[column] + (0..depth).map(|k| left[row * depth + k] * right[column * depth + k]).sum::<f32>()
            };
            let (mut output, right) = (vec![9.0; rows * columns], Matrix::new(&right, depth).transposed());
            multiply(&mut output, Onto::Bias(&bias), Matrix::new(&left, depth), &Packed::new(right));
            assert_eq!(output, (0..rows * columns).map(cell).collect::<Vec<_>>());
        }
    }
}
