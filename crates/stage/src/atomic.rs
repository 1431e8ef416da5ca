//! Files that appear whole or not at all: temporary name, fsync, rename.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;
use tempfile::NamedTempFile;

const TEMPORARY_PREFIX: &str = ".partial-";

/// A file that takes its name on [`commit`](Self::commit), and vanishes if dropped before.
pub struct AtomicFile {
    file: BufWriter<NamedTempFile>,
    path: PathBuf,
}

impl AtomicFile {
    /// Starts the file, making its folder if need be.
    pub fn create(path: &Path) -> Result<Self> {
        let folder = folder_of(path);
        let file = fs::create_dir_all(folder).and_then(|()| {
            // The umask decides who may read, as for any file; tempfile's own default is the owner alone.
            tempfile::Builder::new()
                .prefix(TEMPORARY_PREFIX)
                .permissions(Permissions::from_mode(0o666))
                .tempfile_in(folder)
        });
        let file = file.map_err(|error| write_error(path, error))?;
        Ok(Self { file: BufWriter::with_capacity(1 << 16, file), path: path.to_owned() })
    }

    /// The temporary name, for a library that must open the file itself.
    pub fn temporary_path(&self) -> &Path {
        self.file.get_ref().path()
    }

    /// Makes the file durable and gives it its name.
    pub fn commit(self) -> Result<()> {
        let Self { file, path } = self;
        let publish = || -> io::Result<()> {
            let file = file.into_inner().map_err(io::IntoInnerError::into_error)?;
            file.as_file().sync_all()?;
            file.persist(&path)?;
            Ok(())
        };
        publish().map_err(|error| write_error(&path, error))?;
        // Some network file systems cannot sync a folder; the file itself is whole either way.
        let _ = File::open(folder_of(&path)).and_then(|folder| folder.sync_all());
        Ok(())
    }
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

/// Writes a whole file.
pub fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    let mut file = AtomicFile::create(path)?;
    file.write_all(bytes.as_ref()).map_err(|error| write_error(path, error))?;
    file.commit()
}

/// Writes a value as indented JSON.
pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    let text = serde_json::to_string_pretty(value).with_context(|| format!("cannot encode {}", path.display()))?;
    write(path, text + "\n")
}

/// A write that failed for lack of space, as later ones would.
#[derive(Debug, thiserror::Error)]
#[error(
    "cannot write {path}: {cause}. What was saved before is intact: make room, then run the same command to go on."
)]
pub struct NoRoom {
    path: PathBuf,
    cause: io::ErrorKind,
}

/// The error for a failed write to `path`, with advice where the disk is full.
pub fn write_error(path: &Path, error: io::Error) -> anyhow::Error {
    use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
    if matches!(error.kind(), StorageFull | QuotaExceeded | FileTooLarge) {
        NoRoom { path: path.into(), cause: error.kind() }.into()
    } else {
        anyhow::Error::from(error).context(format!("cannot write {}", path.display()))
    }
}

/// Removes the temporary files that a killed process left in `folder`. The caller must be its only writer.
pub fn remove_leftovers(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(TEMPORARY_PREFIX) {
            // A leftover that stays costs only space.
            let _ = fs::remove_file(entry.path());
        }
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_abandoned_write_leaves_the_old_file_and_nothing_else() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("a");
        write(&path, "old").unwrap();
        let mut file = AtomicFile::create(&path).unwrap();
        file.write_all(b"new").unwrap();
        file.flush().unwrap();
        drop(file);
        assert_eq!(fs::read_to_string(&path).unwrap(), "old");
        assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 1);
    }

    #[test]
    fn a_full_disk_is_named_with_advice() {
        let error = fs::write("/dev/full", "x").unwrap_err();
        let message = write_error(Path::new("out/x"), error).to_string();
        assert!(message.contains("out/x") && message.contains("make room"), "{message}");
    }
}
