//! The flags that all three trainings take.

use std::path::{Path, PathBuf};

use anyhow::Result;
use auricle_stage::usage;
use auricle_trainer::TrainArgs;

#[derive(clap::Args)]
pub struct DataArgs {
    #[command(flatten)]
    pub train: TrainArgs,
    /// Frame labels from this trained recogniser, which aligns the dataset's transcripts
    #[arg(long, value_name = "DIR", group = "labels")]
    pub aligner: Option<PathBuf>,
    /// Frame labels from Kaldi's alignments of pdf ids: ark or scp files
    #[arg(long, value_name = "FILE", num_args = 1.., group = "labels", help_heading = KALDI)]
    pub alignments: Vec<PathBuf>,
    /// Frame labels from this CTM. A dataset gets its own from featurize
    #[arg(long, value_name = "FILE", group = "labels", help_heading = KALDI)]
    pub ctm: Option<PathBuf>,
    /// A list of the utterances to validate on [default: a tenth]
    #[arg(long, value_name = "FILE", help_heading = KALDI)]
    pub valid: Option<PathBuf>,
}

pub const KALDI: &str = "Kaldi (--data may be a data directory, or an ark or scp file of clean features)";

impl DataArgs {
    /// Refuses an `--out` that is one of the run's inputs, which `--restart` would move away.
    pub fn keep_apart(&self, models: &[(&str, Option<&Path>)]) -> Result<()> {
        let Some(out) = self.train.out.as_ref().and_then(|out| out.canonicalize().ok()) else { return Ok(()) };
        let own = [("--data", self.train.data.as_deref()), ("--aligner", self.aligner.as_deref())];
        let is_out = |dir: &Path| dir.canonicalize().is_ok_and(|dir| dir == out);
        match own.iter().chain(models).find(|(_, dir)| dir.is_some_and(is_out)) {
            Some((flag, _)) => Err(usage(format!("--out is also {flag}; give this run a directory of its own"))),
            None => Ok(()),
        }
    }
}
