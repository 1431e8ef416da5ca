//! The rows of a dataset that a family of models is scored on.

use std::sync::Arc;

use anyhow::Result;
use auricle_corpus::{Dataset, Entry, Part, Table, Utterance};

use crate::conditions::{Condition, SPEAKER};

/// Some rows of one part, in the order of a plan's utterances.
pub struct HeldOut {
    pub dataset: Arc<Dataset>,
    pub part: Part,
    rows: Vec<usize>,
}

impl HeldOut {
    /// All of a part.
    pub fn whole(dataset: &Arc<Dataset>, part: Part) -> Self {
        Self::new(dataset, part, 0..dataset.table(part).len())
    }

    pub fn new(dataset: &Arc<Dataset>, part: Part, rows: impl IntoIterator<Item = usize>) -> Self {
        Self { dataset: Arc::clone(dataset), part, rows: rows.into_iter().collect() }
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
