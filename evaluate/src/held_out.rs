//! The rows of a dataset that a family of models is scored on.

use std::sync::Arc;

use anyhow::Result;
use auricle_corpus::{AudioId, Dataset, Entry, Part, Table, Utterance};

use crate::conditions::{Condition, SPEAKER};
use crate::model::Model;
use crate::scores::{Listed, Problem};

/// The reason for a row that a model has learned from.
pub const TRAINED_ON: &str = "trained-on";

/// Some rows of one part, in the order of a plan's utterances.
#[derive(Clone)]
pub struct HeldOut {
    pub dataset: Arc<Dataset>,
    pub part: Part,
    rows: Vec<usize>,
    /// The rows that were taken out for a fault, which the report must list.
    pub passed_over: Vec<Listed>,
}

impl HeldOut {
    /// All of a part.
    pub fn whole(dataset: &Arc<Dataset>, part: Part) -> Self {
        let rows = (0..dataset.table(part).len()).collect();
        Self { dataset: Arc::clone(dataset), part, rows, passed_over: Vec::new() }
    }

    /// Those at these places.
    pub fn only(&self, utterances: impl IntoIterator<Item = usize>) -> Self {
        Self { rows: utterances.into_iter().map(|utterance| self.rows[utterance]).collect(), ..self.clone() }
    }

    /// Without those that any of the models trained on. The others' scores on them would have nothing to compare with.
    pub fn new_to(self, models: &[Model]) -> Result<Self> {
        self.sift(|table, row| {
            let AudioId(audio) = table.audio_id(row)?;
            let learners = models.iter().filter(|model| model.training_audio.contains(audio));
            let problem = Problem::left_out(TRAINED_ON, "the model trained on this audio");
            Ok(learners.map(|model| (model, problem.clone())).collect())
        })
    }

    /// Without those whose transcripts are longer than anyone could say in their time.
    pub fn with_fitting_transcripts(self, models: &[Model]) -> Result<Self> {
        let rate_hz = self.dataset.sample_rate();
        self.sift(|table, row| {
            let utterance = table.read(row)?;
            let text = utterance.text.as_deref().unwrap_or_default();
            let problem = Problem::of_transcript(text, utterance.samples.len(), rate_hz);
            Ok(models.iter().filter_map(|model| Some((model, problem.clone()?))).collect())
        })
    }

    /// Passes over each row that has a problem for some model.
    fn sift<'a>(mut self, problems: impl Fn(&Table, usize) -> Result<Vec<(&'a Model, Problem)>>) -> Result<Self> {
        let table = self.dataset.table(self.part);
        for row in std::mem::take(&mut self.rows) {
            let found = problems(table, row)?;
            if found.is_empty() {
                self.rows.push(row);
            }
            for (model, problem) in found {
                self.passed_over.push(Listed { system: model.name.clone(), id: table.entry(row).id.into(), problem });
            }
        }
        Ok(self)
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    pub fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        self.rows.iter().map(|&row| self.table().entry(row))
    }

    pub fn ids(&self) -> Vec<String> {
        self.entries().map(|entry| entry.id.to_owned()).collect()
    }

    pub fn read(&self, utterance: usize) -> Result<Arc<Utterance>> {
        self.table().read(self.rows[utterance])
    }

    pub fn utterances(&self) -> impl Iterator<Item = Result<Arc<Utterance>>> {
        (0..self.rows.len()).map(|utterance| self.read(utterance))
    }

    pub fn speakers(&self) -> Condition {
        Condition::new(SPEAKER, self.entries().map(|entry| Some(entry.speaker)))
    }

    /// What is known of the rows' fixed mixtures.
    pub fn mixture_conditions(&self) -> Result<Vec<Condition>> {
        let mixtures = self.utterances().map(|row| row.map(|row| (row.snr_db, row.noise.clone())));
        let (snrs_db, noises): (Vec<_>, Vec<_>) = mixtures.collect::<Result<_>>()?;
        Ok(vec![
            Condition::new("snr_db", snrs_db.into_iter()),
            Condition::new("noise", noises.into_iter()),
            self.speakers(),
        ])
    }

    fn table(&self) -> &Table {
        self.dataset.table(self.part)
    }
}
