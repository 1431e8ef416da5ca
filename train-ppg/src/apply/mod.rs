//! The commands that use a trained model on any audio, and what they share.

pub mod align;
pub mod convert;
mod pieces;
pub mod posteriors;

use std::path::PathBuf;

use anyhow::Result;
use auricle_lists::{Entry, safe_path};
use auricle_trainer::apply::Recordings;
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

impl Source {
    /// Sets libtorch up, and lists the input.
    fn start(&self) -> Result<(Device, Recordings<'_>)> {
        Ok((self.device.start()?, Recordings::list(&self.input, self.allow_commands)?))
    }

    /// An utterance's file in the output folder.
    fn output(&self, entry: &Entry, extension: &str) -> PathBuf {
        self.out.join(safe_path(&entry.id)).with_added_extension(extension)
    }
}
