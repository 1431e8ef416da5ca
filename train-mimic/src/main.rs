//! `train-mimic`: trains a mapper that cleans features for a recogniser, and uses it.

mod actor;
mod args;
mod critic;
mod features;
mod labels;
mod map;
mod source;

#[cfg(test)]
mod expected;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

/// Trains a mapper that cleans features for a recogniser, and uses it.
#[derive(Parser)]
#[command(name = "train-mimic", version)]
enum Command {
    /// Trains a frame classifier on clean speech. Its settings are the recipe's [critic] section
    #[command(override_usage = "train-mimic critic --data <DIR> --out <DIR> [OPTIONS]")]
    Critic(args::DataArgs),
    /// Trains a mapper from noisy to clean features by their squared error. Its settings are the [actor] section
    #[command(override_usage = "train-mimic actor --data <DIR> --out <DIR> [OPTIONS]")]
    Actor(actor::ActorArgs),
    /// Trains the mapper through a frozen critic. Its settings are the [mimic] section
    #[command(override_usage = "train-mimic mimic --critic <DIR> --data <DIR> --out <DIR> [OPTIONS]")]
    Mimic(actor::MimicArgs),
    /// Writes cleaned features, as Kaldi's ark and scp, or as arrays for Whisper
    Map(map::Args),
}

#[global_allocator]
static ALLOCATOR: auricle_tensors::PatientAllocator = auricle_tensors::PatientAllocator;

fn main() -> ExitCode {
    auricle_stage::main(|| run(auricle_stage::arguments()))
}

fn run(command: Command) -> Result<()> {
    match command {
        Command::Critic(args) => critic::train(&args),
        Command::Actor(args) => actor::train_by_mse(&args),
        Command::Mimic(args) => actor::train_by_mimicry(&args),
        Command::Map(args) => map::run(&args),
    }
}
