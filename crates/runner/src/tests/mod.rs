//! A toy command whose results show what they were made from. The runner never decodes, so any bytes are a recording.

mod cases;
mod joined;
mod sequences;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicIsize, AtomicUsize, Ordering};

use anyhow::{Result, ensure};
use auricle_stage::Usage;
use serde::{Deserialize, Serialize};

use crate::{Recording, Recordings, Run, RunArgs, Warnings};

/// The exit code of a process that ended at a crash point.
const CRASHED: i32 = 9;

/// How many crash points this process still passes. Below zero, all.
static FUSE: AtomicIsize = AtomicIsize::new(-1);

/// Ends the process as a kill would: nothing is dropped.
pub(crate) fn crash_point() {
    if FUSE.fetch_sub(1, Ordering::Relaxed) == 0 {
        std::process::exit(CRASHED);
    }
}

/// Paths are within the test's folder.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Toy {
    source: String,
    out: String,
    model: u8,
    extensions: Vec<String>,
    overwrite: bool,
}

impl Toy {
    fn new(source: &str, out: &str, extensions: &[&str]) -> Self {
        let extensions = extensions.iter().map(|&extension| extension.into()).collect();
        Self { source: source.into(), out: out.into(), extensions, ..Self::default() }
    }

    fn overwriting(&self) -> Self {
        Self { overwrite: true, ..self.clone() }
    }

    fn args(&self, dir: &Path) -> RunArgs {
        let [source, out] = [&self.source, &self.out].map(|name| dir.join(name));
        RunArgs { source, out, overwrite: self.overwrite, ..RunArgs::default() }
    }

    /// Gives how many recordings it worked on.
    fn run(&self, dir: &Path) -> Result<usize> {
        let worked = AtomicUsize::new(0);
        self.run_with(dir, |_| {
            worked.fetch_add(1, Ordering::Relaxed);
            Ok(())
        })?;
        Ok(worked.into_inner())
    }

    /// Calls `hook` before each recording's work.
    fn run_with(&self, dir: &Path, hook: impl Fn(&[PathBuf]) -> Result<()> + Sync) -> Result<()> {
        let args = self.args(dir);
        let mut run = Run::new("toy", &args, &self.model)?;
        run.set_threads(1, |_| {});
        let names = |recording: &Recording| self.extensions.iter().map(|end| recording.result_name(end)).collect();
        run.each(Recordings::list(&args)?, names, |recording, paths| {
            hook(paths)?;
            let input = heard(recording)?;
            for (extension, path) in self.extensions.iter().zip(paths) {
                for (name, text) in self.results(extension, &input) {
                    crash_point();
                    fs::write(if name.is_empty() { path.clone() } else { path.join(name) }, text)?;
                }
            }
            Ok(Warnings::new())
        })
    }

    /// A folder gets a file for each of the input's last two characters.
    fn results(&self, extension: &str, input: &str) -> BTreeMap<String, String> {
        let text = format!("model {} on {input}", self.model);
        if !extension.ends_with('/') {
            return [(String::new(), text)].into();
        }
        input.chars().rev().take(2).map(|last| (format!("{last}.wav"), text.clone())).collect()
    }
}

fn heard(recording: &Recording) -> Result<String> {
    let text = fs::read_to_string(recording.file().unwrap())?;
    ensure!(text != "broken", "it is broken");
    Ok(recording.entry.duration_s.map_or(text.clone(), |duration_s| format!("{duration_s} s of {text}")))
}

fn folder_with(files: &[(&str, &str)]) -> tempfile::TempDir {
    let dir = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| put(dir.path(), name, text));
    dir
}

fn put(dir: &Path, name: &str, text: &str) {
    fs::create_dir_all(dir.join(name).parent().unwrap()).unwrap();
    fs::write(dir.join(name), text).unwrap();
}

fn read(dir: &Path, name: &str) -> String {
    fs::read_to_string(dir.join(name)).unwrap()
}

/// All files below `dir`, hidden ones too, with their text.
fn tree(dir: &Path) -> BTreeMap<String, String> {
    let mut files = BTreeMap::new();
    for item in fs::read_dir(dir).into_iter().flatten().map(Result::unwrap) {
        let name = item.file_name().into_string().unwrap();
        if item.path().is_dir() {
            files.extend(tree(&item.path()).into_iter().map(|(below, text)| (format!("{name}/{below}"), text)));
        } else {
            files.insert(name.clone(), read(dir, &name));
        }
    }
    files
}

/// Asserts that the run is refused as bad usage for this cause, and changes no file. It may tidy the record.
#[track_caller]
fn assert_refused<T: std::fmt::Debug>(dir: &Path, run: impl FnOnce(&Path) -> Result<T>, cause: &str) {
    let files = || tree(dir).into_iter().filter(|(name, _)| !name.ends_with("results.jsonl")).collect::<Vec<_>>();
    let before = files();
    let error = run(dir).unwrap_err();
    assert!(error.is::<Usage>() && error.to_string().contains(cause), "{error:#}");
    assert_eq!(files(), before);
}
