//! Probabilities from trained detectors, run on the scenes of a dataset's test split.

use std::sync::Arc;

use anyhow::{Context, Result};
use auricle_audio::resample;
use auricle_corpus::Dataset;
use auricle_corpus::activity::Activity;
use auricle_lists::SpeechProbability;
use auricle_mixing::Scene;
use auricle_nets::vad::Detector;
use auricle_stage::Identity;

use super::{Case, Detection, Loader, Source, TestSet};
use crate::cli::ModelsArgs;
use crate::conditions;
use crate::held_out::HeldOut;
use crate::models::{Found, Model};
use crate::settings::Settings;

struct Detectors {
    rows: HeldOut,
    models: Vec<Model>,
}

pub fn family(dataset: &Arc<Dataset>, all: Vec<Model>, args: &ModelsArgs, settings: &Settings) -> Result<Found> {
    let (mut models, mut skipped) = (Vec::new(), Vec::new());
    for model in all {
        match Detector::load(&model.dir, tch::Device::Cpu)?.sample_rate() {
            Ok(_) => models.push(model),
            Err(refusal) => skipped.push(format!("{}: {refusal:#}", model.name)),
        }
    }
    if models.is_empty() {
        return Ok(Found { family: None, skipped });
    }
    let (rows, mut model_labelled) = (HeldOut::whole(dataset, args.part()), 0);
    for utterance in rows.utterances() {
        model_labelled += usize::from(Activity::of(&*utterance?, dataset.sample_rate()).model_labelled);
    }
    let (ids, systems) = (rows.ids(), models.iter().map(|model| model.name.clone()).collect());
    let conditions = conditions::available(rows.mixture_conditions()?, &ids, &args.shared, &settings.by)?;
    let source = Box::new(Detectors { rows, models });
    let set = TestSet { source, has_audio: true, model_labelled, unpaired: Vec::new(), notes: Vec::new() };
    Ok(Found { family: Some(Box::new(Detection::new(set, systems, ids, conditions, settings))), skipped })
}

impl Source for Detectors {
    fn identify(&self, identity: Identity) -> Result<Identity> {
        Ok(identity.input("data", self.rows.dataset.fingerprint()))
    }

    fn loader(&self) -> Result<Loader<'_>> {
        let detectors = self.models.iter().map(|model| Detector::load(&model.dir, tch::Device::Cpu));
        let (detectors, rate) = (detectors.collect::<Result<Vec<_>>>()?, self.rows.dataset.sample_rate());
        let seconds = move |samples: usize| samples as f64 / f64::from(rate);
        Ok(Box::new(move |utterance| {
            let Scene { samples, activity, .. } = Scene::held_out(&*self.rows.read(utterance)?, rate);
            let mut outputs = Vec::new();
            for (detector, model) in detectors.iter().zip(&self.models) {
                let found = detector.detect(&resample(&samples, rate, detector.sample_rate()?));
                let found = found.with_context(|| format!("{} failed on it", model.dir.display()))?.into_iter();
                let found = found.map(|it| SpeechProbability { time_s: it.time_s, probability: it.speech_prob.into() });
                outputs.push(Ok(found.collect()));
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
