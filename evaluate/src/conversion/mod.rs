//! The family of trained synthesisers, which say anyone's speech again in one voice.

mod mean_spectrum;
mod section;
mod synthesizers;

use std::path::Path;

use anyhow::Result;
use auricle_corpus::Part;
use auricle_metrics::mel_cepstral_distortion;
use auricle_model::WEIGHTS_FILE;
use auricle_nets::ppg::RECOGNIZER_DIR;
use auricle_stage::{Identity, fingerprint};

use crate::family::{Family, Scorer};
use crate::held_out::HeldOut;
use crate::metric::{Metric, Unit};
use crate::model::Model;
use crate::scores::{MEAN_SPECTRUM, Outcome, Plan, Problem, Scores};
use crate::summary::Summary;
use crate::trial::{Found, Trial};
use synthesizers::Synthesizers;

const MCD: &str = "mcd";

pub struct Conversion {
    plan: Plan,
    models: Vec<Model>,
    /// Speech of the voice itself, since only that has a true version to compare with.
    rows: HeldOut,
    /// The split whose other speakers are played in the voice.
    split: HeldOut,
    notes: Vec<String>,
    cases: usize,
}

pub fn family(trial: &Trial, models: Vec<Model>) -> Result<Found> {
    let voice = Synthesizers::load(&models)?.voice;
    let of_voice = |rows: &HeldOut| {
        rows.only(rows.entries().enumerate().filter(|(_, entry)| entry.speaker == voice).map(|(place, _)| place))
    };
    let Some(rows) = [&trial.split, &trial.aside].map(of_voice).into_iter().find(|rows| !rows.is_empty()) else {
        let reason =
            format!("the dataset has no held-out speech of its voice, {voice}. Give the one it was trained on.");
        return Ok(Found::none(&models, &reason));
    };
    let mut notes = Vec::new();
    if rows.part == Part::Aside {
        let picked = models.iter().any(|model| model.was_trained_on(trial.dataset));
        notes.push(format!(
            "Conversion: the split has no speech of {voice}, so the scores are from utterances that the speaker \
             kept aside.{}",
            if picked { " These were not trained on, but they also picked the checkpoint." } else { "" }
        ));
    }

    let variant = "mel-cepstral distortion of coefficients 1 to 24 of 40 HTK mel bands, over frames within 40 dB of \
                   the loudest, with no time warping";
    let ids = rows.ids();
    let plan = Plan {
        title: "Conversion",
        about: format!(
            "Held-out speech of {voice} is said again and compared with itself. {MEAN_SPECTRUM} is steady noise with \
             the utterance's own mean spectrum."
        ),
        systems: Model::after(MEAN_SPECTRUM, &models),
        metrics: vec![Metric::own(MCD, "MCD", Unit::Decibels, Some(false), variant).in_headline()],
        conditions: trial.conditions(&rows, vec![rows.speakers()])?,
        ids,
    };
    let passed_over = rows.passed_over.clone();
    let cases = trial.settings.worst_cases;
    Ok(Found::one(Conversion { plan, models, rows, split: trial.split.clone(), notes, cases }, passed_over))
}

impl Family for Conversion {
    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn identify(&self, mut identity: Identity) -> Result<Identity> {
        for Model { name, dir, .. } in &self.models {
            let weights = fingerprint::of_file(&dir.join(RECOGNIZER_DIR).join(WEIGHTS_FILE))?;
            identity = identity.input(&format!("recognizer of {name}"), weights);
        }
        Ok(identity.input("data", self.rows.dataset.fingerprint()))
    }

    fn scorer<'a>(&'a self, _out: &'a Path) -> Result<Scorer<'a>> {
        let (synthesizers, rate) = (Synthesizers::load(&self.models)?, self.rows.dataset.sample_rate());
        Ok(Box::new(move |utterance| {
            let source = &self.rows.read(utterance)?.samples;
            let measure = |output: Vec<f32>| match mel_cepstral_distortion(source, &output, rate) {
                Ok(distortion_db) => {
                    let mut outcome = Outcome::default();
                    outcome.set(MCD, distortion_db);
                    outcome
                }
                Err(error) => Problem::of_metrics(MCD, &error).into(),
            };
            let outputs = [mean_spectrum::steady(source, rate)].into_iter().chain(synthesizers.convert(source, rate)?);
            Ok(outputs.map(measure).collect())
        }))
    }

    fn conclude(&self, _scores: &Scores, summary: &mut Summary) {
        summary.notes.extend_from_slice(&self.notes);
    }

    fn section(&self, scores: &Scores, budget_bytes: usize) -> Result<String> {
        section::render(&Synthesizers::load(&self.models)?, &self.rows, &self.split, self.cases, scores, budget_bytes)
    }
}
