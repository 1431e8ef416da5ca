//! A folder of results: which are done, which may be replaced, and how a new one takes its place.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Result, bail, ensure};
use auricle_audio::has_audio_extension;
use auricle_stage::atomic::write_error;
use auricle_stage::{fingerprint, usage};

use crate::args::real_path;
use crate::guard::Guard;
use crate::record::{FORMAT_VERSION, Hashes, Made, Record};
use crate::tally::in_users_terms;
use crate::workspace::{Workspace, publish};

/// Results that are made together.
pub(crate) struct Job<'a> {
    /// Their paths within the folder. One that ends in `/` is the audio in a subfolder, whose other files are the user's.
    pub(crate) results: Vec<String>,
    pub(crate) origin: Option<String>,
    /// It may have to read a whole file, so it is called only where needed.
    pub(crate) content: &'a dyn Fn() -> Option<String>,
}

/// What a run makes, and what it may replace.
pub(crate) struct Terms {
    pub(crate) command: &'static str,
    pub(crate) settings: String,
    pub(crate) overwrite: bool,
    pub(crate) inputs: Guard,
    /// Whether audio that no run made may be an input, though it was not listed.
    pub(crate) has_unknown_inputs: bool,
}

/// In rising order of what it takes to make a job's results.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum State {
    UpToDate,
    ToDo,
    /// This file was a result, and someone has changed it.
    Edited(PathBuf),
}

/// It holds the folder's lock. Threads may share it.
pub(crate) struct Folder {
    pub(crate) root: PathBuf,
    real_root: PathBuf,
    record: Mutex<Record>,
    pub(crate) workspace: Workspace,
}

impl Folder {
    pub(crate) fn open(root: &Path, workspace: Workspace) -> Result<Self> {
        let record = Record::open(&workspace.dir, |result| hashes(&files(root, result)))?;
        let real_root = real_path(&workspace.dir).parent().unwrap_or(root).to_owned();
        Ok(Self { root: root.into(), real_root, record: Mutex::new(record), workspace })
    }

    pub(crate) fn has_results(&self) -> bool {
        !self.record().is_empty()
    }

    /// Whether `command` made this file, and it has not changed since.
    pub(crate) fn made(&self, command: &str, path: &Path) -> bool {
        let path = real_path(path);
        let Some(result) = path.strip_prefix(&self.real_root).ok().and_then(Path::to_str) else { return false };
        let in_subfolder = result.rfind('/').map(|slash| result.split_at(slash + 1));
        [(result, "")].into_iter().chain(in_subfolder).any(|(result, name)| {
            let mut lines = self.record().of(result);
            lines.retain(|made| made.command == command);
            !lines.is_empty() && hash(&path).is_some_and(|hash| lines.iter().any(|made| made.claims(name, &hash)))
        })
    }

    /// Fails with a usage error if something that must stay is in the job's way.
    pub(crate) fn state(&self, terms: &Terms, job: &Job) -> Result<State> {
        let mut states = job.results.iter().map(|result| self.state_of(terms, job, result));
        states.try_fold(State::UpToDate, |worst, state| Ok(worst.max(state?)))
    }

    fn state_of(&self, terms: &Terms, job: &Job, result: &str) -> Result<State> {
        if self.root.join(result).starts_with(&self.workspace.dir) {
            return Err(usage(format!("{result} cannot be a result's name, since that folder holds the record")));
        }
        if self.root.join(result.trim_end_matches('/')).symlink_metadata().is_err() {
            return Ok(State::ToDo);
        }
        let files = files(&self.root, result);
        files.iter().try_for_each(|(_, path)| terms.inputs.check(path))?;
        let lines = self.record().of(result);
        let present = if lines.is_empty() { Hashes::new() } else { hashes(&files) };
        let content = if lines.is_empty() { None } else { (job.content)() };
        let same_settings = |made: &Made| made.command == terms.command && made.settings == terms.settings;
        let same_content = |made: &Made| content.is_some() && made.content == content;

        let whole = lines.iter().find(|made| made.files == present && present.len() == files.len());
        if let Some(made) = whole.filter(|made| same_settings(made) && same_content(made)) {
            self.follow_move(made, job)?;
            return Ok(State::UpToDate);
        }
        for (name, path) in &files {
            let claim = lines.iter().find(|made| present.get(name).is_some_and(|hash| made.claims(name, hash)));
            let cause = match claim {
                None if terms.has_unknown_inputs && has_audio_extension(path) => {
                    let cause =
                        "exists, and a rejected line of the list may name it. Mend the list, or choose another OUT";
                    return Err(usage(format!("{} {cause}.", path.display())));
                }
                _ if terms.overwrite => continue,
                None if lines.is_empty() => "exists, and is no result of an earlier run".into(),
                None => return Ok(State::Edited(path.clone())),
                Some(made) if made.command != terms.command => format!("is a result of `{}`", made.command),
                Some(made) if !same_settings(made) => "was made with another model or other options".into(),
                Some(made) if same_content(made) || (made.origin.is_some() && made.origin == job.origin) => continue,
                Some(made) => format!("is the result of {}", made.origin.as_deref().unwrap_or("an earlier pipe")),
            };
            return Err(usage(format!("{} {cause}. Choose another OUT, or pass --overwrite.", path.display())));
        }
        Ok(State::ToDo)
    }

