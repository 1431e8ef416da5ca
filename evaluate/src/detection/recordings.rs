//! Probabilities from trained detectors, run on the user's own labelled recordings as they are.

use std::path::Path;

use anyhow::Result;
use auricle_lists::{Options, read_rttm};
use auricle_stage::{Identity, usage};

use super::Detection;
use super::panel::Panel;
use super::test_set::{Case, Loader, Source, TestSet};
use super::truth::Truth;
use crate::audio_files::{self, Recording, Slot};
use crate::conditions::{self, Condition, SPEAKER};
use crate::trial::Trial;

struct Recordings {
    rate: u32,
    slots: Vec<Slot>,
    truth: Truth,
    panel: Panel,
}

pub fn family(trial: &Trial, panel: Panel, audio: &Path, rttm: &Path) -> Result<Detection> {
    let (ids, slots) = audio_files::slots(&auricle_lists::list(audio, &Options::default())?);
    let truth = Truth::new(&read_rttm(rttm)?, &ids, Some(&slots));
    if truth.turns_s.iter().all(Option::is_none) {
        return Err(usage(format!("{} names no recording of {}. They pair by name.", rttm.display(), audio.display())));
    }
    let speakers = Condition::new(SPEAKER, slots.iter().map(|slot| slot.as_ref().ok()?.speaker.as_ref()));
    let conditions = conditions::available(vec![speakers], &ids, None, &trial.settings.by)?;
    let systems = panel.names();
    let set = TestSet {
        has_audio: true,
        model_labelled: 0,
        unpaired: truth.unpaired.clone(),
        notes: truth.notes(truth.unpaired.len()),
        source: Box::new(Recordings { rate: trial.settings.sample_rate, slots, truth, panel }),
    };
    Ok(Detection::new(set, systems, ids, conditions, trial.settings))
}

impl Source for Recordings {
    fn identify(&self, identity: Identity) -> Result<Identity> {
        let truth = self.truth.fingerprint()?;
        Ok(self.panel.identify(identity).input("truth", truth).input("audio", audio_files::fingerprint(&self.slots)))
    }

    fn loader(&self) -> Result<Loader<'_>> {
        let detect = self.panel.load(self.rate)?;
        Ok(Box::new(move |utterance| {
            let Recording { samples, mut remarks } = match audio_files::read(&self.slots[utterance], self.rate) {
                Ok(recording) => recording,
                Err(problem) => return Ok(Err(problem)),
            };
            Ok(Ok(Case {
                duration_s: samples.len() as f64 / f64::from(self.rate),
                turns_s: self.truth.of(utterance, &mut remarks),
                outputs: detect(&samples)?,
                samples: Some(samples),
                remarks,
            }))
        }))
    }
}
