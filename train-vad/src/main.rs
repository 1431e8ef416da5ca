//! `train-vad`: trains a voice activity detector on a dataset or on patch files.

mod batches;
mod detect;
mod settings;
mod source;
mod validation;
mod voice;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use auricle_trainer::{Job, Session, TrainArgs, device};
use clap::{Parser, Subcommand};

use crate::detect::DetectArgs;
use crate::settings::{NetworkKind, VadSettings};
use crate::source::Source;
use crate::validation::ValidationSet;
use crate::voice::Voice;

/// Trains a voice activity detector. Its settings are the recipe's [vad] section.
///
/// --data is a dataset that featurize wrote, or patch files (*.tfrecords, *.hdf5, *.parquet) from any program: a folder
/// with train/ and valid/, or one file or folder with --valid beside it. Patches train the reference CNN.
#[derive(Parser)]
#[command(name = "train-vad", version, args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    train: TrainArgs,
    /// The patch files to validate on [default: valid/ under --data]
    #[arg(long, value_name = "DIR")]
    valid: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Command {
    /// Writes a trained detector's probabilities for any audio
    Detect(DetectArgs),
}

#[global_allocator]
static ALLOCATOR: auricle_tensors::PatientAllocator = auricle_tensors::PatientAllocator;

fn main() -> ExitCode {
    auricle_stage::main(|| run(&auricle_stage::arguments()))
}

fn run(args: &Args) -> Result<()> {
    if let Some(Command::Detect(detect)) = &args.command {
        return detect::run(detect);
    }
    if args.train.check_device {
        return device::check(args.train.device);
    }
    let has_patches = args.train.data.as_deref().is_some_and(source::holds_patches);
    let settings = load_settings(&args.train, has_patches)?;
    let session = Session::start(&args.train)?;
    let source = if has_patches {
        Source::patches(session.data(), args.valid.as_deref(), &settings)?
    } else {
        Source::dataset(session.data(), args.valid.as_deref())?
    };
    let config = source.describe(&settings)?;
    let examples = batches::examples(&source, &config, &settings)?;
    let valid = ValidationSet::new(&source, &config, &settings)?;
    let voice = Voice::new(config, &settings, valid, session.backend(&settings.train));

    let job = Job::new("train-vad", "vad", &settings, &settings.train)?;
    let job = source.fingerprints().into_iter().fold(job, |job, (role, fingerprint)| job.input(role, fingerprint));
    session.train(job, &voice, &*examples)
}

/// Each network has its own defaults, so the settings are read once to learn which one is wanted.
fn load_settings(args: &TrainArgs, has_patches: bool) -> Result<VadSettings> {
    let usual = if has_patches { NetworkKind::Cnn } else { NetworkKind::Causal };
    let wanted = args.settings("vad", &VadSettings::defaults(usual))?.network;
    args.settings("vad", &VadSettings::defaults(wanted))
}
