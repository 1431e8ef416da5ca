//! `index.jsonl`: which rows a dataset has and where they lie, so that opening it reads no shard.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use auricle_signal::quality::Quality;
use auricle_stage::atomic::{AtomicFile, write_error};
use auricle_stage::versioned;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::container::Address;
use crate::{AudioId, Checksums, Part};

/// The index's name in a dataset's directory.
pub const FILE: &str = "index.jsonl";

const VERSION: u32 = 1;

/// The first line.
#[derive(Serialize, Deserialize)]
struct Version {
    format_version: u32,
}

/// A line after the first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct IndexRow {
    /// The row's part.
    pub part: Part,
    /// The utterance's id.
    pub id: String,
    /// Its speaker, or its kind of noise.
    pub speaker: String,
    /// Its length.
    pub num_samples: u32,
    /// Its shard, within the dataset's directory.
    pub shard: String,
    /// Its place in that shard.
    pub address: Address,
    /// The measurements of a row of speech, where `featurize` took them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub quality: Option<Quality>,
    /// What its clean audio is known by. The first release stored none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub audio: Option<AudioId>,
    /// The first release stored none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub checksums: Option<Checksums>,
}

/// Writes an index, in any order of rows.
pub struct IndexWriter {
    file: AtomicFile,
    path: PathBuf,
}

impl IndexWriter {
    /// Starts the index of the dataset in `dir`.
    pub fn create(dir: &Path) -> Result<Self> {
        let path = dir.join(FILE);
        let mut writer = Self { file: AtomicFile::create(&path)?, path };
        writer.line(&Version { format_version: VERSION })?;
        Ok(writer)
    }

    /// Adds a row.
    pub fn push(&mut self, row: &IndexRow) -> Result<()> {
        self.line(row)
    }

    /// Gives the file its name.
    pub fn commit(self) -> Result<()> {
        self.file.commit()
    }

    fn line(&mut self, value: &impl Serialize) -> Result<()> {
        writeln!(self.file, "{}", serde_json::to_string(value)?).map_err(|error| write_error(&self.path, error))
    }
}

/// Streams the rows of the index in `dir`.
pub(crate) fn read(dir: &Path, mut visit: impl FnMut(IndexRow)) -> Result<()> {
    let path = dir.join(FILE);
    let unreadable = || format!("cannot read {}", path.display());
    let mut lines = BufReader::new(File::open(&path).with_context(unreadable)?).lines();
    let first = lines.next().transpose().with_context(unreadable)?.unwrap_or_default();
    parse_versioned::<Version>(&first, &path, VERSION).with_context(unreadable)?;
    for (line, number) in lines.zip(2u64..) {
        let damaged = || format!("line {number} of {} is damaged; run featurize again to remake it", path.display());
        let row: IndexRow = serde_json::from_str(&line.with_context(unreadable)?).with_context(damaged)?;
        ensure!(Path::new(&row.shard).components().all(|part| matches!(part, Component::Normal(_))), damaged());
        visit(row);
    }
    Ok(())
}

/// Parses a header of the file at `path`. The version comes first, since a newer format may have changed all else.
pub(crate) fn parse_versioned<T: DeserializeOwned>(json: &str, path: &Path, known: u32) -> Result<T> {
    let found: Version = serde_json::from_str(json).context("its header is damaged")?;
    versioned::check(path, found.format_version, known)?;
    serde_json::from_str(json).context("its header is damaged")
}
