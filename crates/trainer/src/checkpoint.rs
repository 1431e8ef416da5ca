//! A checkpoint: one safetensors file, with the run's counters and a checksum of the whole file in its metadata.

use std::collections::BTreeMap;
use std::io::Cursor;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use auricle_stage::{fingerprint, versioned};
use auricle_tensors::tensor_file::{self, Tensors};
use serde::{Deserialize, Serialize};

const FORMAT_VERSION: u32 = 1;
/// What stands in the checksum's place while it is computed. Later versions must keep this scheme, so that damage is
/// never taken for a newer format.
const BLANK_CHECKSUM: [u8; 64] = [b'0'; 64];
const CHECKSUM_KEY: &[u8] = br#"\"checksum\":\""#;

/// Everything of a run that is not a tensor. The phase, the place in the data and all randomness follow from `step`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct State {
    /// Finished steps.
    pub step: u64,
    /// The length of the learning-rate schedule.
    pub schedule_steps: u64,
    /// Updates made by each optimiser.
    pub updates: BTreeMap<String, u64>,
    /// Steps skipped for non-finite values.
    pub skipped_steps: u64,
    /// How many of the latest steps were.
    pub bad_steps_in_a_row: u64,
    /// The piece size that fit in memory, on the device of that name.
    pub piece_size: Option<(String, usize)>,
    /// The best validation so far.
    pub best: Option<Best>,
    /// Scores since the best one.
    pub scores_since_best: u64,
    /// Time spent training, over all attempts.
    pub elapsed_s: f64,
    /// How long the latest validation with the metric took.
    pub validation_s: f64,
    /// The step and elapsed time of each checkpoint kept for its age.
    pub milestones: Vec<(u64, f64)>,
    /// Each loss's sum and count since the last epoch's report.
    pub epoch_totals: BTreeMap<String, [f64; 2]>,
    /// The elapsed time at that report.
    pub epoch_start_s: f64,
    /// Each log's length, to which a resume cuts it back.
    pub log_bytes: BTreeMap<String, u64>,
}

/// The validation that chose the model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Best {
    /// Its step.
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
    let note = Note { checksum: String::from_utf8(BLANK_CHECKSUM.into())?, format_version: FORMAT_VERSION, state };
    let mut bytes = tensor_file::encode(tensors, &serde_json::to_string(&note)?)?;
    let checksum = fingerprint::of_bytes(&bytes);
    checksum_in(&mut bytes)?.copy_from_slice(checksum.as_bytes());
    Ok(bytes)
}

/// Fails if any byte differs from what was written.
pub fn verify(bytes: &mut [u8]) -> Result<()> {
    let stored = std::mem::replace(checksum_in(bytes)?, BLANK_CHECKSUM);
    let actual = fingerprint::of_bytes(bytes);
    *checksum_in(bytes)? = stored;
    ensure!(actual.as_bytes() == stored, "its checksum does not match");
    Ok(())
}

/// The content of verified bytes; `path` is for messages.
pub fn decode(bytes: &[u8], path: &Path) -> Result<(State, Tensors)> {
    let context = || format!("cannot read {}", path.display());
    let (tensors, note) = tensor_file::decode(Cursor::new(bytes), |_| true).with_context(context)?;
    let note: Note<serde_json::Value> = serde_json::from_str(&note.unwrap_or_default()).with_context(context)?;
    versioned::check(path, note.format_version, FORMAT_VERSION)?;
    Ok((serde_json::from_value(note.state).with_context(context)?, tensors))
}

fn checksum_in(bytes: &mut [u8]) -> Result<&mut [u8; 64]> {
    let key = bytes.windows(CHECKSUM_KEY.len()).position(|window| window == CHECKSUM_KEY);
    key.and_then(|at| bytes[at + CHECKSUM_KEY.len()..].first_chunk_mut()).context("it has no checksum")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_checkpoint_reads_back_and_any_cut_or_changed_byte_is_found() {
        let state = State { step: 7, elapsed_s: 0.1, ..State::default() };
        let tensors = Tensors::from([("model/w".into(), tch::Tensor::from_slice(&[1.5f32, -2.0]))]);
        let mut bytes = encode(&state, &tensors).unwrap();
        verify(&mut bytes).unwrap();
        assert_eq!(decode(&bytes, Path::new("c")).unwrap(), (state, tensors));
        for at in 0..bytes.len() {
            assert!(verify(&mut bytes[..at]).is_err(), "cut at {at}");
            let mut changed = bytes.clone();
            changed[at] ^= 1 << (at % 8);
            assert!(verify(&mut changed).is_err(), "changed at {at}");
        }
    }

    #[test]
    fn a_newer_format_is_refused_by_its_version() {
        let bytes = tensor_file::encode(&Tensors::new(), r#"{"checksum":"","format_version":2,"state":[]}"#).unwrap();
        assert!(decode(&bytes, Path::new("c")).unwrap_err().to_string().contains("format version 2"));
    }
}
