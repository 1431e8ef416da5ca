//! The runner's own hidden folder: the lock, and scratch space.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use auricle_stage::atomic::{self, write_error};
use auricle_stage::{Lock, usage};

use crate::args::is_stream;

const LOCK_FILE: &str = "lock";
const SCRATCH_DIR: &str = "partial";

/// What a killed run left in it is cleared by the next. It vanishes unless something else has been stored in it.
pub(crate) struct Workspace {
    pub(crate) dir: PathBuf,
    /// The folders that had to be made for it, innermost first.
    made: Vec<PathBuf>,
    scratches: AtomicUsize,
    _lock: Lock,
}

impl Workspace {
    /// For the results in `folder`.
    pub(crate) fn in_folder(folder: &Path) -> Result<Self> {
        if is_stream(folder) && !folder.is_dir() || folder.is_file() {
            return Err(usage(format!("OUT must be a folder here, which {} is not", folder.display())));
        }
        Self::open(folder.join(".auricle"), folder)
    }

    /// For a file that the user named. Other runs may write beside it.
    pub(crate) fn beside(file: &Path) -> Result<Self> {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        // A name may have 255 bytes.
        Self::open(file.with_file_name(format!(".{}.auricle", &name[..name.floor_char_boundary(240)])), file)
    }

    fn open(dir: PathBuf, out: &Path) -> Result<Self> {
        let made = dir.ancestors().skip(1).take_while(|folder| !folder.exists()).map(Path::to_owned).collect();
        fs::create_dir_all(&dir).map_err(|error| write_error(out, error))?;
        let lock = Lock::acquire(&dir.join(LOCK_FILE), &out.display().to_string())?;
        let workspace = Self { dir, made, scratches: AtomicUsize::new(0), _lock: lock };
        workspace.clear();
        Ok(workspace)
    }

    /// An empty folder for one piece of work.
    pub(crate) fn scratch(&self) -> Result<Scratch> {
        let path = self.dir.join(SCRATCH_DIR).join(self.scratches.fetch_add(1, Ordering::Relaxed).to_string());
        fs::create_dir_all(&path).map_err(|error| write_error(&path, error))?;
        Ok(Scratch { path })
    }

    fn clear(&self) {
        atomic::remove_leftovers(&self.dir);
        // There is mostly nothing to remove, and what stays costs only space.
        let _ = fs::remove_dir_all(self.dir.join(SCRATCH_DIR));
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        self.clear();
        if fs::read_dir(&self.dir).is_ok_and(|files| files.count() == 1) {
            // Only empty folders go.
            let _ = fs::remove_file(self.dir.join(LOCK_FILE));
            let _ = [&self.dir].into_iter().chain(&self.made).try_for_each(fs::remove_dir);
        }
    }
}

/// It is removed when dropped.
pub(crate) struct Scratch {
    pub(crate) path: PathBuf,
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.path);
    }
}

/// Gives a finished file its place, whole and durably.
pub(crate) fn publish(file: &Path, target: &Path) -> Result<()> {
    let unwritten = |error| write_error(target, error);
    fs::File::open(file).and_then(|file| file.sync_all()).map_err(unwritten)?;
    target.parent().map_or(Ok(()), fs::create_dir_all).map_err(unwritten)?;
    match fs::rename(file, target) {
        // A subfolder may be a link to another disk.
        Err(error) if error.kind() == std::io::ErrorKind::CrossesDevices => {
            let mut copy = atomic::AtomicFile::create(target)?;
            fs::File::open(file).and_then(|mut file| std::io::copy(&mut file, &mut copy)).map_err(unwritten)?;
            copy.commit()
        }
        renamed => renamed.map_err(unwritten),
    }
}
