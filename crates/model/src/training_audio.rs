//! Which audio a model has learned from, so that it is never scored on that.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result};
use auricle_stage::{atomic, versioned};
use serde::{Deserialize, Serialize};

use crate::{TRAINING_AUDIO_FILE, check_against_manifest};

const FORMAT_VERSION: u32 = 1;

/// The audio ids of a model's training rows, and of those of the models that it was built on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TrainingAudio {
    ids: BTreeSet<u64>,
    complete: bool,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    format_version: u32,
    complete: bool,
    /// In hexadecimal, since many readers of JSON round large numbers.
    ids: Vec<String>,
}

impl TrainingAudio {
    /// The record of a model that learned from these and nothing else.
    pub fn of(ids: impl IntoIterator<Item = u64>) -> Self {
        Self { ids: ids.into_iter().collect(), complete: true }
    }

    /// The record of a model that may have learned from anything.
    pub fn unknown() -> Self {
        Self { ids: BTreeSet::new(), complete: false }
    }

    /// That of the model in `dir`, which is [`unknown`](Self::unknown) if it keeps none.
    pub fn read(dir: &Path) -> Result<Self> {
        let path = dir.join(TRAINING_AUDIO_FILE);
        if !path.exists() {
            return Ok(Self::unknown());
        }
        let unreadable = || format!("cannot read {}", path.display());
        check_against_manifest(&path).with_context(unreadable)?;
        let stored: Stored = versioned::read_json(&path, FORMAT_VERSION)?;
        let ids = stored.ids.iter().map(|id| u64::from_str_radix(id, 16)).collect::<Result<_, _>>();
        Ok(Self { ids: ids.with_context(unreadable)?, complete: stored.complete })
    }

    /// Writes it into a model's directory.
    pub fn write(&self, dir: &Path) -> Result<()> {
        let ids = self.ids.iter().map(|id| format!("{id:016x}")).collect();
        let stored = Stored { format_version: FORMAT_VERSION, complete: self.complete, ids };
        atomic::write_json(&dir.join(TRAINING_AUDIO_FILE), &stored)
    }

    /// Adds what another model has learned from.
    pub fn merge(&mut self, other: Self) {
        self.ids.extend(other.ids);
        self.complete &= other.complete;
    }

    /// Whether the model is known to have learned from the audio with this id.
    pub fn contains(&self, id: u64) -> bool {
        self.ids.contains(&id)
    }

    /// Whether the model has learned from no audio but what is listed.
    pub fn is_complete(&self) -> bool {
        self.complete
    }

    /// Whether nothing is listed.
    pub fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_1_is_read_and_a_model_without_a_record_makes_a_merged_one_incomplete() {
        let dir = tempfile::tempdir().unwrap();
        let absent = TrainingAudio::read(dir.path()).unwrap();
        let stored = r#"{"format_version": 1, "complete": true, "ids": ["0000000000000007", "ffffffffffffffff"]}"#;
        std::fs::write(dir.path().join(TRAINING_AUDIO_FILE), stored).unwrap();
        let mut record = TrainingAudio::read(dir.path()).unwrap();
        assert_eq!(record, TrainingAudio::of([7, u64::MAX]));

        record.merge(absent);
        record.write(dir.path()).unwrap();
        let merged = TrainingAudio::read(dir.path()).unwrap();
        assert!(merged.contains(7) && !merged.contains(8) && !merged.is_complete());
    }
}
