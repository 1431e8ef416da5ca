//! One writer at a time, by a lock that dies with its process.

use std::fs::{File, TryLockError};
use std::path::Path;

use anyhow::{Result, bail};

use crate::atomic::write_error;
use crate::note;

/// An exclusive lock, held until dropped.
#[derive(Debug)]
pub struct Lock {
    _file: File,
}

impl Lock {
    /// Takes the lock at `path`, or fails if another process has it. `what` names the guarded thing in that error.
    pub fn acquire(path: &Path, what: &str) -> Result<Self> {
        let file = open(path)?;
        match file.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => bail!("another process is writing {what}. Wait for it, or stop it."),
            Err(TryLockError::Error(error)) => warn_unlocked(path, &error),
        }
        Ok(Self { _file: file })
    }

    /// Takes the lock at `path`, waiting for whoever has it. For short critical sections.
    pub fn wait(path: &Path) -> Result<Self> {
        let file = open(path)?;
        if let Err(error) = file.lock() {
            warn_unlocked(path, &error);
        }
        Ok(Self { _file: file })
    }
}

fn open(path: &Path) -> Result<File> {
    File::options().create(true).append(true).open(path).map_err(|error| write_error(path, error))
}

fn warn_unlocked(path: &Path, error: &std::io::Error) {
    note!("warning: cannot lock {} ({error}), so nothing keeps a second writer out", path.display());
}
