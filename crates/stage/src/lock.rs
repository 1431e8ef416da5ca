//! One writer at a time, by a lock that dies with its process.

use std::fs::{File, TryLockError};
use std::path::Path;

use anyhow::{Result, bail};

use crate::atomic::write_error;
use crate::note;

/// An exclusive lock, held until dropped.
#[derive(Debug)]
pub struct Lock {
    file: File,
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
        Ok(Self { file })
    }

    /// Takes the lock at `path`, waiting for whoever has it. For short critical sections.
    pub fn wait(path: &Path) -> Result<Self> {
        let file = open(path)?;
        if let Err(error) = file.lock() {
            warn_unlocked(path, &error);
        }
        Ok(Self { file })
    }
}

impl Drop for Lock {
    /// Closing is not enough: a child that another thread is just starting holds the file open too.
    fn drop(&mut self) {
        let _ = self.file.unlock();
    }
}

fn open(path: &Path) -> Result<File> {
    File::options().create(true).append(true).open(path).map_err(|error| write_error(path, error))
}

fn warn_unlocked(path: &Path, error: &std::io::Error) {
    note!("warning: cannot lock {} ({error}), so nothing keeps a second writer out", path.display());
}
