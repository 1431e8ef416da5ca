//! Floats as the little-endian bytes that every container stores.

use std::borrow::Cow;

use arrow::datatypes::ToByteSlice;

pub(crate) fn to_bytes(values: &[f32]) -> Cow<'_, [u8]> {
    if cfg!(target_endian = "little") {
        Cow::Borrowed(values.to_byte_slice())
    } else {
        Cow::Owned(values.iter().flat_map(|value| value.to_le_bytes()).collect())
    }
}

/// Ignores bytes after the last whole float.
pub(crate) fn from_bytes(bytes: &[u8]) -> impl ExactSizeIterator<Item = f32> {
    bytes.as_chunks().0.iter().map(|word| f32::from_le_bytes(*word))
}
