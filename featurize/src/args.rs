//! The command line.

use std::path::PathBuf;

use anyhow::Result;
use auricle_audio::HeaderlessFlags;
use auricle_stage::settings::RecipeArgs;
use clap::Parser;

use crate::settings::Settings;

/// Turns audio and lists into a dataset of shards, with splits and fixed validation and test mixtures.
///
/// SRC is a folder of audio, one file, or a list (CSV, JSON Lines, Kaldi, Lhotse, NeMo, SpeechBrain, Common Voice).
#[derive(Debug, Parser)]
#[command(name = "featurize", version)]
pub struct Args {
    /// Clean speech
    #[arg(long, value_name = "SRC", required_unless_present_any = ["clean", "finish", "holds", "keys"], conflicts_with_all = ["clean", "noisy"])]
    pub speech: Option<PathBuf>,
    /// Noise to mix with the speech
    #[arg(long, value_name = "SRC", requires = "speech", conflicts_with = "clean")]
    pub noise: Option<PathBuf>,
    /// Impulse responses of rooms, in which training puts some of the speech
    #[arg(long, value_name = "SRC")]
    pub rooms: Option<PathBuf>,
    /// The clean side of pairs
    #[arg(long, value_name = "SRC", requires = "noisy")]
    pub clean: Option<PathBuf>,
    /// The noisy side of pairs; files pair by their relative path without the extension
    #[arg(long, value_name = "SRC", requires = "clean")]
    pub noisy: Option<PathBuf>,
    /// Transcripts: an id and its text on each line
    #[arg(long, value_name = "FILE")]
    pub text: Option<PathBuf>,
    /// The lexicon against which the summary counts the transcripts' unknown words [default: CMUdict, if set-up fetched it]
    #[arg(long, value_name = "FILE")]
    pub lexicon: Option<PathBuf>,
    /// Turns of speech, as RTTM
    #[arg(long, value_name = "FILE")]
    pub rttm: Option<PathBuf>,
    /// Timed words or phones, as CTM
    #[arg(long, value_name = "FILE")]
    pub ctm: Option<PathBuf>,
    /// The dataset's directory
    #[arg(
        long,
        value_name = "DIR",
        required = false,
        required_unless_present = "keys",
        default_value_if("keys", "true", ".")
    )]
    pub out: PathBuf,
    #[command(flatten)]
    recipe: RecipeArgs,
    /// Puts everything into one split
    #[arg(long, value_parser = ["train", "valid", "test"])]
    split: Option<String>,
    /// The shards' container [default: parquet]
    #[arg(long, value_parser = ["parquet", "tfrecord", "hdf5"])]
    format: Option<String>,
    /// What a row is [default: utterances]
    #[arg(long, value_parser = ["utterances", "vad-patches"])]
    layout: Option<String>,
    /// Seeds the splits and the mixtures [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u32>,
    /// Does part I (from 0) of N. `auto` and `auto/N` read the scheduler's array variables
    #[arg(long, value_name = "I/N", conflicts_with = "finish")]
    pub shard: Option<String>,
    /// Completes the dataset, after all shards
    #[arg(long)]
    pub finish: bool,
    /// Only prints what the inputs hold, or without inputs what DIR holds: any of noise, transcripts, rttm, ctm, rooms
    #[arg(long, conflicts_with_all = ["shard", "finish"])]
    pub holds: bool,
    /// Lists every key of the recipe with its value and its meaning
    #[arg(long)]
    pub keys: bool,
    /// Threads [default: the job's CPU allowance, else all cores]
    #[arg(long, value_name = "N")]
    pub threads: Option<usize>,
    /// Moves DIR aside if it holds another run; the same run still resumes
    #[arg(long)]
    pub restart: bool,
    /// Runs the shell commands in a Kaldi wav.scp or a Lhotse manifest
    #[arg(long)]
    pub allow_commands: bool,
    #[command(flatten)]
    pub raw: HeaderlessFlags,
}

impl Args {
    /// The speech, or the clean side of pairs.
    pub fn speech_source(&self) -> Option<&PathBuf> {
        self.speech.as_ref().or(self.clean.as_ref())
    }

    /// Each input that is given, with its flag.
    pub fn paths(&self) -> impl Iterator<Item = (&'static str, &PathBuf)> {
        let Self { speech, noise, rooms, clean, noisy, text, rttm, ctm, .. } = self;
        let flags = ["speech", "noise", "rooms", "clean", "noisy", "text", "rttm", "ctm"].into_iter();
        flags
            .zip([speech, noise, rooms, clean, noisy, text, rttm, ctm])
            .filter_map(|(flag, path)| Some((flag, path.as_ref()?)))
    }

    /// `defaults`, then the recipe, then flags.
    pub fn settings(&self, defaults: &Settings) -> Result<Settings> {
        let seed = self.seed.map(|seed| seed.to_string());
        let flags = [("split", &self.split), ("format", &self.format), ("layout", &self.layout), ("seed", &seed)];
        let mut recipe = self.recipe.clone();
        recipe.set.extend(flags.iter().filter_map(|(key, value)| Some(format!("{key}={}", value.as_ref()?))));
        recipe.load_over("featurize", defaults)
    }
}
