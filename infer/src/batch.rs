//! From `IN` and `OUT` to the work on each recording: where its results go, and whether they are there already.

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::SystemTime;

use anyhow::{Result, ensure};
use auricle_engine::ModelFile;
use auricle_lists::{Form, Options, safe_path};
use auricle_stage::{Progress, Stopped, Usage, fingerprint, threads, usage};
use rayon::prelude::*;
use serde::Serialize;

use crate::input::{Input, is_pipe};
use crate::output::{Unwritten, is_special};
use crate::stamp::{self, changed};

#[derive(clap::Args)]
pub struct BatchArgs {
    /// An audio file, a folder, a list, or - for standard input
    #[arg(value_name = "IN")]
    source: PathBuf,
    /// A folder, which gets the input's tree; for one recording also a file, or - for standard output
    pub out: PathBuf,
    /// The directory that a training wrote, or its model.onnx [default: the built-in model]
    #[arg(long, value_name = "DIR")]
    model: Option<PathBuf>,
    /// Recordings to work on at once [default: the job's allowance, else all cores]
    #[arg(long, value_name = "N", value_parser = clap::builder::RangedU64ValueParser::<usize>::new().range(1..=1024))]
    threads: Option<usize>,
    /// In a folder, replace files that another model, other options or another program made
    #[arg(long)]
    overwrite: bool,
    /// Run the commands that a list gives in place of files
    #[arg(long)]
    allow_commands: bool,
}

impl BatchArgs {
    pub fn model(&self, built_in: fn() -> ModelFile) -> Result<ModelFile> {
        Ok(self.model.as_ref().map_or_else(|| Ok(built_in()), ModelFile::read)?)
    }
}

pub struct Batch<'a> {
    args: &'a BatchArgs,
    pub inputs: Vec<Input>,
    /// Why each of the others could not be listed.
    unlisted: Vec<String>,
    /// Whether `OUT` is a folder, and not the one result itself.
    pub into_folder: bool,
}

impl<'a> Batch<'a> {
    pub fn list(args: &'a BatchArgs) -> Result<Self> {
        let (out, mut inputs, mut unlisted, mut single) = (&args.out, vec![Input::Pipe], Vec::new(), true);
        if is_special(&args.source) {
            let location = auricle_audio::Location::File(args.source.clone());
            inputs = vec![Input::Listed(auricle_lists::Entry::new(Input::Pipe.id(), location))];
        } else if !is_pipe(&args.source) {
            let listing = auricle_lists::list(
                &args.source,
                &Options { allow_commands: args.allow_commands, ..Options::default() },
            )?;
            // Results that lie within the input's folder are no input of the next run.
            let within = out.canonicalize().ok().zip(args.source.canonicalize().ok());
            let within = within.and_then(|(out, source)| Some(out.strip_prefix(source).ok()?.to_owned()));
            let is_input = |id: &str| {
                within.as_ref().is_none_or(|results| results == Path::new("") || !Path::new(id).starts_with(results))
            };
            inputs = listing.entries.into_iter().filter(|entry| is_input(&entry.id)).map(Input::Listed).collect();
            unlisted = listing.rejected.iter().map(|reject| format!("{}: {}", reject.place, reject.detail)).collect();
            single = listing.form == Form::File;
        }
        let looks_like_file =
            out.extension().is_some() && !out.is_dir() && !out.as_os_str().as_encoded_bytes().ends_with(b"/");
        let is_file = is_pipe(out) || out.is_file() || (is_special(out) && !out.is_dir());
        if is_file && !single {
            return Err(usage(format!(
                "{} is a folder or a list, so OUT must be a folder, which {} is not",
                args.source.display(),
                out.display()
            )));
        }
        Ok(Self { args, inputs, unlisted, into_folder: !(single && (is_file || looks_like_file)) })
    }

    /// Where `input`'s result of this kind goes.
    pub fn target(&self, input: &Input, extension: &str) -> PathBuf {
        let out = &self.args.out;
        if self.into_folder { out.join(safe_path(input.id())).with_added_extension(extension) } else { out.clone() }
    }

