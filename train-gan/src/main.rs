//! `train-gan`: trains a denoiser in alternating regression and LSGAN phases.

mod crops;
mod gan;
mod network;
mod regression;
mod settings;
mod validation;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use auricle_corpus::Dataset;
use auricle_nets::mimic::WaveMimic;
use auricle_trainer::{Job, Session, TrainArgs, device};
use clap::Parser;

use crate::crops::Crops;
use crate::gan::Gan;
use crate::settings::GanSettings;
use crate::validation::ValidationSet;

/// Trains a denoiser in alternating regression and LSGAN phases. Its settings are the recipe's [gan] section.
#[derive(Parser)]
#[command(name = "train-gan", version)]
struct Args {
    #[command(flatten)]
    train: TrainArgs,
    /// Add the mimic loss, through the critic that train-mimic wrote to this directory
    #[arg(long, value_name = "DIR")]
    critic: Option<PathBuf>,
}

#[global_allocator]
static ALLOCATOR: auricle_tensors::PatientAllocator = auricle_tensors::PatientAllocator;

fn main() -> ExitCode {
    auricle_stage::main(|| run(&auricle_stage::arguments()))
}

fn run(Args { train: args, critic }: &Args) -> Result<()> {
    if args.check_device {
        return device::check(args.device);
    }
    let settings = args.settings("gan", &GanSettings::default())?;
    let session = Session::start(args)?;
    let backend = session.backend(&settings.train);
    let dataset = Dataset::open(session.data())?;
    let crops = Crops::new(&dataset, &settings)?;
    let valid = ValidationSet::read(&dataset, &settings, session.threads())?;
    let critic =
        critic.as_ref().map(|dir| WaveMimic::load(dir, settings.mimic.match_all, dataset.sample_rate(), backend));
    let mut gan = Gan::new(&settings, &crops, crops.band(), valid, backend)?;
    gan.critic = critic.transpose()?;

    let mut job = Job::new("train-gan", "gan", &settings, &settings.train)?.ignoring("discriminator.weights");
    job = job.input("data", dataset.fingerprint());
    if let Some(discriminator) = &gan.discriminator {
        job = job.input("discriminator trunk", discriminator.trunk_fingerprint());
    }
    if let Some(critic) = &gan.critic {
        job = job.input("critic", critic.fingerprint());
    }
    session.train(job, &gan, &crops)
}
