//! Rows in Parquet files.

mod read;
mod signal_page;
mod write;

pub(super) use read::open;
pub(super) use write::create;
