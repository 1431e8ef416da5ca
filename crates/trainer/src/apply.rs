//! What the commands that run a trained model on a user's recordings share. One bad recording doesn't stop the others.

use std::fmt::Display;
use std::path::Path;

use anyhow::{Result, ensure};
use auricle_audio::{Channel, MonoReader};
use auricle_lists::{Entries, Entry, Listing, Options, list_packed};
use auricle_stage::atomic::NoRoom;
use auricle_stage::{Progress, Stopped, signals};

/// The recordings that a command's `IN` names.
pub struct Recordings<'a> {
    input: &'a Path,
    /// What was found, and what was rejected unread.
    pub listing: Listing<Entries>,
}

impl<'a> Recordings<'a> {
    /// Lists a file, a folder or a list, which must hold something.
    pub fn list(input: &'a Path, allow_commands: bool) -> Result<Self> {
        let listing = list_packed(input, &Options { allow_commands, ..Options::default() })?;
        ensure!(listing.entries.len() + listing.rejected.len() > 0, "{} holds no audio", input.display());
        Ok(Self { input, listing })
    }

    /// Starts the count, with the rejects as its first failures.
    pub fn tally(&self, label: &str) -> Tally<'a> {
        let Listing { entries, rejected, .. } = &self.listing;
        let mut tally = Tally::new(label, self.input, entries.len() + rejected.len());
        rejected.iter().for_each(|each| tally.fail(&each.place, &each.detail));
        tally
    }

    /// Gives each recording to `process`, as one channel at `rate_hz`.
    pub fn each(
        &self,
        label: &str,
        rate_hz: u32,
        mut process: impl FnMut(&Entry, &mut MonoReader) -> Result<()>,
    ) -> Result<Tally<'a>> {
        let mut tally = self.tally(label);
        for entry in self.listing.entries.iter() {
            signals::check()?;
            let notes = entry.open(rate_hz, Channel::default()).map_err(anyhow::Error::from).and_then(|mut reader| {
                process(&entry, &mut reader)?;
                Ok(reader.notes())
            });
            tally.record(&entry.id, notes)?;
        }
        Ok(tally)
    }
}

/// A command's progress, and its count of failures.
pub struct Tally<'a> {
    input: &'a Path,
    progress: Progress,
    total: usize,
    failed: usize,
}

impl<'a> Tally<'a> {
    /// For the `total` utterances of `input`.
    pub fn new(label: &str, input: &'a Path, total: usize) -> Self {
        Self { input, progress: Progress::new(label, total as u64), total, failed: 0 }
    }

    /// Reports an utterance's warnings or its error, and says whether it succeeded. A signal or a full disk ends the command.
    pub fn record(&mut self, id: &str, outcome: Result<Vec<impl Display>>) -> Result<bool> {
        match outcome {
            Ok(notes) => {
                notes.iter().for_each(|note| self.progress.say(&format!("warning: {id}: {note}")));
                self.progress.advance(1);
                Ok(true)
            }
            Err(error) if error.is::<Stopped>() || error.is::<NoRoom>() => Err(error),
            Err(error) => {
                // A signal also ends the commands that give audio, and that is no fault of the recording.
                signals::check()?;
                self.fail(id, &format!("{error:#}"));
                Ok(false)
            }
        }
    }

    /// If not, earlier results are worth more than empty files.
    pub fn any_succeeded(&self) -> bool {
        self.failed < self.total
    }

    /// Says how much `out` holds, and fails if that is not everything.
    pub fn finish(self, out: &Path) -> Result<()> {
        let Self { input, progress, total, failed } = self;
        drop(progress);
        println!("{}: {} of {total} utterances", out.display(), total - failed);
        ensure!(failed == 0, "{failed} of the {total} utterances in {} failed, as said above", input.display());
        Ok(())
    }

    fn fail(&mut self, place: &str, cause: &str) {
        self.progress.say(&format!("error: {place}: {cause}"));
        self.progress.advance(1);
        self.failed += 1;
    }
}
