//! `adapt`: the two stages of `make adapt` that no other program has. Neither needs libtorch.

mod clips;
mod deliver;
mod harvest;
mod pauses;
mod pieces;
mod place;
mod recipe;
mod remix;

use std::process::ExitCode;

use clap::Parser;

/// The first and the last stage of adapting the shipped models to noisy recordings. `make adapt` runs them all.
#[derive(Parser)]
#[command(name = "adapt", version)]
enum Command {
    /// Holds some recordings apart, and takes noise, speech and a recipe from the rest
    Harvest(harvest::Args),
    /// Copies the model that a report has chosen
    Deliver(deliver::Args),
}

fn main() -> ExitCode {
    auricle_stage::main(|| match auricle_stage::arguments() {
        Command::Harvest(args) => harvest::run(&args),
        Command::Deliver(args) => deliver::run(&args),
    })
}
