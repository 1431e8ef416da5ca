//! A file or a pipe that can be read from its start again, for when the first decoder that looks at it is the wrong one.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tempfile::SpooledTempFile;

use crate::input::Input;

const KEPT_IN_MEMORY_BYTES: usize = 1 << 20;

pub(crate) enum Source {
    File(File),
    Pipe(Pipe),
}

/// A pipe that keeps what is read from it, for as long as its [`Source`] lives.
pub(crate) struct Pipe(Arc<Mutex<Tape>>);

struct Tape {
    stream: Box<dyn Read + Send>,
    kept: Option<SpooledTempFile>,
}

impl Source {
    pub(crate) fn new(file: File) -> io::Result<Self> {
        Ok(if file.metadata()?.is_file() { Self::File(file) } else { Self::pipe(file) })
    }

    pub(crate) fn pipe(stream: impl Read + Send + 'static) -> Self {
        let kept = Some(SpooledTempFile::new(KEPT_IN_MEMORY_BYTES));
        Self::Pipe(Pipe(Arc::new(Mutex::new(Tape { stream: Box::new(stream), kept }))))
    }

    /// The first reading. A pipe's bytes are passed on as they come.
    pub(crate) fn input(&self) -> io::Result<Input> {
        match self {
            Self::File(file) => Input::from_file(file.try_clone()?),
            Self::Pipe(pipe) => Ok(Input::stream(Pipe(pipe.0.clone()))),
        }
    }

    /// Another reading, which ends any earlier one. A pipe is copied whole to a temporary file.
    pub(crate) fn again(&mut self) -> io::Result<File> {
        let mut file = match self {
            Self::File(file) => file.try_clone()?,
            Self::Pipe(pipe) => {
                let mut tape = pipe.lock();
                let mut file = tape.kept.take().expect("the source lives").into_file()?;
                io::copy(&mut tape.stream, &mut file)?;
                file
            }
        };
        *self = Self::File(file.try_clone()?);
        file.rewind()?;
        Ok(file)
    }
}

impl Drop for Source {
    fn drop(&mut self) {
        if let Self::Pipe(pipe) = self {
            pipe.lock().kept = None;
        }
    }
}

impl Pipe {
    fn lock(&self) -> MutexGuard<'_, Tape> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Read for Pipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut tape = self.lock();
        let read = tape.stream.read(buffer)?;
        if let Some(kept) = &mut tape.kept {
            kept.write_all(&buffer[..read])?;
        }
        Ok(read)
    }
}
