//! A stage's output directory: locked, tied to one identity, and complete once it has a manifest.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::{Identity, Lock, Manifest, Output, atomic, usage, versioned};

/// Holds the identity from the start, so that unfinished work is never resumed under other settings.
const RUN_FILE: &str = "run.json";
const RUN_FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct RunFile {
    format_version: u32,
    #[serde(flatten)]
    identity: Identity,
}

/// The one writer's hold on a directory.
#[derive(Debug)]
pub struct StageDir {
    path: PathBuf,
    identity: Identity,
    _lock: Lock,
}

impl StageDir {
    /// Locks `path` for the run `identity`. Another run's directory is refused, or with `restart` moved aside.
    pub fn open(path: &Path, identity: Identity, restart: bool) -> Result<Self> {
        let found = stored_identity(path)?;
        if let Some(stranger) = found.is_none().then(|| foreign_entry(path)).flatten() {
            let path = path.display();
            return Err(usage(format!(
                "{path} holds other files, such as {stranger}. Give --out a new or empty directory."
            )));
        }
        let mut lock = lock(path)?;
        if let Some(old) = stored_identity(path)? {
            if old.stage != identity.stage {
                return Err(usage(format!(
                    "{} is the output of {}. Give --out another directory.",
                    path.display(),
                    old.stage
                )));
            }
            let differences = identity.differences(&old);
            if !differences.is_empty() {
                let (shown, differences) = (path.display(), differences.join("\n  "));
                if !restart {
                    return Err(usage(format!(
                        "{shown} holds a different run:\n  {differences}\n\
                         Give --out another directory, or pass --restart to move this one aside."
                    )));
                }
                let aside = set_aside(path)?;
                eprintln!("{shown} held a different run, which is now {}:\n  {differences}", aside.display());
                lock = self::lock(path)?;
            }
        }
        atomic::remove_leftovers(path);
        if !path.join(RUN_FILE).exists() {
            let run = RunFile { format_version: RUN_FORMAT_VERSION, identity: identity.clone() };
            atomic::write_json(&path.join(RUN_FILE), &run)?;
        }
        Ok(Self { path: path.to_owned(), identity, _lock: lock })
    }

    /// The directory.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The manifest, if the work is done and its outputs are still there. Otherwise any manifest is withdrawn.
    pub fn completed(&self) -> Result<Option<Manifest>> {
        if !self.path.join(Manifest::FILE).exists() {
            return Ok(None);
        }
        let manifest = Manifest::read(&self.path)?;
        let Some(name) = manifest.broken_output(&self.path) else { return Ok(Some(manifest)) };
        eprintln!("{} is missing or changed, so it is made again", self.path.join(name).display());
        self.withdraw().map(|()| None)
    }

    /// Tells the user that there is nothing to do.
    pub fn say_up_to_date(&self) {
        println!("{} is up to date", self.path.display());
    }

    /// Marks the directory unfinished again.
    pub fn withdraw(&self) -> Result<()> {
        let path = self.path.join(Manifest::FILE);
        fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))
    }

    /// Fingerprints `outputs`, which are paths within the directory, and writes the manifest.
    pub fn finish(&self, outputs: &[impl AsRef<str>], summary: &impl Serialize) -> Result<Manifest> {
        let measured =
            outputs.iter().map(|name| Ok((name.as_ref().to_owned(), Output::of(&self.path.join(name.as_ref()))?)));
        let manifest = Manifest::new(self.identity.clone(), measured.collect::<Result<_>>()?, summary)?;
        manifest.write(&self.path)?;
        Ok(manifest)
    }
}

/// Renames `path` to the first free `<name>.old-<n>` beside it, and returns that.
pub fn set_aside(path: &Path) -> Result<PathBuf> {
    let context = || format!("cannot move {} aside", path.display());
    // Through a link, it is the real directory that moves, and it is made again so that the link still leads somewhere.
    let real = if path.is_symlink() || path.file_name().is_none() {
        path.canonicalize().with_context(context)?
    } else {
        path.to_owned()
    };
    let name = real.file_name().with_context(context)?.to_string_lossy();
    let mut candidates = (1..).map(|number| real.with_file_name(format!("{name}.old-{number}")));
    let aside = candidates.find(|candidate| !candidate.exists()).with_context(context)?;
    fs::rename(&real, &aside).with_context(context)?;
    if path.is_symlink() {
        fs::create_dir(&real).with_context(context)?;
    }
    Ok(aside)
}

