//! The three shapes of a run: results for each recording, one named file, or files that join all utterances.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use auricle_lists::Unlisted;
use auricle_model::{DESCRIPTION_FILE, WEIGHTS_FILE};
use auricle_stage::fingerprint::{self, Fingerprint};
use auricle_stage::{signals, threads};
use rayon::prelude::*;
use serde::Serialize;

use crate::args::{RunArgs, is_dash, is_stream, real_path};
use crate::folder::{Folder, Job, State, Terms, edited};
use crate::guard::Guard;
use crate::recording::{Recording, Warnings};
use crate::recordings::Recordings;
use crate::tally::{Tally, in_users_terms};
use crate::utterance::Utterance;
use crate::workspace::{Workspace, publish};

/// The names of the files that all utterances share.
pub enum Joined<'a> {
    /// `OUT` is a folder for them.
    InFolder(&'a [&'a str]),
    /// `OUT` is one of them, and the others lie beside it.
    Named(&'a [&'a str]),
}

/// A command, with all that decides its results besides the recordings.
pub struct Run<'a> {
    command: &'static str,
    pub(crate) args: &'a RunArgs,
    settings: Fingerprint,
    inputs: Guard,
    has_unknown_inputs: bool,
    rejected: Vec<Unlisted>,
    shared_file: Option<(&'a str, String)>,
    threads: usize,
    prepare_thread: fn(usize),
}

impl<'a> Run<'a> {
    /// `options` are those that change a result.
    pub fn new(command: &'static str, args: &'a RunArgs, options: &impl Serialize) -> Result<Self> {
        let mut run = Self {
            command,
            args,
            settings: Fingerprint::default(),
            inputs: Guard::default(),
            has_unknown_inputs: false,
            rejected: Vec::new(),
            shared_file: None,
            threads: threads::count(None),
            prepare_thread: |_| {},
        };
        run.depends_on(serde_json::to_vec(options)?);
        run.reads(if is_dash(&args.source) { Path::new("/dev/stdin") } else { &args.source });
        Ok(run)
    }

    /// Makes these bytes, such as a model's, part of the settings.
    pub fn depends_on(&mut self, bytes: impl AsRef<[u8]>) {
        self.settings.add(bytes);
    }

    /// Makes the description and the weights in a model's directory part of the settings.
    pub fn depends_on_model(&mut self, dir: &Path) -> Result<()> {
        [DESCRIPTION_FILE, WEIGHTS_FILE].iter().try_for_each(|name| self.depends_on_file(&dir.join(name)))
    }

    /// Makes a file's content part of the settings, and the file an input.
    pub fn depends_on_file(&mut self, path: &Path) -> Result<()> {
        self.depends_on(fingerprint::of_file(path)?);
        self.reads(path);
        Ok(())
    }

    /// Makes a file an input, which is never replaced.
    pub fn reads(&mut self, path: &Path) {
        self.inputs.add(path);
    }

    /// Uses `count` threads. Each worker first calls `prepare` with its share, which is above 1 when recordings are few.
    pub fn set_threads(&mut self, count: usize, prepare: fn(usize)) {
        self.threads = count;
        self.prepare_thread = prepare;
    }

    /// Has [`each`](Self::each) also write a file that depends on the settings alone.
    pub fn set_shared_file(&mut self, name: &'a str, text: String) {
        self.shared_file = Some((name, text));
    }

