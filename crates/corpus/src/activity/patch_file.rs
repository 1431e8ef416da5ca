//! Patch files, in any container and whoever wrote them. `docs/detector.md` describes them.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use auricle_signal::patch::{Patch, PatchConfig};
use serde::{Deserialize, Serialize};

use crate::container::{Address, Column, Format, Kind, Reader, Row, Schema, Writer};
use crate::floats;

/// The version of the patch files that this program writes.
const VERSION: u32 = 1;

/// The patches that are read at once. Smaller blocks shuffle better, and larger ones seek less.
const BLOCK_PATCHES: usize = 16;

const HEADER: Column = Column::nullable("auricle_patches", Kind::Header);
const CRC32C: Column = Column::required("crc32c", Kind::Checksum);

/// A container's columns, under the names that the reference system gives them.
#[derive(Clone, Copy)]
struct Columns {
    spectrogram: Column,
    label: Column,
    /// Only in Parquet: the other containers have checksums of their own.
    checksum: Option<Column>,
}

impl Columns {
    fn of(format: Format) -> Self {
        let (spectrogram, label) =
            if format == Format::Hdf5 { ("data", "data_labels") } else { ("spectrogram", "label") };
        Self {
            spectrogram: Column::required(spectrogram, Kind::Array(&Patch::SHAPE)),
            label: Column::required(label, Kind::Integer),
            checksum: (format == Format::Parquet).then_some(CRC32C),
        }
    }

    fn patch_of(&self, row: &mut Row) -> Result<Patch> {
        let missing = |column: Column| format!("it has no `{}`", column.name);
        let spectrogram = row.floats.remove(self.spectrogram.name).with_context(|| missing(self.spectrogram))?;
        let label = *row.numbers.get(self.label.name).with_context(|| missing(self.label))?;
        let stored = row.numbers.get(CRC32C.name);
        ensure!(stored.is_none_or(|&stored| stored == checksum(label, &spectrogram)), "a row has a bad checksum");
        check_values(&spectrogram)?;
        ensure!(label == 0.0 || label == 1.0, "its label is {label}, and must be 0 or 1");
        Ok(Patch { spectrogram, is_speech: label == 1.0 })
    }
}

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
}

/// Writes a patch file in place. To make it appear whole, write under a temporary name and rename.
pub struct PatchWriter {
    file: Writer,
    columns: Columns,
}

impl PatchWriter {
    /// Creates the file.
    pub fn create(path: &Path, format: Format, header: &PatchHeader) -> Result<Self> {
        let columns = Columns::of(format);
        let schema = Schema {
            header_key: HEADER.name,
            header: serde_json::to_string(header)?,
            columns: [columns.label, columns.spectrogram].into_iter().chain(columns.checksum).collect(),
            fill_a_group: |rows| rows.len() == BLOCK_PATCHES,
        };
        Ok(Self { file: Writer::create(path, format, schema)?, columns })
    }

    /// Adds a row.
    pub fn write(&mut self, patch: Patch) -> Result<()> {
        check_values(&patch.spectrogram).context("cannot write a patch")?;
        let label = f64::from(patch.is_speech);
        let mut row = Row::default();
        row.numbers.insert(self.columns.label.name, label);
        row.numbers.extend(self.columns.checksum.map(|column| (column.name, checksum(label, &patch.spectrogram))));
        row.floats.insert(self.columns.spectrogram.name, patch.spectrogram);
        self.file.write(row).map(drop)
    }

    /// Completes the file.
    pub fn close(self) -> Result<()> {
        self.file.close()
    }
}

/// Neighbouring patches of a file; never none.
pub(super) struct Block {
    pub patches: Vec<Patch>,
    pub header: Option<PatchHeader>,
    /// Where the block after this one starts.
    pub next: Address,
}

/// The block that starts at `first`, or `None` at the file's end.
pub(super) fn read(path: &Path, first: Address) -> Result<Option<Block>> {
    let read = || -> Result<Option<Block>> {
        let file = Reader::open(path)?;
        let columns = Columns::of(Format::of(path)?);
        let wanted: Vec<_> = [columns.spectrogram, columns.label, HEADER].into_iter().chain(columns.checksum).collect();
        let mut read = file.read(first, BLOCK_PATCHES, &wanted)?;
        let Some(first) = read.rows.first() else { return Ok(None) };
        // TFRecord files may have been joined end to end, and a header speaks only for its own record.
        let header = first.texts.get(HEADER.name);
        let header = header.filter(|&header| read.rows.iter().all(|row| row.texts.get(HEADER.name) == Some(header)));
        let header = header.map(|json| crate::index::parse_versioned(json, path, VERSION)).transpose()?;
        let patch =
            |row: &mut Row| columns.patch_of(row).with_context(|| file.locate(row.address, &columns.spectrogram));
        Ok(Some(Block { patches: read.rows.iter_mut().map(patch).collect::<Result<_>>()?, header, next: read.next }))
    };
    read().with_context(|| format!("cannot read patches from {}", path.display()))
}

fn checksum(label: f64, spectrogram: &[f32]) -> f64 {
    crc32c::crc32c_append(crc32c::crc32c(&(label as i64).to_le_bytes()), &floats::to_bytes(spectrogram)).into()
}

fn check_values(spectrogram: &[f32]) -> Result<()> {
    ensure!(
        spectrogram.len() == Patch::VALUES,
        "its spectrogram has the wrong shape: {} values, where {:?} has {}",
        spectrogram.len(),
        Patch::SHAPE,
        Patch::VALUES
    );
    // Without an early exit, the loop vectorises.
    let finite = spectrogram.iter().fold(true, |all, x| all & x.is_finite());
    ensure!(finite, "its spectrogram has a value that is not finite");
    Ok(())
}
