//! The flags that every training stage takes.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use auricle_stage::duration;
use auricle_stage::settings::RecipeArgs;

use crate::Section;
use crate::device::DeviceChoice;
use crate::ranks::Workers;

/// See each field's help.
#[derive(Clone, Debug, clap::Args)]
pub struct TrainArgs {
    /// The directory that featurize wrote
    #[arg(long, value_name = "DIR", required_unless_present_any = ["check_device", "keys"])]
    pub data: Option<PathBuf>,
    /// The run's directory; the same command again resumes it
    #[arg(long, value_name = "DIR", required_unless_present_any = ["check_device", "keys"])]
    pub out: Option<PathBuf>,
    /// Validate on this dataset's validation split, in place of that of --data
    #[arg(long, value_name = "DIR")]
    pub valid_data: Option<PathBuf>,
    /// The recipe and overrides.
    #[command(flatten)]
    pub recipe: RecipeArgs,
    /// Train up to this step; a larger number continues a finished run
    #[arg(long, value_name = "N")]
    pub steps: Option<u64>,
    /// Decides the initial weights, the order of the data and all augmentation
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// Start from this model directory or safetensors file (the recipe's init.from)
    #[arg(long, value_name = "PATH")]
    pub init_from: Option<String>,
    /// Save and exit with code 75 before this much time has passed, such as 90m or 03:50:00
    #[arg(long, value_name = "TIME", value_parser = duration::parse)]
    pub max_time: Option<Duration>,
    /// auto, cpu, cuda or cuda:N
    #[arg(long, default_value = "auto")]
    pub device: DeviceChoice,
    /// CPU threads for each worker [default: the job's allowance]
    #[arg(long, value_name = "N", value_parser = clap::builder::RangedU64ValueParser::<usize>::new().range(1..=1024))]
    pub threads: Option<usize>,
    /// Start this many data-parallel processes on this machine, or `gpus` for one on each GPU
    #[arg(long, value_name = "N|gpus")]
    pub workers: Option<Workers>,
    /// How long a worker waits for the others; it must outlast a validation
    #[arg(long, value_name = "TIME", default_value = "10m", value_parser = duration::parse)]
    pub rank_timeout: Duration,
    /// If --out holds a run with other settings or data, move it aside and start again
    #[arg(long)]
    pub restart: bool,
    /// Say what libtorch finds, try --device, and exit
    #[arg(long)]
    pub check_device: bool,
    /// List every key of the recipe with its value and its meaning, and exit
    #[arg(long)]
    pub keys: bool,
}

impl TrainArgs {
    /// The stage's settings: `defaults`, then the recipe, then the flags.
    pub fn settings<S: Section>(&self, defaults: &S) -> Result<S> {
        let mut recipe = self.recipe.clone();
        recipe.set.extend(self.steps.into_iter().flat_map(|steps| [format!("steps={steps}"), "epochs=0".into()]));
        recipe.set.extend(self.seed.map(|seed| format!("seed={seed}")));
        recipe.set.extend(self.init_from.as_ref().map(|path| format!("init.from={path}")));
        recipe.load_over(S::NAME, defaults)
    }
}
