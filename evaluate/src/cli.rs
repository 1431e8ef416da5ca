//! The command line.

use std::path::PathBuf;

use auricle_corpus::Part;
use auricle_stage::settings::RecipeArgs;
use clap::{Args, Parser};

use crate::gate::GateArgs;

/// Scores speech front ends, with intervals, and writes a report
#[derive(Parser)]
#[command(name = "evaluate", version)]
pub enum Command {
    /// Runs trained models on a dataset's test split, and scores them
    Models(ModelsArgs),
    /// Scores enhanced audio from any system, with clean references or without
    Enhance(EnhanceArgs),
    /// Scores speech probabilities from any detector against an RTTM file
    Vad(VadArgs),
}

#[derive(Args)]
pub struct ModelsArgs {
    /// A dataset that featurize wrote
    #[arg(long, value_name = "DIR")]
    pub data: PathBuf,
    /// Model directories, each scored under its own name
    #[arg(long, value_name = "DIR", required = true, num_args = 1..)]
    pub model: Vec<PathBuf>,
    /// Scores the validation split, to choose settings by, and leaves the test split unseen
    #[arg(long)]
    pub valid: bool,
    /// Scores detectors on these recordings as they are, in place of scenes made from the dataset
    #[arg(long, value_name = "SRC", requires = "vad_rttm")]
    pub vad_audio: Option<PathBuf>,
    /// The turns of speech in those recordings
    #[arg(long, value_name = "FILE", requires = "vad_audio")]
    pub vad_rttm: Option<PathBuf>,
    /// Says in the report that a model family was not trained, and why; may be repeated
    #[arg(long, value_name = "FAMILY: REASON")]
    pub skipped: Vec<String>,
    /// Also writes the clean, noisy and enhanced audio, as OUT/audio/SYSTEM/ID.wav
    #[arg(long)]
    pub keep_audio: bool,
    #[command(flatten)]
    pub audio: AudioArgs,
    #[command(flatten)]
    pub shared: SharedArgs,
}

impl ModelsArgs {
    /// The split to score.
    pub fn part(&self) -> Part {
        if self.valid { Part::Valid } else { Part::Test }
    }
}

#[derive(Args)]
pub struct EnhanceArgs {
    /// The clean references: a folder, one file or a list
    #[arg(long, value_name = "SRC", required_unless_present = "noisy")]
    pub clean: Option<PathBuf>,
    /// Each system's output, named after its folder unless NAME is given
    #[arg(long, value_name = "[NAME=]SRC", required_unless_present = "model", num_args = 1..)]
    pub enhanced: Vec<PathBuf>,
    /// Denoisers to run on the input, as further systems
    #[arg(long, value_name = "[NAME=]DIR", requires = "noisy", num_args = 1..)]
    pub model: Vec<PathBuf>,
    /// Says which of two systems to use: the first, unless the second gains clearly in this report on remixed pairs, and
    /// does no harm here
    #[arg(long, value_name = "DIR", requires = "noisy")]
    pub choose: Option<PathBuf>,
    /// The systems' input, which becomes the baseline
    #[arg(long, value_name = "SRC")]
    pub noisy: Option<PathBuf>,
    /// Transcripts, for the word error rate
    #[arg(long, value_name = "FILE")]
    pub text: Option<PathBuf>,
    /// Lets a wav.scp run its commands
    #[arg(long)]
    pub allow_commands: bool,
    #[command(flatten)]
    pub audio: AudioArgs,
    #[command(flatten)]
    pub shared: SharedArgs,
}

#[derive(Args)]
pub struct VadArgs {
    /// The truth: turns of speech, by any speaker
    #[arg(long, value_name = "FILE")]
    pub rttm: PathBuf,
    /// Each system's folder of <id>.csv with time_s,speech_prob, named after the folder unless NAME is given
    #[arg(long, value_name = "[NAME=]DIR", required = true, num_args = 1..)]
    pub scores: Vec<PathBuf>,
    /// The recordings, for their true durations, a baseline, spectrograms and listening
    #[arg(long, value_name = "SRC")]
    pub audio: Option<PathBuf>,
    /// Says in the report that a program made the RTTM file
    #[arg(long)]
    pub model_labelled: bool,
    /// Lets a wav.scp run its commands
    #[arg(long)]
    pub allow_commands: bool,
    #[command(flatten)]
    pub shared: SharedArgs,
}

/// Flags for scoring enhanced audio.
#[derive(Args, Default)]
pub struct AudioArgs {
    /// The metrics of enhancement to compute, such as pesq_wb,stoi [default: all that apply]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub metrics: Vec<String>,
    /// Removes each output's constant delay before scoring it
    #[arg(long)]
    pub align: bool,
    /// A wav2vec2 CTC model for the word error rate [default: facebook/wav2vec2-base-960h, from the cache]
    #[arg(long, value_name = "DIR")]
    pub recognizer: Option<PathBuf>,
}

/// Flags that every command takes.
#[derive(Args)]
pub struct SharedArgs {
    /// Where the scores and the report go
    #[arg(long, value_name = "DIR")]
    pub out: PathBuf,
    /// A CSV file with an id column; scores are also given by each of its other columns
    #[arg(long, value_name = "FILE")]
    pub conditions: Option<PathBuf>,
    /// Gives scores by these conditions only, such as snr_db,speaker
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub by: Vec<String>,
    /// Moves a different run in OUT aside, and starts again
    #[arg(long)]
    pub restart: bool,
    /// How many threads to use [default: all that the job may]
    #[arg(long, value_name = "N")]
    pub threads: Option<usize>,
    #[command(flatten)]
    pub recipe: RecipeArgs,
    #[command(flatten)]
    pub gates: GateArgs,
}