    /// Notes an input's new place, so that an edit there is still an edit of the same recording.
    fn follow_move(&self, made: &Made, job: &Job) -> Result<()> {
        if made.origin != job.origin && made.origin.as_ref().is_some_and(|origin| !Path::new(origin).exists()) {
            self.record().add(vec![Made { origin: job.origin.clone(), ..made.clone() }])?;
        }
        Ok(())
    }

    /// Has `work` write the job's results to scratch paths, records them, and moves them into their places.
    pub(crate) fn make<T>(&self, terms: &Terms, job: &Job, work: impl FnOnce(&[PathBuf]) -> Result<T>) -> Result<T> {
        // If the input changes during the work, the next run must find it changed.
        let content = (job.content)();
        let scratch = self.workspace.scratch()?;
        let paths: Vec<_> = job.results.iter().map(|result| scratch.path.join(result)).collect();
        for (path, result) in paths.iter().zip(&job.results) {
            let folder = if result.ends_with('/') { path } else { path.parent().unwrap_or(path) };
            fs::create_dir_all(folder).map_err(|error| write_error(&self.root.join(result), error))?;
        }
        let outcome = work(&paths).map_err(|error| in_users_terms(error, &scratch.path, &self.root))?;

        // The user may have put a file there since the run began.
        if let State::Edited(path) = self.state(terms, job)? {
            bail!(edited(&path));
        }
        let mut lines = Vec::new();
        for (result, path) in job.results.iter().zip(&paths) {
            ensure!(path.exists(), "nothing was written for {result}");
            lines.push(Made {
                format_version: FORMAT_VERSION,
                result: result.clone(),
                command: terms.command.into(),
                settings: terms.settings.clone(),
                origin: job.origin.clone(),
                content: content.clone(),
                files: hashes(&files(&scratch.path, result)),
            });
        }
        self.record().add(lines)?;
        self.replace(&job.results, &scratch.path).map(|()| outcome)
    }

    /// Old and new files never meet: an old index would point into a new archive.
    fn replace(&self, results: &[String], scratch: &Path) -> Result<()> {
        for (_, result) in results.iter().enumerate().filter(|(at, result)| *at > 0 || result.ends_with('/')).rev() {
            for (_, old) in files(&self.root, result) {
                crash_point();
                fs::remove_file(&old).map_err(|error| write_error(&old, error))?;
            }
        }
        for result in results {
            let target = self.root.join(result);
            if result.ends_with('/') {
                fs::create_dir_all(&target).map_err(|error| write_error(&target, error))?;
            }
            for (name, new) in files(scratch, result) {
                crash_point();
                publish(&new, &if name.is_empty() { target.clone() } else { target.join(name) })?;
            }
        }
        Ok(())
    }

    fn record(&self) -> MutexGuard<'_, Record> {
        self.record.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Why a result that someone has changed is not made again.
pub(crate) fn edited(path: &Path) -> String {
    format!("{} has been changed since it was made, and is kept. Move it away, or pass --overwrite", path.display())
}

/// What is in a result's place, by the names that [`Hashes`] has.
fn files(root: &Path, result: &str) -> Vec<(String, PathBuf)> {
    let path = root.join(result.trim_end_matches('/'));
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() && result.ends_with('/') => {
            let items = fs::read_dir(path).into_iter().flatten().flatten();
            let named = items.map(|item| (item.file_name().to_string_lossy().into_owned(), item.path()));
            named.filter(|(name, path)| !name.starts_with('.') && has_audio_extension(path)).collect()
        }
        Ok(_) => vec![(String::new(), path)],
        Err(_) => Vec::new(),
    }
}

fn hashes(files: &[(String, PathBuf)]) -> Hashes {
    files.iter().filter_map(|(name, path)| Some((name.clone(), hash(path)?))).collect()
}

/// A folder, a pipe and a file that cannot be read have none, so no line claims them.
fn hash(path: &Path) -> Option<String> {
    path.is_file().then(|| fingerprint::of_file(path).ok()).flatten()
}

/// Where the tests end the process.
fn crash_point() {
    #[cfg(test)]
    crate::tests::crash_point();
}
