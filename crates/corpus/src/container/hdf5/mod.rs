//! Rows as an HDF5 array for each column. A signal's array holds all rows end to end, and `<name>_offsets` says where each
//! row starts. An empty text, an empty signal and NaN stand for nulls.

mod layout;
mod read;
mod write;

pub(super) use read::open;
pub(super) use write::create;
