//! `train-gan`: trains a denoiser in alternating regression and LSGAN phases.

mod crops;
mod family;
mod gan;
mod network;
mod regression;
mod settings;
mod validation;
mod validation_set;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use auricle_nets::mimic::WaveMimic;
use auricle_trainer::{Inputs, Session, TrainArgs};
use clap::Parser;

use crate::crops::Crops;
use crate::gan::Gan;
use crate::settings::GanSettings;
use crate::validation_set::ValidationSet;

/// Trains a denoiser in alternating regression and LSGAN phases. Its settings are the recipe's [gan] section.
#[derive(Parser)]
#[command(name = "train-gan", version, override_usage = "train-gan --data <DIR> --out <DIR> [OPTIONS]")]
struct Args {
    #[command(flatten)]
    train: TrainArgs,
    /// Add the mimic loss, through a Whisper model's folder, or a critic that train-mimic wrote
    #[arg(long, value_name = "DIR")]
    critic: Option<PathBuf>,
}

#[global_allocator]
static ALLOCATOR: auricle_tensors::PatientAllocator = auricle_tensors::PatientAllocator;

fn main() -> ExitCode {
    auricle_stage::main(|| {
        let args: Args = auricle_stage::arguments();
        auricle_trainer::train(&args.train, &GanSettings::default(), |session, settings| run(&args, session, settings))
    })
}

fn run(args: &Args, session: &Session, settings: GanSettings) -> Result<()> {
    let backend = session.backend(&settings.train);
    let dataset = session.dataset()?;
    if !session.has_first_defaults() {
        settings.mix.refuse_for_pairs(&dataset, &GanSettings::default().mix, "gan.mix")?;
    }
    let crops = Crops::new(&dataset, &settings)?;
    let valid = ValidationSet::read(&dataset, &settings, session.threads())?;
    let critic =
        args.critic.as_ref().map(|dir| WaveMimic::load(dir, settings.mimic.matching, dataset.sample_rate(), backend));
    let mut gan = Gan::new(&settings, &crops, crops.band(), valid, backend)?;
    gan.critic = critic.transpose()?;

    let mut inputs = Inputs::of(&dataset);
    if let Some(discriminator) = &gan.discriminator {
        inputs.add("discriminator trunk", discriminator.trunk_fingerprint());
    }
    if let Some((critic, dir)) = gan.critic.as_ref().zip(args.critic.as_ref()) {
        inputs.add_model("critic", critic.fingerprint(), dir);
    }
    session.train(&settings, &inputs, &gan, &crops)
}
