//! Columns and rows, and what each container does with them. `docs/formats.md` says how each kind is stored.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::{FeatureSpec, Span};

/// The length of a row's signals. HDF5 leaves it out, since it stores where each signal starts.
pub(crate) const NUM_SAMPLES: Column = Column::required("num_samples", Kind::Integer);

/// What a column holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    /// For reading only: a [`Schema`]'s header, as a text in each row.
    Header,
    Text,
    Spans,
    Float,
    Integer,
    Checksum,
    /// As many floats as [`NUM_SAMPLES`] says.
    Samples,
    /// The frames of that many samples.
    Features(FeatureSpec),
    /// Floats of one shape in every row.
    Array(&'static [usize]),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Column {
    pub name: &'static str,
    pub kind: Kind,
    pub nullable: bool,
}

impl Column {
    pub(crate) const fn required(name: &'static str, kind: Kind) -> Self {
        Self { name, kind, nullable: false }
    }

    pub(crate) const fn nullable(name: &'static str, kind: Kind) -> Self {
        Self { name, kind, nullable: true }
    }
}

/// What a new file will hold.
pub(crate) struct Schema {
    /// The key of `header` in the file's metadata.
    pub header_key: &'static str,
    /// What the file says about itself, as JSON.
    pub header: String,
    pub columns: Vec<Column>,
    /// Whether these rows are enough for one Parquet row group.
    pub fill_a_group: fn(&[Row]) -> bool,
}

/// Where a row lies in its file. The default is the first row.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Address {
    /// What is read at once: a Parquet row group's number, a TFRecord's byte offset, or an HDF5 row's number.
    pub group: u64,
    /// The row's place in its group.
    pub row: u32,
}

/// A row's values, by their columns' names. A null, and a column that the file lacks, have no entry.
#[derive(Default)]
pub(crate) struct Row {
    /// Of a row that was read.
    pub address: Address,
    pub texts: BTreeMap<&'static str, String>,
    pub numbers: BTreeMap<&'static str, f64>,
    pub floats: BTreeMap<&'static str, Vec<f32>>,
    pub spans: Option<Vec<Span>>,
}

impl Row {
    pub(super) fn at(group: u64, row: u32) -> Self {
        Self { address: Address { group, row }, ..Self::default() }
    }

    /// A text, or the spans as JSON, for the containers that have no nested types.
    pub(super) fn as_text(&self, column: &Column) -> Result<Option<String>> {
        Ok(match column.kind {
            Kind::Spans => self.spans.as_ref().map(serde_json::to_string).transpose()?,
            _ => self.texts.get(column.name).cloned(),
        })
    }

    /// The reverse of [`as_text`](Self::as_text).
    pub(super) fn set_text(&mut self, column: &Column, text: &[u8]) -> Result<()> {
        let damaged = || anyhow::anyhow!("its {} is damaged", column.name);
        if column.kind == Kind::Spans {
            self.spans = Some(serde_json::from_slice(text).map_err(|_| damaged())?);
        } else {
            self.texts.insert(column.name, str::from_utf8(text).map_err(|_| damaged())?.to_owned());
        }
        Ok(())
    }

    /// Takes little-endian floats.
    pub(super) fn set_floats(&mut self, column: &Column, bytes: &[u8]) -> Result<()> {
        let whole = bytes.len().is_multiple_of(size_of::<f32>());
        anyhow::ensure!(whole, "its {} has the wrong shape: {} bytes", column.name, bytes.len());
        self.floats.insert(column.name, crate::floats::from_bytes(bytes).collect());
        Ok(())
    }
}

/// Neighbouring rows of a file.
pub(crate) struct Rows {
    pub rows: Vec<Row>,
    /// Where the row after them is.
    pub next: Address,
}

pub(super) trait Sink: Send {
    fn write(&mut self, row: Row) -> Result<Address>;
    fn close(self: Box<Self>) -> Result<()>;
}

pub(super) trait Source: Send + Sync {
    fn read(&self, first: Address, wanted: usize, columns: &[Column]) -> Result<Rows>;
    fn rows_in(&self, _group: u64) -> usize {
        1
    }
    /// The offset at which a group's signals end, if they lie there one after the other as plain floats.
    fn end_of_signals(&self, _group: u64, _column: &Column) -> Option<u64> {
        None
    }
    fn locate(&self, at: Address, column: &Column) -> String;
    /// Roughly the memory that the open file takes.
    fn held_bytes(&self) -> usize;
}
