//! Writing a result that is no audio.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use auricle_stage::atomic::write_error;

use crate::args::{is_dash, is_stream};

/// A path that the runner gave, open for writing. Errors name it.
pub struct Output {
    name: PathBuf,
    sink: BufWriter<Box<dyn Write + Send>>,
    is_live: bool,
}

impl Output {
    /// `-` is standard output.
    pub fn create(path: &Path) -> Result<Self> {
        let name = if is_dash(path) { Path::new("standard output") } else { path };
        let sink: Box<dyn Write + Send> = match is_dash(path) {
            true => Box::new(io::stdout()),
            false => Box::new(File::create(path).map_err(|error| write_error(path, error))?),
        };
        Ok(Self { name: name.into(), sink: BufWriter::with_capacity(1 << 16, sink), is_live: is_stream(path) })
    }

    /// A stream's reader gets the bytes at once.
    pub fn write(&mut self, bytes: impl AsRef<[u8]>) -> Result<()> {
        self.sink.write_all(bytes.as_ref()).map_err(|error| write_error(&self.name, error))?;
        if self.is_live { self.flush() } else { Ok(()) }
    }

    /// As little-endian bytes.
    pub fn write_floats(&mut self, values: &[f32]) -> Result<()> {
        self.write(values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>())
    }

    /// Writes what is still held.
    pub fn finish(mut self) -> Result<()> {
        self.flush()
    }

    /// Its name for messages, and the bare file or stream, for a library that writes by itself.
    pub(crate) fn into_parts(self) -> (String, Box<dyn Write + Send>) {
        (self.name.display().to_string(), self.sink.into_parts().0)
    }

    fn flush(&mut self) -> Result<()> {
        self.sink.flush().map_err(|error| write_error(&self.name, error))
    }
}
