//! `infer`: a trained denoiser, detector or mapper on any audio, without libtorch.

mod args;
mod cuts;
mod enhance;
mod frames;
mod labels;
mod manifest;
mod map;
mod vad;

use std::ops::RangeInclusive;
use std::process::ExitCode;

use clap::Parser;

/// Cleans speech, or finds it, with the built-in models or with one that you trained.
#[derive(Parser)]
#[command(name = "infer", version)]
enum Command {
    /// Remove noise. The output has the input's length, alignment, rate and channels
    Enhance(enhance::Args),
    /// Find speech: probabilities, segments or cut audio
    Vad(vad::Args),
    /// Write cleaned features for a recogniser as NumPy arrays, with an actor that train-mimic wrote
    Map(map::Args),
}

fn main() -> ExitCode {
    auricle_stage::main(|| match auricle_stage::arguments() {
        Command::Enhance(args) => enhance::run(&args),
        Command::Vad(args) => vad::run(&args),
        Command::Map(args) => map::run(&args),
    })
}

/// Parses a flag's number, which must lie within `range`.
fn within(range: RangeInclusive<f64>) -> impl Fn(&str) -> Result<f64, String> + Clone + Send + Sync {
    move |text| {
        let number = text.parse().ok().filter(|number| range.contains(number));
        number.ok_or_else(|| format!("expected a number from {} to {}", range.start(), range.end()))
    }
}
