//! Writing an archive of binary matrices, and the scp file that points into it.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use auricle_stage::atomic::write_error;

use crate::value::BINARY_MARK;

/// An archive of float matrices, as it grows.
pub struct Writer {
    archive: BufWriter<File>,
    path: PathBuf,
    columns: usize,
    length: u64,
    offsets: BTreeMap<String, u64>,
}

impl Writer {
    /// Starts the archive at `path`, for matrices of `columns` columns.
    pub fn create(path: &Path, columns: usize) -> Result<Self> {
        let archive = BufWriter::new(File::create(path).map_err(|error| write_error(path, error))?);
        Ok(Self { archive, path: path.into(), columns, length: 0, offsets: BTreeMap::new() })
    }

    /// Adds a matrix under `key`, which is new and has no white space. `rows` gives its `bytes`, as little-endian floats.
    pub fn append(&mut self, key: &str, mut rows: impl Read, bytes: u64) -> Result<()> {
        let fits = !key.is_empty() && !key.contains(char::is_whitespace) && !self.offsets.contains_key(key);
        ensure!(fits, "{key:?} cannot be a key in {}", self.path.display());
        let size = |size: u64| i32::try_from(size).map(i32::to_le_bytes).with_context(|| format!("{key} is too long"));
        let (height, width) = (size(bytes / (4 * self.columns as u64))?, size(self.columns as u64)?);
        let header = [key.as_bytes(), b" ", BINARY_MARK, b"FM \x04", &height, b"\x04", &width].concat();
        let written = self.archive.write_all(&header).and_then(|()| io::copy(&mut rows, &mut self.archive));
        written.map_err(|error| write_error(&self.path, error))?;
        self.offsets.insert(key.into(), self.length + key.len() as u64 + 1);
        self.length += header.len() as u64 + bytes;
        Ok(())
    }

    /// Ends the archive, and gives the text of its scp file, sorted as Kaldi wants it. That names the archive's final
    /// `place` by an absolute path, so that it holds from any working directory.
    pub fn finish(mut self, place: &Path) -> Result<String> {
        self.archive.flush().map_err(|error| write_error(&self.path, error))?;
        let place = std::path::absolute(place).map_err(|error| write_error(place, error))?;
        let name = place.to_str().filter(|text| !text.contains(char::is_control));
        let name =
            name.with_context(|| format!("an scp file cannot name {}; choose another place", place.display()))?;
        Ok(self.offsets.iter().map(|(key, offset)| format!("{key} {name}:{offset}\n")).collect())
    }
}
