//! Shards as Parquet files.

mod read;
mod write;

pub(super) use read::open;
pub(super) use write::Writer;
