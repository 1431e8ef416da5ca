//! Scores models and other systems' outputs, and writes the report.
//!
//! A command builds a [`job::Job`] from one or more [`family::Family`]s. A family knows how to score its utterances
//! and how to show them; statistics, files, gates and the rest of the report are the same for all.

mod audio_files;
mod cli;
mod conditions;
mod conversion;
mod detection;
mod enhancement;
mod family;
mod frames;
mod gate;
mod held_out;
mod job;
mod metric;
mod model;
mod models;
mod names;
mod recognition;
mod recognizer;
mod report;
mod score_files;
mod scores;
mod seeds;
mod settings;
mod summary;
mod tables;
mod trial;
mod workers;

use cli::Command;

fn main() -> std::process::ExitCode {
    let command: Command = auricle_stage::arguments();
    auricle_stage::main(|| match &command {
        Command::Models(args) => models::job(args)?.run(&args.shared),
        Command::Enhance(args) => enhancement::files::job(args)?.run(&args.shared),
        Command::Vad(args) => detection::files::job(args)?.run(&args.shared),
    })
}
