//! Patch files, whatever their container and whoever wrote them. `docs/detector.md` describes them.

#[cfg(feature = "hdf5")]
mod hdf5;
mod parquet;
mod tfrecord;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use auricle_signal::patch::{Patch, PatchConfig};
use serde::{Deserialize, Serialize};

use crate::shard::{Format, cannot_write, guarded};

/// The version of the patch files that this program writes.
const VERSION: u32 = 1;

/// The key of the [`PatchHeader`] in a file's metadata.
const HEADER_KEY: &str = "auricle_patches";

/// The patches that are read at once. Smaller blocks shuffle better, and larger ones seek less.
const BLOCK_PATCHES: usize = 16;

/// What Auricle's own patch files say about themselves. Other programs' have none.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PatchHeader {
    format_version: u32,
    /// How the patches were made from audio.
    pub front_end: PatchConfig,
    /// Whether this program made any of the labels.
    pub model_labelled: bool,
}

impl PatchHeader {
    /// The header of a file in the current version.
    pub fn new(front_end: PatchConfig, model_labelled: bool) -> Self {
        Self { format_version: VERSION, front_end, model_labelled }
    }

    fn parse(json: Option<&[u8]>, path: &Path) -> Result<Option<Self>> {
        json.map(|json| crate::index::parse_versioned(&String::from_utf8_lossy(json), path, VERSION)).transpose()
    }
}

trait Sink: Send {
    fn write(&mut self, patch: &Patch) -> Result<()>;
    fn close(self: Box<Self>) -> Result<()>;
}

/// Writes a patch file in place. To make it appear whole, write under a temporary name and rename.
pub struct PatchWriter {
    path: PathBuf,
    sink: Box<dyn Sink>,
}

impl PatchWriter {
    /// Creates the file.
    pub fn create(path: &Path, format: Format, header: &PatchHeader) -> Result<Self> {
        let header = serde_json::to_string(header)?;
        let sink = match format {
            Format::Parquet => parquet::create(path, header),
            Format::Tfrecord => tfrecord::create(path, header),
            #[cfg(feature = "hdf5")]
            Format::Hdf5 => hdf5::create(path, &header),
            #[cfg(not(feature = "hdf5"))]
            Format::Hdf5 => anyhow::bail!(crate::shard::NO_HDF5),
        };
        Ok(Self { path: path.into(), sink: sink.with_context(|| cannot_write(path))? })
    }

    /// Adds a row.
    pub fn write(&mut self, patch: &Patch) -> Result<()> {
        check_values(&patch.spectrogram).and_then(|()| self.sink.write(patch)).with_context(|| cannot_write(&self.path))
    }

    /// Completes the file.
    pub fn close(self) -> Result<()> {
        self.sink.close().with_context(|| cannot_write(&self.path))
    }
}

/// Neighbouring patches of a file; never none.
pub(super) struct Block {
    pub patches: Vec<Patch>,
    pub header: Option<PatchHeader>,
    /// The place of the block after this one.
    pub next: u64,
}

pub(super) fn format_of(path: &Path) -> Option<Format> {
    match path.extension()?.to_str()?.to_lowercase().as_str() {
        "tfrecords" | "tfrecord" => Some(Format::Tfrecord),
        "hdf5" | "h5" => Some(Format::Hdf5),
        "parquet" => Some(Format::Parquet),
        _ => None,
    }
}

/// The block at `place`, which is a byte offset or a row's number, and zero for the first. `None` at the file's end.
pub(super) fn read(path: &Path, place: u64) -> Result<Option<Block>> {
    let read = || match format_of(path).context("its extension is none of .tfrecords, .hdf5 and .parquet")? {
        Format::Parquet => parquet::read(path, place),
        Format::Tfrecord => tfrecord::read(path, place),
        #[cfg(feature = "hdf5")]
        Format::Hdf5 => hdf5::read(path, place as usize),
        #[cfg(not(feature = "hdf5"))]
        Format::Hdf5 => anyhow::bail!(crate::shard::NO_HDF5),
    };
    guarded(read).with_context(|| format!("cannot read patches from {}", path.display()))
}

/// A patch from what a file holds.
fn checked(spectrogram: Vec<f32>, label: f64) -> Result<Patch> {
    check_values(&spectrogram)?;
    ensure!(label == 0.0 || label == 1.0, "its label is {label}, and must be 0 or 1");
    Ok(Patch { spectrogram, is_speech: label == 1.0 })
}

fn check_values(spectrogram: &[f32]) -> Result<()> {
    check_size(size_of_val(spectrogram))?;
    // Without an early exit, the loop vectorises.
    ensure!(
        spectrogram.iter().fold(true, |all, x| all & x.is_finite()),
        "its spectrogram has a value that is not finite"
    );
    Ok(())
}

fn check_size(bytes: usize) -> Result<()> {
    let (expected, shape) = (Patch::VALUES * size_of::<f32>(), Patch::SHAPE);
    ensure!(
        bytes == expected,
        "its spectrogram has the wrong shape: {bytes} bytes, where f32 of {shape:?} take {expected}"
    );
    Ok(())
}

/// Little-endian `f32` values.
fn decoded(bytes: &[u8]) -> Result<Vec<f32>> {
    check_size(bytes.len())?;
    Ok(crate::floats::from_bytes(bytes).collect())
}
