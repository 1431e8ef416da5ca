//! `train-ppg`: trains a phone recogniser and a synthesiser of one voice, and uses them.

mod apply;
mod frames;
mod recognizer;
mod synthesizer;

use std::process::ExitCode;

use anyhow::Result;
use auricle_trainer::TrainArgs;
use clap::Parser;

/// Trains a phone recogniser and a synthesiser of one voice, and uses them.
#[derive(Parser)]
#[command(name = "train-ppg", version)]
enum Command {
    /// Trains a CTC recogniser of phones or characters. Its settings are the recipe's [recognizer] section
    #[command(override_usage = "train-ppg recognizer --data <DIR> --out <DIR> [OPTIONS]")]
    Recognizer(TrainArgs),
    /// Trains a synthesiser of one voice on a recogniser's posteriorgrams. Its settings are the [synthesizer] section
    #[command(override_usage = "train-ppg synthesizer --recognizer <DIR> --data <DIR> --out <DIR> [OPTIONS]")]
    Synthesizer(synthesizer::Args),
    /// Writes posteriorgrams, each frame's best label, and the decoded phones
    Posteriors(apply::posteriors::Args),
    /// Aligns transcripts with their audio, and writes CTM and frame labels
    Align(apply::align::Args),
    /// Turns anyone's speech into a synthesiser's voice
    Convert(apply::convert::Args),
}

#[global_allocator]
static ALLOCATOR: auricle_tensors::PatientAllocator = auricle_tensors::PatientAllocator;

fn main() -> ExitCode {
    auricle_stage::main(|| run(auricle_stage::arguments()))
}

fn run(command: Command) -> Result<()> {
    match command {
        Command::Recognizer(args) => recognizer::train(&args),
        Command::Synthesizer(args) => synthesizer::train(&args),
        Command::Posteriors(args) => apply::posteriors::run(&args),
        Command::Align(args) => apply::align::run(&args),
        Command::Convert(args) => apply::convert::run(&args),
    }
}
