//! The commands that use a trained model on any audio, and what they share.

pub mod align;
pub mod convert;
mod pieces;
pub mod posteriors;

use std::path::PathBuf;

use anyhow::Result;
use auricle_runner::{Run, RunArgs};
use auricle_trainer::device::DeviceArgs;
use serde::Serialize;
use tch::Device;

#[derive(clap::Args)]
pub struct Source {
    #[command(flatten)]
    run: RunArgs,
    /// The trained model's directory
    #[arg(long, value_name = "DIR")]
    model: PathBuf,
    #[command(flatten)]
    device: DeviceArgs,
}

impl Source {
    /// Sets libtorch up, for this thread and for the run's.
    fn start(&self, command: &'static str, options: &impl Serialize) -> Result<(Device, Run<'_>)> {
        let device = self.device.start()?;
        let mut run = Run::new(command, &self.run, options)?;
        run.set_threads(self.device.workers(device), auricle_tensors::init);
        Ok((device, run))
    }
}
