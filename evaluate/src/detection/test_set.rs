//! The recordings that detectors are scored on.

use std::ops::Range;

use anyhow::Result;
use auricle_lists::SpeechProbability;
use auricle_stage::Identity;

use crate::scores::{Listed, Problem};

/// One recording: its truth, and what each system but the baseline says.
pub struct Case {
    pub duration_s: f64,
    pub turns_s: Vec<Range<f64>>,
    /// At the settings' rate, where the test set has audio.
    pub samples: Option<Vec<f32>>,
    pub outputs: Vec<Result<Vec<SpeechProbability>, Problem>>,
    /// What is doubtful about the recording or its truth.
    pub remarks: Vec<Problem>,
}

/// Gives the case at an index, or why no system can be scored on it.
pub type Loader<'a> = Box<dyn FnMut(usize) -> Result<Result<Case, Problem>> + 'a>;

/// Where the probabilities come from: files, or models run on a dataset.
pub trait Source: Sync {
    fn identify(&self, identity: Identity) -> Result<Identity>;

    /// Called once on each thread that needs cases.
    fn loader(&self) -> Result<Loader<'_>>;
}

/// What a command has found to score.
pub struct TestSet {
    pub source: Box<dyn Source>,
    pub has_audio: bool,
    /// How many of the recordings have labels that a program made.
    pub model_labelled: usize,
    /// Labels and outputs that belong to no recording.
    pub unpaired: Vec<Listed>,
    pub notes: Vec<String>,
}
