//! A model's directory, whether a training left it, Auricle ships it, or someone copied it.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use auricle_corpus::Dataset;
use auricle_model::{DESCRIPTION_FILE, ONNX_FILE, TRAINING_AUDIO_FILE, TrainingAudio, WEIGHTS_FILE};
use auricle_stage::Manifest;
use auricle_stage::fingerprint::{self, Fingerprint};

use crate::scores::Scores;
use crate::summary::Comparison;

/// The scores that validation has too: their keys in a report and in a manifest, and a difference that is wide.
const VALIDATED: [(&str, &str, f64); 6] = [
    ("pesq_wb", "pesq_wb", 0.5),
    ("roc_auc", "roc_auc", 0.04),
    ("per", "per", 0.1),
    ("cer", "cer", 0.1),
    ("mcd", "mcd_db", 1.5),
    ("frame_accuracy", "frame_accuracy", 0.1),
];

/// A model to score.
#[derive(Clone)]
pub struct Model {
    /// Its name as a system.
    pub name: String,
    pub dir: PathBuf,
    /// As in `model.json`.
    pub family: String,
    /// Only the directory of a finished training has one.
    pub manifest: Option<Manifest>,
    pub training_audio: TrainingAudio,
}

impl Model {
    pub fn open(name: String, dir: PathBuf) -> Result<Self> {
        ensure!(dir.is_dir(), "there is no directory {}", dir.display());
        let family = auricle_model::family(&dir)?;
        let manifest = dir.join(Manifest::FILE).exists().then(|| Manifest::read(&dir)).transpose()?;
        Ok(Self { training_audio: TrainingAudio::read(&dir)?, name, dir, family, manifest })
    }

    /// The systems of a plan: a baseline, and then the models.
    pub fn after(baseline: &str, models: &[Self]) -> Vec<String> {
        [baseline.to_owned()].into_iter().chain(models.iter().map(|model| model.name.clone())).collect()
    }

    /// The fingerprint of its training's input in this role, such as `data`.
    pub fn input(&self, role: &str) -> Option<&str> {
        Some(self.manifest.as_ref()?.identity.inputs.get(role)?)
    }

    pub fn was_trained_on(&self, dataset: &Dataset) -> bool {
        self.input("data") == Some(dataset.fingerprint())
    }

    /// A note, if it is among the `scores`' systems and did very differently in validation.
    pub fn validation_gap(&self, scores: &Scores, found: &Comparison) -> Option<String> {
        // One note is enough for all seeds.
        scores.lineup.iter().find(|entry| scores.plan.systems[entry.first()] == self.name)?;
        let best = &self.manifest.as_ref()?.summary["best"];
        VALIDATED.iter().find_map(|&(key, validated_key, wide)| {
            let metric = scores.plan.metrics.iter().find(|metric| metric.key == key)?;
            let (tested, validated) = (found.mean(&self.name, metric).mean?, best[validated_key].as_f64()?);
            let [here, there] = [tested, validated].map(|score| metric.format(score) + metric.unit.suffix());
            ((tested - validated).abs() > wide).then(|| {
                format!(
                    "{} scores {here} in {} here, but {there} in validation. The two sets are unlike or small, so \
                     neither figure may hold for other audio.",
                    self.name, metric.label
                )
            })
        })
    }

    /// The log of its training. A model that was copied without it has no curves.
    pub fn log(&self) -> Option<PathBuf> {
        Some(self.dir.join("metrics.jsonl")).filter(|path| path.exists())
    }

    /// Of all that the scores and the report take from it.
    pub fn fingerprint(&self) -> Result<String> {
        let mut all = Fingerprint::default();
        let paths = [DESCRIPTION_FILE, WEIGHTS_FILE, TRAINING_AUDIO_FILE].map(|name| self.dir.join(name));
        for path in paths.into_iter().filter(|path| path.exists()).chain(self.log()) {
            all.add(fingerprint::of_file(&path)?);
        }
        let export = self.dir.join(ONNX_FILE);
        if export.exists() {
            // The weights stand for the export that their training made of them, but for no other.
            let found = fingerprint::of_file(&export)?;
            let recorded = self.manifest.as_ref().and_then(|manifest| manifest.outputs.get(ONNX_FILE));
            if recorded.is_none_or(|recorded| recorded.blake3 != found) || !self.dir.join(WEIGHTS_FILE).exists() {
                all.add(found);
            }
        }
        Ok(all.finish())
    }
}
