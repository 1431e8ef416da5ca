//! The audio that systems of enhancement are scored on.

use anyhow::Result;
use auricle_stage::Identity;

use super::choice::Gain;
use crate::audio_files::Recording;
use crate::conditions::Condition;
use crate::scores::{Listed, Problem};

/// One utterance: its reference, and each system's output.
pub struct Case {
    /// The clean speech, or the input in a set that has none.
    pub reference: Result<Recording, Problem>,
    /// Whether the reference has anything above 8 kHz to keep.
    pub has_high_band: bool,
    pub outputs: Vec<Result<Recording, Problem>>,
}

/// Gives the case at an index.
pub type Loader<'a> = Box<dyn FnMut(usize) -> Result<Case> + 'a>;

/// Where the audio comes from: files, or models run on a dataset.
pub trait Source: Sync {
    fn identify(&self, identity: Identity) -> Result<Identity>;

    /// Called once on each thread that needs audio.
    fn loader(&self) -> Result<Loader<'_>>;
}

/// What a command has found to score.
pub struct TestSet {
    pub source: Box<dyn Source>,
    pub systems: Vec<String>,
    pub ids: Vec<String>,
    pub transcripts: Vec<Option<String>>,
    pub conditions: Vec<Condition>,
    /// Outputs that belong to no utterance.
    pub unpaired: Vec<Listed>,
    pub has_references: bool,
    pub keep_audio: bool,
    /// With one, the verdict chooses between the last two systems.
    pub gain: Option<Gain>,
}
