//! A stage's output directory: locked, tied to one identity, and complete once it has a manifest.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::versioned::{self, Damaged};
use crate::{Identity, Lock, Manifest, Output, atomic, note, say, usage};

/// Holds the identity from the start, so that unfinished work is never resumed under other settings.
const RUN_FILE: &str = "run.json";
const RUN_FORMAT_VERSION: u32 = 1;
const LOCK_FILE: &str = ".lock";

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
        refuse_foreign(path)?;
        let lock = lock(path)?;
        let differences = match stored_identity(path) {
            Ok(None) => Vec::new(),
            Ok(Some(old)) if old.stage == identity.stage => identity.differences(&old),
            Ok(Some(old)) => {
                let (path, stage) = (path.display(), old.stage);
                return Err(usage(format!("{path} is the output of {stage}. Give --out another directory.")));
            }
            Err(error) if error.is::<Damaged>() => vec![error.to_string()],
            Err(error) => return Err(error),
        };
        let dir = Self { path: path.to_owned(), identity, _lock: lock };
        if !differences.is_empty() {
            return dir.displace(&differences.join("\n  "), restart);
        }
        atomic::remove_leftovers(path);
        if read_run(path).is_err() {
            let run = RunFile { format_version: RUN_FORMAT_VERSION, identity: dir.identity.clone() };
            atomic::write_json(&path.join(RUN_FILE), &run)?;
        }
        Ok(dir)
    }

    /// Refuses the directory because its run has these `differences`, or with `restart` moves it aside and starts anew.
    pub fn displace(self, differences: &str, restart: bool) -> Result<Self> {
        let shown = self.path.display();
        if !restart {
            return Err(usage(format!(
                "{shown} holds a different run:\n  {differences}\n\
                 Give --out another directory, or pass --restart to move this one aside."
            )));
        }
        let aside = set_aside(&self.path)?;
        note!("{shown} held a different run, which is now {}:\n  {differences}", aside.display());
        Self::open(&self.path, self.identity, false)
    }

    /// The directory.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The manifest, if the work is done and its outputs have their content. Otherwise any manifest is withdrawn.
    pub fn completed(&self) -> Result<Option<Manifest>> {
        self.completed_unless(|manifest| manifest.damaged_output(&self.path))
    }

    /// Like [`completed`](Self::completed), for a stage with its own way to find an output that is `damaged`.
    pub fn completed_unless(&self, damaged: impl FnOnce(&Manifest) -> Option<&str>) -> Result<Option<Manifest>> {
        if !self.path.join(Manifest::FILE).exists() {
            return Ok(None);
        }
        let path = match Manifest::read(&self.path) {
            Ok(manifest) => match damaged(&manifest) {
                Some(name) => self.path.join(name),
                None => return Ok(Some(manifest)),
            },
            Err(error) if error.is::<Damaged>() => self.path.join(Manifest::FILE),
            Err(error) => return Err(error),
        };
        note!("{} is missing or changed, so it is made again", path.display());
        self.withdraw().map(|()| None)
    }

    /// Tells the user that there is nothing to do.
    pub fn say_up_to_date(&self) {
        say!("{} is up to date", self.path.display());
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
    // With a slash at its end, a link would not be seen as one.
    let path: &Path = &path.components().collect::<PathBuf>();
    let resolved = path.canonicalize().with_context(context)?;
    if std::env::current_dir().is_ok_and(|current| current.starts_with(&resolved)) {
        return Err(usage(format!("{}: it is or holds the current directory. Run this from outside it.", context())));
    }
    // Through a link, it is the real directory that moves, and it is made again so that the link still leads somewhere.
    let real = if path.is_symlink() || path.file_name().is_none() { resolved } else { path.to_owned() };
    let name = real.file_name().with_context(context)?.to_string_lossy();
    let mut candidates = (1..).map(|number| real.with_file_name(format!("{name}.old-{number}")));
    let aside = candidates.find(|candidate| candidate.symlink_metadata().is_err()).with_context(context)?;
    fs::rename(&real, &aside).with_context(context)?;
    if path.is_symlink() {
        fs::create_dir(&real).with_context(context)?;
    }
    Ok(aside)
}

