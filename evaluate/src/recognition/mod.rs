//! The family of trained recognisers of phones or characters.

mod references;
mod section;

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use auricle_audio::resample;
use auricle_corpus::{Dataset, Part};
use auricle_metrics::bootstrap::Share;
use auricle_metrics::edit_distance;
use auricle_nets::ppg::Recognizer;
use auricle_phones::{Emissions, Units};
use auricle_stage::{Identity, fingerprint, usage};

use crate::cli::ModelsArgs;
use crate::conditions;
use crate::family::{Family, Scorer};
use crate::metric::{Metric, Unit};
use crate::models::{Found, Model};
use crate::scores::{COMMONEST_LABEL, HEARD_COLUMN, Listed, Outcome, Plan, Problem, Scores};
use crate::settings::Settings;
use crate::summary::Summary;
use references::References;

/// The prefixes that beam search keeps, as in `train-ppg posteriors`.
const BEAM: usize = 8;

pub struct Recognition {
    plan: Plan,
    models: Vec<Model>,
    references: References,
    /// All that the baseline says.
    commonest: String,
    notes: Vec<String>,
    cases: usize,
}

pub fn family(dataset: &Arc<Dataset>, models: Vec<Model>, args: &ModelsArgs, settings: &Settings) -> Result<Found> {
    let recognizers = load(&models)?;
    let units = recognizers[0].config().units;
    if recognizers.iter().any(|recognizer| recognizer.config().units != units) {
        return Err(usage("recognisers of phones and of characters cannot be compared. Evaluate them separately."));
    }
    let spellers = recognizers.iter().zip(&models).map(|(recognizer, model)| recognizer.speller(&model.dir));
    let spellers = spellers.collect::<Result<Vec<_>>>()?;

    let (mut references, mut notes) = (References::read(dataset, args.part(), &spellers)?, Vec::new());
    if references.rows.is_empty() {
        references = References::read(dataset, Part::Aside, &spellers)?;
        if references.rows.is_empty() {
            let reason = "no test utterance, and none kept aside, has a transcript whose words are all in the \
                          lexicon. Give featurize more transcripts with --text.";
            return Ok(Found::none(&models, reason));
        }
        // Training validates on these same rows when the validation split has none to offer.
        let picked = models.iter().any(|model| model.was_trained_on(dataset))
            && References::read(dataset, Part::Valid, &spellers)?.rows.is_empty();
        notes.push(format!(
            "Recognition: the split has no usable transcript, so the scores are from utterances that training \
             speakers kept aside.{} New voices will have more errors.",
            if picked { " These also picked the checkpoint." } else { "" }
        ));
    }
    let (untranscribed, unknown) = (references.untranscribed, references.unknown.len());
    if untranscribed + unknown > 0 {
        notes.push(format!(
            "Recognition passes over utterances with no transcript ({untranscribed}) or with words outside the \
             lexicon ({unknown})."
        ));
    }

    let (ids, commonest) = (references.rows.ids(), references.commonest());
    let plan = Plan {
        title: "Recognition",
        about: format!("The speech is clean. {COMMONEST_LABEL} says “{commonest}” for every label."),
        systems: Model::after(COMMONEST_LABEL, &models),
        metrics: catalogue(units),
        conditions: conditions::available(vec![references.rows.speakers()], &ids, &args.shared, &settings.by)?,
        ids,
    };
    Ok(Found::one(Recognition { plan, models, references, commonest, notes, cases: settings.worst_cases }))
}

/// The error rate, and then its three parts in the order of [`Recognition::measure`].
fn catalogue(units: Units) -> Vec<Metric> {
    let rate = |key, label, variant| Metric::own(key, label, Unit::Fraction, Some(false), variant);
    let errors = match units {
        Units::Phones => rate("per", "PER", "all phone errors over all phones of the lexicon's spelling; beam of 8"),
        Units::Characters => rate("cer", "CER", "all character errors over all characters and word gaps; beam of 8"),
    };
    vec![
        errors.in_headline(),
        rate("substitution_rate", "Substitutions", "replaced labels over all reference labels"),
        rate("insertion_rate", "Insertions", "added labels over all reference labels"),
        rate("deletion_rate", "Deletions", "dropped labels over all reference labels"),
    ]
}

fn load(models: &[Model]) -> Result<Vec<Recognizer>> {
    models.iter().map(|model| Recognizer::load(&model.dir, tch::Device::Cpu)).collect()
}

impl Recognition {
    /// What each model makes of one utterance's samples.
    fn emissions(&self, recognizers: &[Recognizer], samples: &[f32]) -> Result<Vec<Emissions>> {
        let rate = self.references.rows.dataset.sample_rate();
        let hear = |(recognizer, model): (&Recognizer, &Model)| {
            let emissions = recognizer.emissions(&resample(samples, rate, recognizer.sample_rate()));
            emissions.with_context(|| format!("{} failed on it", model.dir.display()))
        };
        recognizers.iter().zip(&self.models).map(hear).collect()
    }

    fn measure(&self, reference: &[String], heard: &[String]) -> Outcome {
        let (edits, mut outcome) = (edit_distance(reference, heard), Outcome::default());
        let counts = [edits.errors(), edits.substitutions, edits.insertions, edits.deletions];
        for (metric, count) in self.plan.metrics.iter().zip(counts) {
            outcome.set(metric.key, Share { sum: count as f64, count: edits.reference_tokens as f64 });
        }
        outcome.count([
            ("labels", edits.reference_tokens),
            ("labels_substituted", edits.substitutions),
            ("labels_inserted", edits.insertions),
            ("labels_deleted", edits.deletions),
        ]);
        let texts = [("said", reference), (HEARD_COLUMN, heard)];
        outcome.details.extend(texts.map(|(column, symbols)| (column.to_owned(), symbols.join(" "))));
        outcome
    }
}

impl Family for Recognition {
    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn identify(&self, identity: Identity) -> Result<Identity> {
        let spellings = fingerprint::of_bytes(&serde_json::to_vec(&self.references.symbols)?);
        Ok(identity.input("data", self.references.rows.dataset.fingerprint()).input("spellings", spellings))
    }

    fn scorer<'a>(&'a self, _out: &'a Path) -> Result<Scorer<'a>> {
        let recognizers = load(&self.models)?;
        Ok(Box::new(move |utterance| {
            let references = &self.references.symbols[utterance];
            let mut row = vec![self.measure(&references[0], &vec![self.commonest.clone(); references[0].len()])];
            let all = self.emissions(&recognizers, &self.references.rows.read(utterance)?.samples)?;
            for ((emissions, recognizer), reference) in all.iter().zip(&recognizers).zip(references) {
                let symbol = |label| recognizer.alphabet().symbol(label).to_owned();
                let heard: Vec<String> = emissions.beam_search(BEAM).into_iter().map(symbol).collect();
                row.push(self.measure(reference, &heard));
            }
            Ok(row)
        }))
    }

    fn conclude(&self, _scores: &Scores, summary: &mut Summary) {
        summary.notes.extend_from_slice(&self.notes);
        for (id, words) in &self.references.unknown {
            let problem = Problem::left_out("unknown-words", format!("a lexicon lacks {}", words.join(", ")));
            let listed =
                |model: &Model| Listed { system: model.name.clone(), id: id.clone(), problem: problem.clone() };
            summary.problems.extend(self.models.iter().map(listed));
        }
    }

    fn section(&self, scores: &Scores, budget_bytes: usize) -> Result<String> {
        section::render(self, scores, budget_bytes)
    }
}
