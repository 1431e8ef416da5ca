//! The one interface to a shard, whatever its container. `docs/formats.md` describes the files.

#[cfg(feature = "hdf5")]
mod hdf5;
mod parquet;
mod texts;
mod tfrecord;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use crate::{FeatureSpec, Features, Utterance};

/// The version of the shards that this program writes.
const VERSION: u32 = 1;

/// The key of the [`Header`] in a file's metadata.
const HEADER_KEY: &str = "auricle";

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

    /// The extension of the container's files.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Parquet => "parquet",
            Self::Tfrecord => "tfrecords",
            Self::Hdf5 => "hdf5",
        }
    }
}

/// What a shard says about itself, so that it can be read alone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    format_version: u32,
    /// Of every signal in the shard.
    pub sample_rate: u32,
    /// The settings of each feature column.
    pub features: Vec<FeatureSpec>,
}

impl Header {
    /// The header of a shard in the current version.
    pub fn new(sample_rate: u32, features: Vec<FeatureSpec>) -> Self {
        Self { format_version: VERSION, sample_rate, features }
    }

    fn parse(json: &str, path: &Path) -> Result<Self> {
        crate::index::parse_versioned(json, path, VERSION)
    }
}

/// Where a row lies in its shard.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Address {
    /// What is read at once: a Parquet row group's number, a TFRecord's byte offset, or an HDF5 row's number.
    pub group: u64,
    /// The row's place in its group.
    pub row: u32,
}

trait Sink: Send {
    fn write(&mut self, utterance: Utterance, features: Vec<Features>) -> Result<Address>;
    fn close(self: Box<Self>) -> Result<()>;
}

trait Source: Send + Sync {
    /// The rows of a group, each with the checksum that was stored for it.
    fn read_group(&self, group: u64) -> Result<Vec<(Utterance, u32)>>;
    /// The ids and transcripts of a group's rows. A container with columns can leave the audio unread.
    fn read_transcripts(&self, group: u64) -> Result<Vec<(String, Option<String>)>> {
        Ok(self.read_group(group)?.into_iter().map(|(row, _)| (row.id, row.text)).collect())
    }
    fn read_features(&self, address: Address, spec: &FeatureSpec) -> Result<Vec<f32>>;
    /// Where a group is, in words for an error message.
    fn locate(&self, group: u64) -> String;
    /// Roughly the memory that the open file takes.
    fn held_bytes(&self) -> usize;
}

/// Writes a shard in place. To make it appear whole, write under a temporary name and rename.
pub struct ShardWriter {
    path: PathBuf,
    header: Header,
    sink: Box<dyn Sink>,
}

impl ShardWriter {
    /// Creates the file.
    pub fn create(path: &Path, format: Format, header: &Header) -> Result<Self> {
        let sink = || -> Result<Box<dyn Sink>> {
            Ok(match format {
                Format::Parquet => Box::new(parquet::Writer::create(path, header)?),
                Format::Tfrecord => Box::new(tfrecord::Writer::create(path, header)?),
                #[cfg(feature = "hdf5")]
                Format::Hdf5 => Box::new(hdf5::Writer::create(path, header)?),
                #[cfg(not(feature = "hdf5"))]
                Format::Hdf5 => bail!(NO_HDF5),
            })
        };
        Ok(Self { path: path.into(), header: header.clone(), sink: sink().with_context(|| cannot_write(path))? })
    }

    /// Adds a row, with a matrix for each of the header's feature columns.
    pub fn write(&mut self, utterance: Utterance, features: Vec<Features>) -> Result<Address> {
        let id = &utterance.id;
        ensure!(!utterance.samples.is_empty(), "{id} has no samples");
        ensure!(
            utterance.noisy.as_ref().is_none_or(|noisy| noisy.len() == utterance.samples.len()),
            "the two sides of {id} differ in length"
        );
        let shapes = self.header.features.iter().map(|spec| (spec.frames(utterance.samples.len()), spec.width()));
        ensure!(
            features.iter().map(|matrix| (matrix.frames(), matrix.width)).eq(shapes),
            "the features of {id} do not match the shard's columns"
        );
        self.sink.write(utterance, features).with_context(|| cannot_write(&self.path))
    }

    /// Completes the file.
    pub fn close(self) -> Result<()> {
        self.sink.close().with_context(|| cannot_write(&self.path))
    }
}

/// The parquet crate panics on some damaged files.
pub(crate) fn guarded<T>(read: impl FnOnce() -> Result<T>) -> Result<T> {
    auricle_stage::catch_panic(read).context("it is damaged")?
}

fn cut_off_or_damaged(file_bytes: u64) -> String {
    format!("it is cut off at offset {file_bytes}, or damaged")
}

pub(crate) fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

/// Reads a shard by group. It holds no file open, so any number of them can be kept.
pub struct ShardReader {
    path: PathBuf,
    header: Header,
    source: Box<dyn Source>,
}

impl ShardReader {
    /// Opens a shard, in the container that its extension names.
    pub fn open(path: &Path) -> Result<Self> {
        let open = || -> Result<(Box<dyn Source>, Header)> {
            let is = |format: Format| path.extension().is_some_and(|extension| extension == format.extension());
            let (source, header): (Box<dyn Source>, String) = if is(Format::Parquet) {
                parquet::open(path)?
            } else if is(Format::Tfrecord) {
                tfrecord::open(path)?
            } else if is(Format::Hdf5) {
                #[cfg(not(feature = "hdf5"))]
                bail!(NO_HDF5);
                #[cfg(feature = "hdf5")]
                hdf5::open(path)?
            } else {
                bail!("its extension is not that of a shard")
            };
            Ok((source, Header::parse(&header, path)?))
        };
        let (source, header) = guarded(open).with_context(|| format!("cannot read the shard {}", path.display()))?;
        Ok(Self { path: path.into(), header, source })
    }

    /// The shard's settings.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The rows of a group, checked against their checksums. No feature column is decoded.
    pub fn read_group(&self, group: u64) -> Result<Vec<Utterance>> {
        let verify = |(utterance, checksum): (Utterance, u32)| {
            ensure!(utterance.checksum() == checksum, "the audio of {} fails its checksum", utterance.id);
            Ok(utterance)
        };
        let rows = guarded(|| self.source.read_group(group)).and_then(|rows| rows.into_iter().map(verify).collect());
        rows.with_context(|| self.damaged(group))
    }

    /// The ids and transcripts of a group's rows.
    pub(crate) fn read_transcripts(&self, group: u64) -> Result<Vec<(String, Option<String>)>> {
        guarded(|| self.source.read_transcripts(group)).with_context(|| self.damaged(group))
    }

    /// A row's stored features, or `None` where the shard has no column with these settings.
    pub fn read_features(&self, address: Address, spec: &FeatureSpec) -> Result<Option<Features>> {
        if !self.header.features.contains(spec) {
            return Ok(None);
        }
        let values =
            guarded(|| self.source.read_features(address, spec)).with_context(|| self.damaged(address.group))?;
        Ok(Some(Features { width: spec.width(), values }))
    }

    pub(crate) fn held_bytes(&self) -> usize {
        self.source.held_bytes()
    }

    fn damaged(&self, group: u64) -> String {
        format!("cannot read the shard {} at {}", self.path.display(), self.source.locate(group))
    }
}