    /// Does `work` on every recording that lacks a result with one of the `extensions`. One that cannot be read is named,
    /// and fails the command once the others are done. `work` gets a way to warn.
    pub fn run(
        &self,
        (command, model, options): (&str, &ModelFile, &impl Serialize),
        extensions: &[&str],
        work: impl Fn(&Input, &dyn Fn(&str)) -> Result<()> + Sync,
    ) -> Result<()> {
        let oldest = self.oldest_target(extensions)?;
        if !self.into_folder {
            return work(&self.inputs[0], &|warning| eprintln!("warning: {warning}"));
        }
        let settings = serde_json::json!({ "model": fingerprint::of_bytes(&model.bytes), "options": options });
        let since = stamp::since(&self.args.out, command, settings, oldest.as_deref(), self.args.overwrite)?;
        let is_done = |input: &Input| extensions.iter().all(|extension| self.is_current(input, extension, since));
        let to_do: Vec<_> = self.inputs.iter().filter(|input| !is_done(input)).collect();

        let (progress, failed) = (Progress::new("recordings", to_do.len() as u64), AtomicUsize::new(0));
        let warn = |warning: &str| progress.say(&format!("warning: {warning}"));
        self.unlisted.iter().for_each(|reason| warn(reason));
        let attempt = |input: &&Input| {
            match work(input, &warn) {
                Err(error) if error.is::<Unwritten>() || error.is::<Stopped>() || error.is::<Usage>() => {
                    return Err(error);
                }
                Err(error) => {
                    warn(&format!("{error:#}"));
                    failed.fetch_add(1, Ordering::Relaxed);
                }
                Ok(()) => {}
            }
            progress.advance(1);
            Ok(())
        };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads::count(self.args.threads)).build()?;
        pool.install(|| to_do.par_iter().with_max_len(1).try_for_each(attempt))?;
        drop(progress);

        let (failed, skipped) = (failed.into_inner(), self.inputs.len() - to_do.len());
        println!("{}: {} done, {skipped} up to date", self.args.out.display(), to_do.len() - failed);
        let failed = failed + self.unlisted.len();
        ensure!(
            failed == 0,
            "{failed} of the recordings in {} could not be read; each is named above",
            self.args.source.display()
        );
        Ok(())
    }

    /// The oldest file in the place of a result. None may be an input, under any name.
    fn oldest_target(&self, extensions: &[&str]) -> Result<Option<PathBuf>> {
        let identity =
            |path: &Path| path.metadata().ok().filter(|found| found.is_file()).map(|found| (found.dev(), found.ino()));
        let source = if is_pipe(&self.args.source) { Path::new("/dev/stdin") } else { &self.args.source };
        let inputs: HashSet<_> =
            self.inputs.iter().filter_map(Input::path).chain([source]).filter_map(identity).collect();
        let mut oldest = None;
        for target in
            self.inputs.iter().flat_map(|input| extensions.iter().map(|extension| self.target(input, extension)))
        {
            if identity(if is_pipe(&target) { Path::new("/dev/stdout") } else { &target })
                .is_some_and(|file| inputs.contains(&file))
            {
                return Err(usage(format!(
                    "{} is an input, and is never overwritten. Choose another OUT.",
                    target.display()
                )));
            }
            oldest = oldest.into_iter().chain(changed(&target).map(|time| (time, target))).min();
        }
        Ok(oldest.map(|(_, target)| target))
    }

    /// Whether a result is no older than its settings, its audio and its list. A pipe or a command may give anything.
    fn is_current(&self, input: &Input, extension: &str, settings_since: Option<SystemTime>) -> bool {
        let audio = input.path().filter(|path| !is_special(path)).and_then(changed);
        let list = changed(&self.args.source).filter(|_| self.args.source.is_file());
        audio.is_some() && changed(&self.target(input, extension)) >= audio.max(list).max(settings_since)
    }
}
