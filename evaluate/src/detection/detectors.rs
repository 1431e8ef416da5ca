//! Probabilities from trained detectors, run on the scenes of a dataset's test split.

use anyhow::Result;
use auricle_corpus::activity::Activity;
use auricle_mixing::Scene;
use auricle_stage::Identity;

use super::panel::Panel;
use super::test_set::{Case, Loader, Source, TestSet};
use super::{Detection, recordings};
use crate::held_out::HeldOut;
use crate::model::Model;
use crate::trial::{Found, Trial};

struct Scenes {
    rows: HeldOut,
    panel: Panel,
}

pub fn family(trial: &Trial, all: Vec<Model>) -> Result<Found> {
    let (panel, skipped) = Panel::new(trial, all)?;
    let rows = &trial.split;
    if let Some((audio, rttm)) = trial.args.vad_audio.as_ref().zip(trial.args.vad_rttm.as_ref())
        && !panel.models.is_empty()
    {
        return Ok(Found::one(recordings::family(trial, panel, audio, rttm)?, Vec::new()).without(skipped));
    }
    if panel.models.is_empty() || rows.is_empty() {
        return Ok(Found::none(&panel.models, Found::NO_ROWS).without(skipped));
    }
    let mut model_labelled = 0;
    for utterance in rows.utterances() {
        model_labelled += usize::from(Activity::of(&*utterance?, trial.dataset.sample_rate()).model_labelled);
    }
    let systems = panel.names();
    let conditions = trial.conditions(rows, rows.mixture_conditions()?)?;
    let source = Box::new(Scenes { rows: rows.clone(), panel });
    let set = TestSet { source, has_audio: true, model_labelled, unpaired: Vec::new(), notes: Vec::new() };
    let family = Detection::new(set, systems, rows.ids(), conditions, trial.settings);
    Ok(Found::one(family, rows.passed_over.clone()).without(skipped))
}

impl Source for Scenes {
    fn identify(&self, identity: Identity) -> Result<Identity> {
        Ok(self.panel.identify(identity).input("data", self.rows.dataset.fingerprint()))
    }

    fn loader(&self) -> Result<Loader<'_>> {
        let rate = self.rows.dataset.sample_rate();
        let detect = self.panel.load(rate)?;
        let seconds = move |samples: usize| samples as f64 / f64::from(rate);
        Ok(Box::new(move |utterance| {
            let Scene { samples, activity, .. } = Scene::held_out(&*self.rows.read(utterance)?, rate);
            Ok(Ok(Case {
                duration_s: seconds(samples.len()),
                turns_s: activity.segments.iter().map(|segment| seconds(segment.start)..seconds(segment.end)).collect(),
                outputs: detect(&samples)?,
                samples: Some(samples),
                remarks: Vec::new(),
            }))
        }))
    }
}