fn lock(path: &Path) -> Result<Lock> {
    fs::create_dir_all(path).with_context(|| format!("cannot make the directory {}", path.display()))?;
    Lock::acquire(&path.join(".lock"), &path.display().to_string())
}

/// The identity of the run that `path` holds, finished or not.
pub fn stored_identity(path: &Path) -> Result<Option<Identity>> {
    let run = path.join(RUN_FILE);
    if run.exists() {
        Ok(Some(versioned::read_json::<RunFile>(&run, RUN_FORMAT_VERSION)?.identity))
    } else if path.join(Manifest::FILE).exists() {
        Ok(Some(Manifest::read(path)?.identity))
    } else {
        Ok(None)
    }
}

/// Something of the user's that a stage might overwrite or move. Hidden files and a job's logs don't count.
fn foreign_entry(path: &Path) -> Option<String> {
    let mut names = fs::read_dir(path).ok()?.flatten().map(|entry| entry.file_name().to_string_lossy().into_owned());
    names.find(|name| {
        !(name.starts_with('.')
            || name == RUN_FILE
            || [".log", ".out", ".err"].iter().any(|suffix| name.ends_with(suffix)))
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn identity(width: u32) -> Identity {
        Identity::new("train", &json!({"net": {"width": width}})).unwrap().input("data", "abc")
    }

    fn finished(path: &Path) {
        let dir = StageDir::open(path, identity(1), false).unwrap();
        atomic::write(&path.join("model"), "weights").unwrap();
        dir.finish(&["model"], &json!({})).unwrap();
    }

    #[test]
    fn the_same_run_is_complete_until_an_output_goes() {
        let temp = tempfile::tempdir().unwrap();
        finished(temp.path());
        let dir = StageDir::open(temp.path(), identity(1), true).unwrap();
        assert_eq!(dir.completed().unwrap().unwrap().outputs["model"].bytes, 7);
        fs::remove_file(temp.path().join("model")).unwrap();
        assert!(dir.completed().unwrap().is_none());
        assert!(!temp.path().join(Manifest::FILE).exists());
    }

    #[test]
    fn another_run_is_refused_with_the_difference_or_moved_aside() {
        let temp = tempfile::tempdir().unwrap();
        let path = temp.path().join("gan");
        finished(&path);
        let error = StageDir::open(&path, identity(2).input("data", "xyz"), false).unwrap_err().to_string();
        assert!(error.contains("net.width: was 1, now 2") && error.contains("data: its content changed"), "{error}");
        assert!(StageDir::open(&path, identity(2), true).unwrap().completed().unwrap().is_none());
        assert_eq!(fs::read_to_string(temp.path().join("gan.old-1/model")).unwrap(), "weights");
    }

    #[test]
    fn a_second_writer_is_kept_out() {
        let temp = tempfile::tempdir().unwrap();
        let _first = StageDir::open(temp.path(), identity(1), false).unwrap();
        assert!(StageDir::open(temp.path(), identity(1), false).unwrap_err().to_string().contains("another process"));
    }

    #[test]
    fn neither_the_users_files_nor_another_stages_are_moved() {
        let temp = tempfile::tempdir().unwrap();
        fs::write(temp.path().join("notes.txt"), "").unwrap();
        assert!(StageDir::open(temp.path(), identity(1), true).unwrap_err().to_string().contains("notes.txt"));
        let path = temp.path().join("gan");
        finished(&path);
        let other = Identity::new("evaluate", &json!({})).unwrap();
        assert!(StageDir::open(&path, other, true).unwrap_err().to_string().contains("the output of train"));
    }

    #[test]
    fn a_newer_manifest_is_refused_by_version() {
        let temp = tempfile::tempdir().unwrap();
        fs::write(temp.path().join(Manifest::FILE), r#"{"format_version": 99}"#).unwrap();
        assert!(Manifest::read(temp.path()).unwrap_err().to_string().contains("format version 99"));
    }
}
