//! Examples of several lengths as one tensor.

use tch::Tensor;

use crate::fused::filled;
use crate::memory;

/// `[rows, length]` on the host, with zeros after each row. There is at least one, and none is longer than `length`.
pub fn padded_rows<'a>(rows: impl ExactSizeIterator<Item = &'a [f32]>, length: usize) -> Tensor {
    // A GPU's batch is far larger than any cache, so each value is written only once.
    filled(&[rows.len() as i64, length as i64], |values| {
        memory::prefer_huge_pages(values);
        for (padded, row) in values.chunks_exact_mut(length).zip(rows) {
            let (own, padding) = padded.split_at_mut(row.len());
            own.copy_from_slice(row);
            padding.fill(0.0);
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_rows_end_in_zeros() {
        let padded = padded_rows([&[1.0, 2.0][..], &[], &[3.0]].into_iter(), 2);
        assert_eq!(Vec::<Vec<f32>>::try_from(padded).unwrap(), [[1.0, 2.0], [0.0, 0.0], [3.0, 0.0]]);
    }
}
