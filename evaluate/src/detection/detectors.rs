//! Probabilities from trained detectors, run on the scenes of a dataset's test split.

use anyhow::{Context, Result};
use auricle_audio::resample;
use auricle_corpus::activity::Activity;
use auricle_engine::ModelFile;
use auricle_lists::SpeechProbability;
use auricle_mixing::Scene;
use auricle_model::Description;
use auricle_nets::vad::{Detector, DetectorConfig};
use auricle_stage::Identity;

use super::Detection;
use super::test_set::{Case, Loader, Source, TestSet};
use crate::held_out::HeldOut;
use crate::model::Model;
use crate::trial::{Found, Trial};

struct Detectors {
    rows: HeldOut,
    models: Vec<Model>,
}

enum Loaded {
    /// A causal detector runs as it ships: its ONNX file in the engine.
    Exported(auricle_engine::Detector),
    /// The CNN has no such file.
    Cnn(Box<Detector>),
}

impl Loaded {
    fn new(model: &Model) -> Result<Self> {
        Ok(match Description::network(&model.dir, Detector::FAMILY)? {
            DetectorConfig::Causal(_) => Self::Exported(auricle_engine::Detector::new(&ModelFile::read(&model.dir)?)?),
            DetectorConfig::Cnn(_) => Self::Cnn(Box::new(Detector::load(&model.dir, tch::Device::Cpu)?)),
        })
    }

    /// Why it takes no audio, if it doesn't.
    fn refusal(&self) -> Option<anyhow::Error> {
        match self {
            Self::Exported(_) => None,
            Self::Cnn(detector) => detector.sample_rate().err(),
        }
    }

    fn detect(&self, samples: &[f32], rate_hz: u32) -> Result<Vec<SpeechProbability>> {
        let found = match self {
            Self::Exported(detector) => detector.detect(samples, rate_hz, 1)?,
            Self::Cnn(detector) => detector.detect(&resample(samples, rate_hz, detector.sample_rate()?))?,
        };
        Ok(found.iter().map(|it| SpeechProbability { time_s: it.time_s, probability: it.speech_prob.into() }).collect())
    }
}

pub fn family(trial: &Trial, all: Vec<Model>) -> Result<Found> {
    let (mut models, mut skipped) = (Vec::new(), Vec::new());
    for model in all {
        match Loaded::new(&model)?.refusal() {
            None => models.push(model),
            Some(refusal) => skipped.push(format!("{}: {refusal:#}", model.name)),
        }
    }
    let rows = &trial.split;
    if models.is_empty() || rows.is_empty() {
        return Ok(Found::none(&models, Found::NO_ROWS).without(skipped));
    }
    let mut model_labelled = 0;
    for utterance in rows.utterances() {
        model_labelled += usize::from(Activity::of(&*utterance?, trial.dataset.sample_rate()).model_labelled);
    }
    let systems = models.iter().map(|model| model.name.clone()).collect();
    let conditions = trial.conditions(rows, rows.mixture_conditions()?)?;
    let source = Box::new(Detectors { rows: rows.clone(), models });
    let set = TestSet { source, has_audio: true, model_labelled, unpaired: Vec::new(), notes: Vec::new() };
    let family = Detection::new(set, systems, rows.ids(), conditions, trial.settings);
    Ok(Found::one(family, rows.passed_over.clone()).without(skipped))
}

impl Source for Detectors {
    fn identify(&self, identity: Identity) -> Result<Identity> {
        Ok(identity.input("data", self.rows.dataset.fingerprint()))
    }

    fn loader(&self) -> Result<Loader<'_>> {
        let detectors = self.models.iter().map(Loaded::new).collect::<Result<Vec<_>>>()?;
        let rate = self.rows.dataset.sample_rate();
        let seconds = move |samples: usize| samples as f64 / f64::from(rate);
        Ok(Box::new(move |utterance| {
            let Scene { samples, activity, .. } = Scene::held_out(&*self.rows.read(utterance)?, rate);
            let mut outputs = Vec::new();
            for (detector, model) in detectors.iter().zip(&self.models) {
                let found = detector.detect(&samples, rate);
                outputs.push(Ok(found.with_context(|| format!("{} failed on it", model.dir.display()))?));
            }
            Ok(Ok(Case {
                duration_s: seconds(samples.len()),
                turns_s: activity.segments.iter().map(|segment| seconds(segment.start)..seconds(segment.end)).collect(),
                samples: Some(samples),
                outputs,
                remarks: Vec::new(),
            }))
        }))
    }
}