    /// Makes each recording's results in the folder `OUT`, unless they are up to date. `work` gets a path for each of the
    /// recording's `names`; a name that ends in `/` is a subfolder for audio files. If anything is in the way, nothing starts.
    pub fn each(
        mut self,
        mut recordings: Recordings,
        names: impl Fn(&Recording) -> Vec<String> + Sync,
        work: impl Fn(&Recording, &[PathBuf]) -> Result<Warnings> + Sync,
    ) -> Result<()> {
        let RunArgs { source, out, .. } = self.args;
        let folder = Folder::open(out, Workspace::in_folder(out)?)?;
        if folder.has_results() {
            recordings.leave_out(|path| folder.made(self.command, path));
            ensure!(!recordings.found.is_empty(), "{} holds only this command's own results", source.display());
        }
        self.take_inputs(&recordings);
        let terms = self.terms();
        let states = self.on_all_threads(&recordings.found, |recording| {
            let job = Job { results: names(recording), origin: recording.origin(), content: &|| recording.content() };
            folder.state(&terms, &job)
        })?;
        self.write_shared_file(&folder, &terms)?;

        let total = states.len();
        let to_do: Vec<_> =
            recordings.found.iter().zip(states).filter(|(_, state)| *state != State::UpToDate).collect();
        let tally = Tally::new(self.command, total - to_do.len(), total, &self.rejected);
        self.on_all_threads(&to_do, |(recording, state)| {
            let job = Job { results: names(recording), origin: recording.origin(), content: &|| recording.content() };
            tally.attempt(recording.id(), || match state {
                State::Edited(path) => bail!(edited(path)),
                _ => folder.make(&terms, &job, |paths| work(recording, paths)),
            })
        })?;
        tally.finish(self.args)
    }

    /// Makes one recording's result in the file `OUT`, which is replaced. If `OUT` is a stream, `work` gets that itself.
    pub fn one(mut self, recording: &Recording, work: impl FnOnce(&Path) -> Result<Warnings>) -> Result<()> {
        let out = &self.args.out;
        recording.file().into_iter().for_each(|file| self.reads(file));
        self.inputs.check(if is_dash(out) { Path::new("/dev/stdout") } else { out })?;
        let outcome = if is_stream(out) { work(out) } else { write_whole(out, work) };
        // A signal also ends the programs that read and write for us, and that is no fault of the recording.
        for warning in outcome.map_err(|error| signals::check().err().map_or(error, Into::into))? {
            auricle_stage::note!("warning: {}: {warning}", recording.id());
        }
        Ok(())
    }

    /// As [`together`](Self::together), for recordings.
    pub fn recordings_together(
        mut self,
        recordings: &Recordings,
        joined: Joined,
        work: impl Fn(&Recording, &Path) -> Result<Warnings> + Sync,
        join: impl FnOnce(&[(&Recording, PathBuf)], &[PathBuf]) -> Result<()>,
    ) -> Result<()> {
        self.take_inputs(recordings);
        self.together(&recordings.found, joined, work, join)
    }

    /// Makes files that all utterances share, unless they are up to date. `work` writes one utterance's part to a path,
    /// and a run that is stopped keeps those. `join` gets the parts that succeeded, in order, and a path for each name.
    pub fn together<U: Utterance>(
        mut self,
        utterances: &[U],
        joined: Joined,
        work: impl Fn(&U, &Path) -> Result<Warnings> + Sync,
        join: impl FnOnce(&[(&U, PathBuf)], &[PathBuf]) -> Result<()>,
    ) -> Result<()> {
        let RunArgs { source, out, .. } = self.args;
        let (folder, names) = match joined {
            Joined::InFolder(names) => (Folder::open(out, Workspace::in_folder(out)?)?, names),
            Joined::Named(names) => {
                (Folder::open(parent(out), Workspace::beside(&out.with_file_name(names[0]))?)?, names)
            }
        };
        let terms = self.terms();
        let contents = self.on_all_threads(utterances, |utterance| Ok(utterance.content()))?;
        let place = real_path(&folder.workspace.dir);
        let job = Job {
            results: names.iter().map(|&name| name.into()).collect(),
            origin: (!is_stream(source)).then(|| source.canonicalize().unwrap_or(source.clone()).display().to_string()),
            content: &|| joined_content(&place, &contents),
        };
        match folder.state(&terms, &job)? {
            State::UpToDate => return Tally::new("", contents.len(), contents.len(), &self.rejected).finish(self.args),
            State::Edited(path) => bail!(edited(&path)),
            State::ToDo => {}
        }

        let parts_dir = folder.workspace.dir.join(format!("parts of {}", self.command));
        let unkept = folder.workspace.scratch()?;
        let part = |(at, content): (usize, &Option<String>)| match content {
            Some(content) => parts_dir.join(Fingerprint::default().add(&terms.settings).add(content).finish()),
            None => unkept.path.join(at.to_string()),
        };
        let parts: Vec<_> = utterances.iter().zip(contents.iter().enumerate().map(part)).collect();
        let to_do: Vec<_> = parts.iter().filter(|(_, path)| !path.exists()).collect();
        let tally = Tally::new(self.command, parts.len() - to_do.len(), parts.len(), &self.rejected);
        self.on_all_threads(&to_do, |(utterance, path)| {
            tally.attempt(utterance.id(), || {
                let scratch = folder.workspace.scratch()?;
                let file = scratch.path.join(names[0]);
                let warnings =
                    work(utterance, &file).map_err(|error| in_users_terms(error, &scratch.path, &folder.root))?;
                publish(&file, path).map(|()| warnings)
            })
        })?;

        let (parts, contents): (Vec<_>, Vec<_>) =
            parts.into_iter().zip(contents.iter().cloned()).filter(|((_, path), _)| path.exists()).unzip();
        // With no part at all, earlier results are worth more than empty files.
        if !parts.is_empty() {
            let job = Job { content: &|| joined_content(&place, &contents), ..job };
            folder.make(&terms, &job, |paths| join(&parts, paths))?;
        }
        // What stays costs only space.
        let _ = fs::remove_dir_all(parts_dir);
        tally.finish(self.args)
    }

