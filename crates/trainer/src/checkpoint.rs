//! A checkpoint: one safetensors file, with the run's counters and a checksum of the whole file in its metadata.

use std::collections::BTreeMap;
use std::io::Cursor;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use auricle_model::Checksum;
use auricle_stage::versioned;
use auricle_tensors::tensor_file::{self, Tensors};
use serde::{Deserialize, Serialize};

const FORMAT_VERSION: u32 = 1;

pub struct Checkpoint {
    /// For messages.
    pub path: PathBuf,
    pub state: State,
    pub tensors: Tensors,
}

/// Everything of a run that is not a tensor.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct State {
    #[serde(flatten)]
    pub counters: Counters,
    #[serde(flatten)]
    pub records: Records,
}

/// The learner's part. The phase, the place in the data and all randomness follow from `step`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Counters {
    /// Finished steps.
    pub step: u64,
    /// The length of the run whose learning rates these steps had.
    pub schedule_steps: u64,
    /// Updates made by each optimiser.
    pub updates: BTreeMap<String, u64>,
    /// Steps skipped for non-finite values.
    pub skipped_steps: u64,
    /// How many of the latest steps were.
    pub bad_steps_in_a_row: u64,
    /// How many examples fit in memory at once on the device of that name, if a batch doesn't.
    pub piece_size: Option<(String, usize)>,
    pub best: Option<Best>,
    pub scores_since_best: u64,
    /// Each loss's sum and count since the last epoch's report.
    pub epoch_totals: BTreeMap<String, [f64; 2]>,
}

/// The part of the run's directory.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Records {
    /// Time spent training, over all attempts.
    pub elapsed_s: f64,
    /// That time at the last epoch's report.
    pub epoch_start_s: f64,
    /// How long the latest validation with the metric took.
    pub validation_s: f64,
    /// The step and elapsed time of each checkpoint kept for its age.
    pub milestones: Vec<(u64, f64)>,
    /// Each log's length, to which a resume cuts it back.
    pub log_bytes: BTreeMap<String, u64>,
}

/// The validation that chose the model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Best {
    pub step: u64,
    /// The score that chose it; lower is better.
    pub cost: f64,
    /// All that it measured.
    pub values: BTreeMap<String, f64>,
}

#[derive(Serialize, Deserialize)]
struct Note<S> {
    checksum: String,
    format_version: u32,
    state: S,
}

/// The file's bytes.
pub fn encode(state: &State, tensors: &Tensors) -> Result<Vec<u8>> {
    let note = Note { checksum: Checksum::BLANK.into(), format_version: FORMAT_VERSION, state };
    let mut bytes = tensor_file::encode(tensors, &serde_json::to_string(&note)?)?;
    Checksum::TENSORS.fill(&mut bytes)?;
    Ok(bytes)
}

/// The content of bytes whose checksum holds.
pub fn decode(bytes: &[u8], path: &Path) -> Result<Checkpoint> {
    let context = || format!("cannot read {}", path.display());
    let (tensors, note) = tensor_file::decode(Cursor::new(bytes), |_| true).with_context(context)?;
    let note: Note<serde_json::Value> = serde_json::from_str(&note.unwrap_or_default()).with_context(context)?;
    versioned::check(path, note.format_version, FORMAT_VERSION)?;
    Ok(Checkpoint { path: path.into(), state: serde_json::from_value(note.state).with_context(context)?, tensors })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_newer_format_is_refused_by_its_version() {
        let bytes = tensor_file::encode(&Tensors::new(), r#"{"checksum":"","format_version":2,"state":[]}"#).unwrap();
        assert!(decode(&bytes, Path::new("c")).err().unwrap().to_string().contains("format version 2"));
    }
}
