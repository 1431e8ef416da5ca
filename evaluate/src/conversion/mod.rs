//! The family of trained synthesisers, which say anyone's speech again in one voice.

mod mean_spectrum;
mod section;

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use auricle_audio::resample;
use auricle_corpus::{Dataset, Part};
use auricle_metrics::mel_cepstral_distortion;
use auricle_model::WEIGHTS_FILE;
use auricle_nets::ppg::{RECOGNIZER_DIR, Synthesizer};
use auricle_stage::{Identity, fingerprint, usage};

use crate::cli::ModelsArgs;
use crate::conditions;
use crate::family::{Family, Scorer};
use crate::held_out::HeldOut;
use crate::metric::{Metric, Unit};
use crate::models::{Found, Model};
use crate::scores::{MEAN_SPECTRUM, Outcome, Plan, Problem, Scores};
use crate::settings::Settings;
use crate::summary::Summary;

const MCD: &str = "mcd";

pub struct Conversion {
    plan: Plan,
    models: Vec<Model>,
    voice: String,
    /// Speech of the voice itself, since only that has a true version to compare with.
    rows: HeldOut,
    /// The split whose other speakers are played in the voice.
    split: Part,
    notes: Vec<String>,
    cases: usize,
}

pub fn family(dataset: &Arc<Dataset>, models: Vec<Model>, args: &ModelsArgs, settings: &Settings) -> Result<Found> {
    let synthesizers = load(&models)?;
    let voice = synthesizers[0].config().speaker.clone();
    if let Some(other) = synthesizers.iter().map(|it| &it.config().speaker).find(|&speaker| *speaker != voice) {
        return Err(usage(format!(
            "synthesisers of different voices ({voice}, {other}) cannot be compared. Evaluate them separately."
        )));
    }
    let rows_in = |part: Part| {
        let table = dataset.table(part);
        HeldOut::new(dataset, part, (0..table.len()).filter(|&row| table.entry(row).speaker == voice))
    };
    let Some(rows) = [args.part(), Part::Aside].map(rows_in).into_iter().find(|rows| !rows.is_empty()) else {
        let reason =
            format!("the dataset has no held-out speech of its voice, {voice}. Give the one it was trained on.");
        return Ok(Found::none(&models, &reason));
    };
    let mut notes = Vec::new();
    let elsewhere: Vec<&str> = models.iter().filter(|it| !it.was_trained_on(dataset)).map(|it| &*it.name).collect();
    if !elsewhere.is_empty() {
        let names = elsewhere.join(", ");
        notes.push(format!("Conversion: {names} came from another dataset, and may have been trained on these rows."));
    }
    if rows.part == Part::Aside {
        let picked = elsewhere.len() < models.len();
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
        conditions: conditions::available(vec![rows.speakers()], &ids, &args.shared, &settings.by)?,
        ids,
    };
    Ok(Found::one(Conversion { plan, models, voice, rows, split: args.part(), notes, cases: settings.worst_cases }))
}

fn load(models: &[Model]) -> Result<Vec<Synthesizer>> {
    models.iter().map(|model| Synthesizer::load(&model.dir, tch::Device::Cpu)).collect()
}

impl Conversion {
    /// Each model's version of `source`, at its rate and length.
    fn convert(&self, synthesizers: &[Synthesizer], source: &[f32]) -> Result<Vec<Vec<f32>>> {
        let rate = self.rows.dataset.sample_rate();
        let convert = |(synthesizer, model): (&Synthesizer, &Model)| {
            let own_rate = synthesizer.sample_rate();
            let voiced = synthesizer.convert(&resample(source, rate, own_rate), Synthesizer::ITERATIONS);
            let voiced = voiced.with_context(|| format!("{} failed on it", model.dir.display()))?;
            let mut voiced = resample(&voiced, own_rate, rate);
            voiced.resize(source.len(), 0.0);
            Ok(voiced)
        };
        synthesizers.iter().zip(&self.models).map(convert).collect()
    }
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
        let (synthesizers, rate) = (load(&self.models)?, self.rows.dataset.sample_rate());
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
            let outputs = [mean_spectrum::steady(source, rate)].into_iter().chain(self.convert(&synthesizers, source)?);
            Ok(outputs.map(measure).collect())
        }))
    }

    fn conclude(&self, _scores: &Scores, summary: &mut Summary) {
        summary.notes.extend_from_slice(&self.notes);
    }

    fn section(&self, scores: &Scores, budget_bytes: usize) -> Result<String> {
        section::render(self, scores, budget_bytes)
    }
}
