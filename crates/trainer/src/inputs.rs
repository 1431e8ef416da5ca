//! What a run learns from.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use auricle_corpus::{Dataset, Part};
use auricle_model::TrainingAudio;
use auricle_stage::signals;

/// A run's inputs. Their content is part of its identity, and their audio goes into the model's record.
#[derive(Default)]
pub struct Inputs<'a> {
    pub(crate) fingerprints: BTreeMap<String, String>,
    dataset: Option<&'a Dataset>,
    models: Vec<PathBuf>,
}

impl<'a> Inputs<'a> {
    /// Those of a run that trains on `dataset`. Without one, the model's training audio is unknown.
    pub fn of(dataset: &'a Dataset) -> Self {
        let mut inputs = Self { dataset: Some(dataset), ..Self::default() };
        inputs.add("data", dataset.fingerprint());
        if let Some(fingerprint) = dataset.other_validation() {
            inputs.add("validation data", fingerprint);
        }
        inputs
    }

    pub(crate) fn has_dataset(&self) -> bool {
        self.dataset.is_some()
    }

    /// Adds the fingerprint of an input's content. Messages call the input by its `role`.
    pub fn add(&mut self, role: &str, fingerprint: impl Into<String>) {
        self.fingerprints.insert(role.into(), fingerprint.into());
    }

    /// Adds a trained model, through which the new one also learns from that model's audio.
    pub fn add_model(&mut self, role: &str, fingerprint: impl Into<String>, dir: &Path) {
        self.add(role, fingerprint);
        self.models.push(dir.into());
    }

    pub(crate) fn training_audio(&self, of_initial_weights: Option<TrainingAudio>) -> Result<TrainingAudio> {
        let mut audio = of_initial_weights.unwrap_or(TrainingAudio::of([]));
        for dir in &self.models {
            audio.merge(TrainingAudio::read(dir)?);
        }
        audio.merge(self.dataset.map_or(Ok(TrainingAudio::unknown()), training_rows)?);
        Ok(audio)
    }
}

fn training_rows(dataset: &Dataset) -> Result<TrainingAudio> {
    let mut ids = Vec::new();
    for table in [Part::Train, Part::Noise, Part::Room].map(|part| dataset.table(part)) {
        for row in 0..table.len() {
            signals::check()?;
            ids.push(table.audio_id(row)?.0);
        }
    }
    Ok(TrainingAudio::of(ids))
}
