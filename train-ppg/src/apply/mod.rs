//! The commands that use a trained model on any audio, and what they share.

pub mod align;
pub mod convert;
mod pieces;
pub mod posteriors;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use auricle_audio::{Channel, MonoReader};
use auricle_lists::{Entries, Entry, Listing, Options, list_packed, safe_path};
use auricle_stage::{Progress, Stopped, signals};
use auricle_trainer::device::DeviceArgs;
use tch::Device;

#[derive(clap::Args)]
pub struct Source {
    /// An audio file, a folder of audio, or a list
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The folder to write to
    #[arg(value_name = "OUT")]
    out: PathBuf,
    /// The trained model's directory
    #[arg(long, value_name = "DIR")]
    model: PathBuf,
    /// Run the commands that a list gives in place of files
    #[arg(long)]
    allow_commands: bool,
    #[command(flatten)]
    device: DeviceArgs,
}

/// The utterances of a command.
struct Work(Listing<Entries>);

impl Source {
    /// Sets libtorch up, and lists the input.
    fn start(&self) -> Result<(Device, Work)> {
        let device = self.device.start()?;
        let listing = list_packed(&self.input, &Options { allow_commands: self.allow_commands, ..Options::default() })?;
        ensure!(listing.entries.len() + listing.rejected.len() > 0, "{} holds no audio", self.input.display());
        Ok((device, Work(listing)))
    }

    /// An utterance's file in the output folder.
    fn output(&self, entry: &Entry, extension: &str) -> PathBuf {
        self.out.join(safe_path(&entry.id)).with_added_extension(extension)
    }
}

impl Work {
    /// Gives each utterance to `process`, and counts those that fail. One bad file doesn't stop the others.
    fn each(
        &self,
        label: &str,
        rate_hz: u32,
        mut process: impl FnMut(&Entry, &mut MonoReader) -> Result<()>,
    ) -> Result<usize> {
        let Listing { entries, rejected, .. } = &self.0;
        let (progress, mut failed) = (Progress::new(label, entries.len() as u64), rejected.len());
        rejected.iter().for_each(|each| progress.say(&format!("error: {}: {}", each.place, each.detail)));
        for entry in entries.iter() {
            signals::check()?;
            let notes = entry.open(rate_hz, Channel::default()).map_err(anyhow::Error::from).and_then(|mut reader| {
                process(&entry, &mut reader)?;
                Ok(reader.notes())
            });
            match notes {
                Ok(notes) => notes.iter().for_each(|note| progress.say(&format!("warning: {}: {note}", entry.id))),
                Err(error) if error.is::<Stopped>() => return Err(error),
                Err(error) => {
                    progress.say(&format!("error: {}: {error:#}", entry.id));
                    failed += 1;
                }
            }
            progress.advance(1);
        }
        Ok(failed)
    }

    /// Says what was written, and fails if anything was not.
    fn finish(&self, source: &Source, failed: usize) -> Result<()> {
        let total = self.0.entries.len() + self.0.rejected.len();
        println!("{}: {} of {total} utterances", source.out.display(), total - failed);
        ensure!(failed == 0, "{failed} of the {total} utterances in {} failed, as said above", source.input.display());
        Ok(())
    }
}
