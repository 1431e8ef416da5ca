//! Writing an archive of binary matrices, and the scp file that points into it.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use auricle_stage::atomic::{self, AtomicFile, write_error};
use tempfile::SpooledTempFile;

use crate::value::BINARY_MARK;

/// A matrix starts with its size, so it is held back until it is whole: beyond this much, on disk.
const HELD_BYTES: usize = 16 << 20;

/// Takes each matrix in pieces. Both files appear on [`commit`](Self::commit).
pub struct Writer {
    archive: AtomicFile,
    /// The archive's. It is absolute, so that the scp file holds from any working directory.
    path: PathBuf,
    columns: usize,
    pending: SpooledTempFile,
    length: u64,
    offsets: BTreeMap<String, u64>,
}

impl Writer {
    /// Starts the archive at `path`, for matrices of `columns` columns.
    pub fn create(path: &Path, columns: usize) -> Result<Self> {
        let path = std::path::absolute(path).map_err(|error| write_error(path, error))?;
        let fits_a_line = path.to_str().is_some_and(|text| !text.contains(char::is_control));
        ensure!(fits_a_line, "an scp file cannot name {}; choose another place", path.display());
        let archive = AtomicFile::create(&path)?;
        let pending = tempfile::spooled_tempfile_in(HELD_BYTES, path.parent().unwrap_or(&path));
        Ok(Self { archive, path, columns, pending, length: 0, offsets: BTreeMap::new() })
    }

    /// Whether a matrix has been written under `key`.
    pub fn has(&self, key: &str) -> bool {
        self.offsets.contains_key(key)
    }

    /// Adds rows to the matrix in hand.
    pub fn push(&mut self, rows: &[f32]) -> Result<()> {
        let bytes: Vec<u8> = rows.iter().flat_map(|value| value.to_le_bytes()).collect();
        self.pending.write_all(&bytes).map_err(|error| write_error(&self.path, error))
    }

    /// Forgets the matrix in hand.
    pub fn discard(&mut self) -> Result<()> {
        self.pending.set_len(0).and_then(|()| self.pending.rewind()).map_err(|error| write_error(&self.path, error))
    }

    /// Writes the matrix in hand under `key`, which is new and has no white space.
    pub fn finish(&mut self, key: &str) -> Result<()> {
        let fits = !key.is_empty() && !key.contains(char::is_whitespace) && !self.has(key);
        ensure!(fits, "{key:?} cannot be a key in {}", self.path.display());
        let bytes = self.pending.stream_position()?;
        let size = |size: u64| i32::try_from(size).map(i32::to_le_bytes).with_context(|| format!("{key} is too long"));
        let (rows, columns) = (size(bytes / (4 * self.columns as u64))?, size(self.columns as u64)?);
        let header = [key.as_bytes(), b" ", BINARY_MARK, b"FM \x04", &rows, b"\x04", &columns].concat();
        let mut write = || {
            self.archive.write_all(&header)?;
            self.pending.rewind()?;
            io::copy(&mut self.pending, &mut self.archive)
        };
        write().map_err(|error| write_error(&self.path, error))?;
        self.offsets.insert(key.into(), self.length + key.len() as u64 + 1);
        self.length += header.len() as u64 + bytes;
        self.discard()
    }

    /// Gives the archive its name, and then writes `script`, sorted as Kaldi wants it.
    pub fn commit(self, script: &Path) -> Result<()> {
        let mut lines = String::new();
        for (key, offset) in &self.offsets {
            writeln!(lines, "{key} {}:{offset}", self.path.display())?;
        }
        // An earlier script's offsets must never meet the new archive.
        match std::fs::remove_file(script) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(write_error(script, error)),
            _ => self.archive.commit()?,
        }
        atomic::write(script, lines)
    }
}
