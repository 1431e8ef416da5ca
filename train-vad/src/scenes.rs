//! A dataset as scenes: fresh ones to train on, and fixed ones to validate on.

use anyhow::{Result, ensure};
use auricle_corpus::{Dataset, Part};
use auricle_mixing::{Scene, SceneSettings, Scenes, Targets, Use};
use auricle_stage::{note, usage};
use auricle_trainer::{Session, spread};

use crate::settings::VadSettings;

pub struct SceneSource {
    pub dataset: Dataset,
    /// Spread evenly over the validation split.
    valid_rows: Vec<usize>,
}

impl SceneSource {
    pub fn open(session: &Session, settings: &VadSettings) -> Result<Self> {
        let dataset = session.dataset()?;
        if let Some(train) = dataset.summary().parts.get(&Part::Train) {
            let (given, made) = (train.with_spans, train.rows - train.with_spans);
            note!("labels: {given} utterances from RTTM or CTM, {made} model-labelled from the clean speech");
        }
        if !session.has_first_defaults() {
            settings.scenes.mix.refuse_for_pairs(&dataset, &SceneSettings::default().mix, "vad.scenes")?;
        }
        let usable = Targets::judge(&dataset, Part::Valid, &settings.scenes.mix, Use::Labels)?.rows();
        let dir = dataset.dir().display();
        ensure!(!usable.is_empty(), "{dir} has no validation split. Run featurize on more audio, without --split.");
        Ok(Self { valid_rows: spread(&usable, settings.valid_utterances).copied().collect(), dataset })
    }

    /// For a network of which one input covers `span_samples`.
    pub fn training(&self, settings: &VadSettings, span_samples: usize) -> Result<Scenes<'_>> {
        let span_s = span_samples as f32 / self.dataset.sample_rate() as f32;
        if settings.scenes.mix.length_s < span_s + 0.001 {
            return Err(usage(format!("vad.scenes.length_s must be above the {span_s} s that one input covers")));
        }
        Scenes::new(&self.dataset, &settings.scenes, settings.train.seed)
    }

    pub fn held_out(&self) -> impl Iterator<Item = Result<Scene>> {
        let table = self.dataset.table(Part::Valid);
        self.valid_rows.iter().map(|&row| Ok(Scene::held_out(&*table.read(row)?, self.dataset.sample_rate())))
    }
}