    fn take_inputs(&mut self, recordings: &Recordings) {
        recordings.for_each_file(&self.args.source, |file| self.inputs.add(file));
        self.has_unknown_inputs = recordings.has_rejected_lines();
        self.rejected.clone_from(&recordings.rejected);
    }

    fn terms(&mut self) -> Terms {
        Terms {
            command: self.command,
            settings: self.settings.finish(),
            overwrite: self.args.overwrite,
            inputs: std::mem::take(&mut self.inputs),
            has_unknown_inputs: self.has_unknown_inputs,
        }
    }

    fn write_shared_file(&self, folder: &Folder, terms: &Terms) -> Result<()> {
        let Some((name, text)) = &self.shared_file else { return Ok(()) };
        let job = Job { results: vec![(*name).into()], origin: None, content: &|| Some(String::new()) };
        match folder.state(terms, &job)? {
            State::UpToDate => Ok(()),
            State::ToDo => folder.make(terms, &job, |paths| auricle_stage::atomic::write(&paths[0], text)),
            State::Edited(path) => bail!(edited(&path)),
        }
    }

    /// The first error ends it, once the work in hand is done.
    fn on_all_threads<T: Sync, R: Send>(&self, items: &[T], work: impl Fn(&T) -> Result<R> + Sync) -> Result<Vec<R>> {
        let workers = self.threads.min(items.len()).max(1);
        let (prepare, share) = (self.prepare_thread, self.threads / workers);
        let pool =
            rayon::ThreadPoolBuilder::new().num_threads(workers).start_handler(move |_| prepare(share)).build()?;
        let unless_stopped = |item| {
            signals::check()?;
            work(item)
        };
        pool.install(|| items.par_iter().with_max_len(1).map(unless_stopped).collect())
    }
}

fn write_whole(file: &Path, work: impl FnOnce(&Path) -> Result<Warnings>) -> Result<Warnings> {
    let workspace = Workspace::beside(file)?;
    let scratch = workspace.scratch()?;
    let path = scratch.path.join(file.file_name().unwrap_or_default());
    let warnings = work(&path).map_err(|error| in_users_terms(error, &scratch.path, parent(file)))?;
    publish(&path, file).map(|()| warnings)
}

/// The results' `place` counts, since an index names its archive by an absolute path.
fn joined_content(place: &Path, contents: &[Option<String>]) -> Option<String> {
    let mut all = Fingerprint::default();
    all.add(place.as_os_str().as_encoded_bytes());
    for content in contents {
        all.add(content.as_ref()?);
    }
    Some(all.finish())
}

fn parent(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}