fn lock(path: &Path) -> Result<Lock> {
    fs::create_dir_all(path).with_context(|| format!("cannot make the directory {}", path.display()))?;
    Lock::acquire(&path.join(LOCK_FILE), &path.display().to_string())
}

/// The identity of the run that `path` holds, finished or not. Of its two records, one may be damaged.
pub fn stored_identity(path: &Path) -> Result<Option<Identity>> {
    let from_manifest = || Manifest::read(path).map(|manifest| Some(manifest.identity));
    if !path.join(RUN_FILE).exists() {
        return if path.join(Manifest::FILE).exists() { from_manifest() } else { Ok(None) };
    }
    match read_run(path) {
        Err(error) if error.is::<Damaged>() => from_manifest().map_err(|_| error),
        identity => identity.map(Some),
    }
}

fn read_run(path: &Path) -> Result<Identity> {
    Ok(versioned::read_json::<RunFile>(&path.join(RUN_FILE), RUN_FORMAT_VERSION)?.identity)
}

/// Refuses a directory with files that no stage wrote. A `manifest.json` that makes no sense may be the user's own.
fn refuse_foreign(path: &Path) -> Result<()> {
    let stranger = match stored_identity(path) {
        Ok(None) => foreign_entry(path),
        Err(error) if error.is::<Damaged>() && !path.join(LOCK_FILE).exists() => {
            foreign_entry(path).or(Some(RUN_FILE.into()))
        }
        _ => None,
    };
    let Some(stranger) = stranger else { return Ok(()) };
    Err(usage(format!(
        "{} holds other files, such as {stranger}. Give --out a new or empty directory.",
        path.display()
    )))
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
    fn an_output_that_keeps_its_size_is_checked_by_content() {
        let temp = tempfile::tempdir().unwrap();
        finished(temp.path());
        fs::write(temp.path().join("model"), "wei\0\0\0s").unwrap();
        let error = Manifest::read(temp.path()).unwrap().verify(temp.path(), "model").unwrap_err();
        assert!(error.to_string().contains("model is damaged"), "{error}");
        assert!(StageDir::open(temp.path(), identity(1), false).unwrap().completed().unwrap().is_none());
    }

    #[test]
    fn a_restart_through_a_link_moves_the_real_directory() {
        let temp = tempfile::tempdir().unwrap();
        finished(&temp.path().join("real"));
        std::os::unix::fs::symlink("real", temp.path().join("link")).unwrap();
        for (width, name) in [(2, "link/"), (3, "link"), (4, "link/.")] {
            StageDir::open(&temp.path().join(name), identity(width), true).unwrap();
            assert_eq!(stored_identity(&temp.path().join("real")).unwrap(), Some(identity(width)));
        }
        assert_eq!(fs::read_to_string(temp.path().join("real.old-1/model")).unwrap(), "weights");
    }

    #[test]
    fn one_damaged_record_is_made_again_and_two_need_a_restart() {
        let temp = tempfile::tempdir().unwrap();
        let path = temp.path().join("gan");
        let damage = |name| fs::write(path.join(name), "{\"format_ver").unwrap();
        let is_complete = |restart| StageDir::open(&path, identity(1), restart).unwrap().completed().unwrap().is_some();
        finished(&path);
        damage(RUN_FILE);
        assert!(is_complete(false));
        damage(Manifest::FILE);
        assert!(!is_complete(true) && path.join("model").exists());
        damage(RUN_FILE);
        assert!(StageDir::open(&path, identity(1), false).unwrap_err().to_string().contains("run.json is damaged"));
        assert!(!is_complete(true) && temp.path().join("gan.old-1/model").exists());
    }

    #[test]
    fn a_folder_with_a_manifest_of_the_users_own_is_left_alone() {
        let temp = tempfile::tempdir().unwrap();
        fs::write(temp.path().join(Manifest::FILE), r#"{"audio_filepath": "a.wav"}"#).unwrap();
        assert!(StageDir::open(temp.path(), identity(1), true).unwrap_err().to_string().contains("other files"));
        assert_eq!(fs::read_dir(temp.path()).unwrap().count(), 1);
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
