//! One interface to a file of rows, whatever its container. Shards and patch files each say what their columns are.

#[cfg(feature = "hdf5")]
mod hdf5;
mod parquet;
mod row;
mod tfrecord;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

pub use row::Address;
pub(crate) use row::{Column, Kind, NUM_SAMPLES, Row, Rows, Schema};
use row::{Sink, Source};

/// What a build without HDF5 says when it meets that container.
pub const NO_HDF5: &str = "this program was built without HDF5. Use Parquet or TFRecord, or install cmake and build \
                           it with `--features auricle-corpus/hdf5`.";

/// A container.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// Apache Parquet.
    #[default]
    Parquet,
    /// TFRecord, with one `tf.train.Example` a row.
    Tfrecord,
    /// HDF5.
    Hdf5,
}

impl Format {
    /// Whether this build can read and write the container.
    pub fn is_available(self) -> bool {
        self != Self::Hdf5 || cfg!(feature = "hdf5")
    }

    /// The extension of the files that Auricle writes.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Parquet => "parquet",
            Self::Tfrecord => "tfrecords",
            Self::Hdf5 => "hdf5",
        }
    }

    /// The container that a file's extension names.
    pub(crate) fn of(path: &Path) -> Result<Self> {
        match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
            "parquet" => Ok(Self::Parquet),
            "tfrecords" | "tfrecord" => Ok(Self::Tfrecord),
            "hdf5" | "h5" => Ok(Self::Hdf5),
            _ => anyhow::bail!("its extension is none of .parquet, .tfrecords and .hdf5"),
        }
    }
}

/// Writes a file in place. To make it appear whole, write under a temporary name and rename.
pub(crate) struct Writer {
    path: PathBuf,
    sink: Box<dyn Sink>,
}

impl Writer {
    pub(crate) fn create(path: &Path, format: Format, schema: Schema) -> Result<Self> {
        let sink = match format {
            Format::Parquet => parquet::create(path, schema),
            Format::Tfrecord => tfrecord::create(path, schema),
            #[cfg(feature = "hdf5")]
            Format::Hdf5 => hdf5::create(path, schema),
            #[cfg(not(feature = "hdf5"))]
            Format::Hdf5 => Err(anyhow::anyhow!(NO_HDF5)),
        };
        Ok(Self { path: path.into(), sink: sink.with_context(|| cannot_write(path))? })
    }

    pub(crate) fn write(&mut self, row: Row) -> Result<Address> {
        self.sink.write(row).with_context(|| cannot_write(&self.path))
    }

    pub(crate) fn close(self) -> Result<()> {
        self.sink.close().with_context(|| cannot_write(&self.path))
    }
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

/// Reads a file's rows. It holds no file open, so any number of them can be kept. Its errors say where in the file the
/// fault is, and the caller adds the file's name.
pub(crate) struct Reader(Box<dyn Source>);

impl Reader {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let source = guarded(|| match Format::of(path)? {
            Format::Parquet => parquet::open(path),
            Format::Tfrecord => Ok(tfrecord::open(path)),
            #[cfg(feature = "hdf5")]
            Format::Hdf5 => hdf5::open(path),
            #[cfg(not(feature = "hdf5"))]
            Format::Hdf5 => anyhow::bail!(NO_HDF5),
        });
        source.map(Self)
    }

    /// Neighbouring rows from `first` on: `wanted` of them, unless the way they are stored makes another number cheaper.
    /// There are none only at the file's end.
    pub(crate) fn read(&self, first: Address, wanted: usize, columns: &[Column]) -> Result<Rows> {
        guarded(|| self.0.read(first, wanted, columns))
    }

    /// The rows whose addresses have this group.
    pub(crate) fn read_group(&self, group: u64, columns: &[Column]) -> Result<Vec<Row>> {
        let rows = self.read(Address { group, row: 0 }, self.0.rows_in(group), columns)?.rows;
        anyhow::ensure!(!rows.is_empty(), "it is cut off, and lacks rows");
        Ok(rows)
    }

    /// The offset at which a group's signals end, if they lie there one after the other as plain floats.
    pub(crate) fn end_of_signals(&self, group: u64, column: &Column) -> Option<u64> {
        self.0.end_of_signals(group, column)
    }

    /// Where a row's value is, in words for an error message.
    pub(crate) fn locate(&self, at: Address, column: &Column) -> String {
        self.0.locate(at, column)
    }

    pub(crate) fn held_bytes(&self) -> usize {
        self.0.held_bytes()
    }
}

/// The parquet crate panics on some damaged files.
fn guarded<T>(read: impl FnOnce() -> Result<T>) -> Result<T> {
    auricle_stage::catch_panic(read).context("it is damaged")?
}
