//! Progress and failures. One bad recording doesn't stop the others; a signal or a full disk does.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Result, anyhow, ensure};
use auricle_lists::Unlisted;
use auricle_stage::atomic::NoRoom;
use auricle_stage::{Progress, Stopped, Usage, catch_panic, signals};

use crate::args::RunArgs;
use crate::recording::Warnings;

/// Threads may share it.
pub(crate) struct Tally {
    progress: Progress,
    up_to_date: usize,
    done: AtomicUsize,
    failed: AtomicUsize,
}

impl Tally {
    /// The rejects are its first failures.
    pub(crate) fn new(label: &str, up_to_date: usize, total: usize, rejected: &[Unlisted]) -> Self {
        let progress = Progress::resumed(label, up_to_date as u64, total as u64);
        let tally = Self { progress, up_to_date, done: AtomicUsize::new(0), failed: AtomicUsize::new(0) };
        for Unlisted { place, reason, detail, .. } in rejected {
            match *reason {
                // Its recording is listed all the same.
                "bad-transcript" => tally.progress.say(&format!("warning: {place}: {detail}")),
                _ => tally.fail(place, detail),
            }
        }
        tally
    }

    /// Does the work on one utterance, reports how it went, and says whether it succeeded.
    pub(crate) fn attempt(&self, id: &str, work: impl FnOnce() -> Result<Warnings>) -> Result<bool> {
        signals::check()?;
        let outcome = catch_panic(work).map_err(anyhow::Error::from).flatten();
        self.progress.advance(1);
        match outcome {
            Ok(warnings) => {
                warnings.iter().for_each(|warning| self.progress.say(&format!("warning: {id}: {warning}")));
                self.done.fetch_add(1, Ordering::Relaxed);
                Ok(true)
            }
            Err(error) if ends_the_run(&error) => Err(error),
            Err(error) => {
                // A signal also ends the commands that give audio, and that is no fault of the recording.
                signals::check()?;
                self.fail(id, &format!("{error:#}"));
                Ok(false)
            }
        }
    }

    /// Says how much `OUT` holds, and fails if that is not everything.
    pub(crate) fn finish(self, args: &RunArgs) -> Result<()> {
        drop(self.progress);
        let (done, failed) = (self.done.into_inner(), self.failed.into_inner());
        let total = done + failed + self.up_to_date;
        auricle_stage::say!("{}: {done} done, {} up to date", args.out.display(), self.up_to_date);
        ensure!(failed == 0, "{failed} of the {total} utterances in {} failed, as said above", args.source.display());
        Ok(())
    }

    fn fail(&self, place: &str, cause: &str) {
        self.progress.say(&format!("error: {place}: {cause}"));
        self.failed.fetch_add(1, Ordering::Relaxed);
    }
}

/// [`NoRoom`], reworded.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct FullDisk(String);

fn ends_the_run(error: &anyhow::Error) -> bool {
    error.is::<Stopped>() || error.is::<Usage>() || error.is::<NoRoom>() || error.is::<FullDisk>()
}

/// Makes an error of the work name the places in `root`, and not those in `scratch`, which the user never sees.
pub(crate) fn in_users_terms(error: anyhow::Error, scratch: &Path, root: &Path) -> anyhow::Error {
    if error.is::<Stopped>() || error.is::<Usage>() {
        return error;
    }
    let [scratch, root] = [scratch, root].map(|folder| folder.join("").display().to_string());
    let message = format!("{error:#}").replace(&scratch, &root);
    if error.is::<NoRoom>() { FullDisk(message).into() } else { anyhow!(message) }
}
