//! The flags that all commands have.

use std::path::PathBuf;

use anyhow::Result;
use auricle_engine::ModelFile;
use auricle_runner::{Run, RunArgs};
use auricle_stage::threads;
use serde::Serialize;

#[derive(clap::Args)]
pub struct SharedArgs {
    #[command(flatten)]
    pub run: RunArgs,
    /// The directory that a training wrote, or its model.onnx [default: the built-in model]
    #[arg(long, value_name = "DIR")]
    model: Option<PathBuf>,
    /// Recordings to work on at once [default: the job's allowance, else all cores]
    #[arg(long, value_name = "N", value_parser = clap::builder::RangedU64ValueParser::<usize>::new().range(1..=1024))]
    threads: Option<usize>,
}

impl SharedArgs {
    pub fn model(&self, built_in: fn() -> ModelFile) -> Result<ModelFile> {
        Ok(self.model.as_ref().map_or_else(|| Ok(built_in()), ModelFile::read)?)
    }

    pub fn start(&self, command: &'static str, model: &ModelFile, options: &impl Serialize) -> Result<Run<'_>> {
        let mut run = Run::new(command, &self.run, options)?;
        run.depends_on(&model.bytes);
        run.set_threads(threads::count(self.threads), |_| {});
        Ok(run)
    }
}
