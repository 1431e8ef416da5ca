//! What reading and writing HDF5 agree on.

use std::ops::Range;

use hdf5::{Dataset, Hyperslab, SliceOrIndex};

pub(super) fn offsets_name(signal: &str) -> String {
    format!("{signal}_offsets")
}

/// Part of an array's first axis, and all of the others.
pub(super) fn slab(array: &Dataset, along: Range<usize>) -> Hyperslab {
    let across = (1..array.ndim()).map(|_| SliceOrIndex::from(..));
    std::iter::once(SliceOrIndex::from(along)).chain(across).collect::<Vec<_>>().into()
}
