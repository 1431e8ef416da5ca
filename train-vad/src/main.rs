//! `train-vad`: trains a voice activity detector on a dataset or on patch files.

mod causal;
mod classifier;
mod cnn;
mod detect;
mod scenes;
mod settings;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use auricle_stage::usage;
use auricle_trainer::TrainArgs;
use clap::{Parser, Subcommand};

use crate::detect::DetectArgs;
use crate::settings::{NetworkKind, VadSettings};

/// Trains a voice activity detector. Its settings are the recipe's [vad] section.
///
/// --data is a dataset that featurize wrote, or patch files (*.tfrecords, *.hdf5, *.parquet) from any program: a folder
/// with train/ and valid/, or one file or folder with --valid beside it. Patches train the reference CNN.
#[derive(Parser)]
#[command(name = "train-vad", version, args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
#[command(
    override_usage = "train-vad --data <DIR> --out <DIR> [OPTIONS]\n       train-vad detect --model <DIR> [OPTIONS] <IN> <OUT>"
)]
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
    let has_patches = args.train.data.as_deref().is_some_and(cnn::files::holds_patches);
    // Each network has its own defaults, so the settings are read once to learn which one is wanted.
    let usual = if has_patches { NetworkKind::Cnn } else { NetworkKind::Causal };
    let network = args.train.settings(&VadSettings::defaults(usual))?.network;
    auricle_trainer::train(&args.train, &VadSettings::defaults(network), |session, settings| {
        let data = session.data().display();
        match (network, has_patches) {
            (NetworkKind::Cnn, true) => cnn::files::train(session, &settings, args.valid.as_deref()),
            (NetworkKind::Causal, true) => Err(usage(format!(
                "{data} holds patches, which only the CNN can learn from. Pass --set network=cnn, or give a dataset \
                 that featurize wrote with --layout utterances."
            ))),
            (_, false) if args.valid.is_some() => Err(usage(format!(
                "--valid is for patch files (*.tfrecords, *.hdf5 or *.parquet), and there are none in {data}. \
                 A dataset has its own validation split."
            ))),
            (NetworkKind::Cnn, false) => cnn::scenes::train(session, &settings),
            (NetworkKind::Causal, false) => causal::train(session, &settings),
        }
    })
}
