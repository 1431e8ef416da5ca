//! Where a result goes: a file that appears whole, or standard output.

use std::fs::File;
use std::io::{self, BufWriter, Stdout, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use auricle_stage::atomic::{AtomicFile, write_error};

use crate::input::is_pipe;

/// A result that could not be written. Unlike a bad recording, it ends the whole run.
#[derive(Debug)]
pub struct Unwritten;

impl std::fmt::Display for Unwritten {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("the output is incomplete")
    }
}

enum Sink {
    File(AtomicFile),
    Stream(BufWriter<Box<dyn Write>>),
}

pub struct Output {
    path: PathBuf,
    sink: Sink,
}

impl Output {
    pub fn create(path: &Path) -> Result<Self> {
        let stream = |stream: Box<dyn Write>| Sink::Stream(BufWriter::with_capacity(1 << 16, stream));
        let sink = if is_pipe(path) {
            Ok(stream(Box::<Stdout>::new(io::stdout())))
        } else if is_special(path) {
            File::options()
                .write(true)
                .open(path)
                .map(|file| stream(Box::new(file)))
                .map_err(|error| write_error(path, error))
        } else {
            AtomicFile::create(path).map(Sink::File)
        };
        let path = if is_pipe(path) { Path::new("standard output") } else { path };
        Ok(Self { path: path.into(), sink: sink.map_err(|error| error.context(Unwritten))? })
    }

    /// A stream's reader gets the bytes at once.
    pub fn write(&mut self, bytes: impl AsRef<[u8]>) -> Result<()> {
        let written = match &mut self.sink {
            Sink::File(file) => file.write_all(bytes.as_ref()),
            Sink::Stream(stream) => stream.write_all(bytes.as_ref()).and_then(|()| stream.flush()),
        };
        self.checked(written)
    }

    /// Changes what was written at `offset`. In a stream that is too late, and nothing happens.
    pub fn amend(&mut self, offset: u64, bytes: &[u8]) -> Result<()> {
        let Sink::File(file) = &mut self.sink else { return Ok(()) };
        let amended = file
            .flush()
            .and_then(|()| File::options().write(true).open(file.temporary_path())?.write_all_at(bytes, offset));
        self.checked(amended)
    }

    pub fn commit(self) -> Result<()> {
        match self.sink {
            Sink::File(file) => file.commit().map_err(|error| error.context(Unwritten)),
            Sink::Stream(_) => Ok(()),
        }
    }

    fn checked(&self, result: io::Result<()>) -> Result<()> {
        result.map_err(|error| write_error(&self.path, error).context(Unwritten))
    }
}

/// Whether it is a device or a named pipe, which must be written to and never replaced.
pub fn is_special(path: &Path) -> bool {
    path.starts_with("/dev") && !path.starts_with("/dev/shm")
        || path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir())
}
