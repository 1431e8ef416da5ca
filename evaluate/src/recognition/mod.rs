//! The family of trained recognisers of phones or characters.

mod recognizers;
mod references;
mod section;

use std::path::Path;

use anyhow::Result;
use auricle_corpus::Part;
use auricle_metrics::bootstrap::Share;
use auricle_metrics::edit_distance;
use auricle_phones::Units;
use auricle_stage::{Identity, fingerprint, usage};

use crate::family::{Family, Scorer};
use crate::held_out::HeldOut;
use crate::metric::{Metric, Unit};
use crate::model::Model;
use crate::scores::{COMMONEST_LABEL, HEARD_COLUMN, Listed, Outcome, Plan, Problem, Scores};
use crate::summary::Summary;
use crate::trial::{Found, Trial};
use recognizers::Recognizers;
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

pub fn family(trial: &Trial, models: Vec<Model>) -> Result<Found> {
    let recognizers = Recognizers::load(&models)?.networks;
    let units = recognizers[0].config().units;
    if recognizers.iter().any(|recognizer| recognizer.config().units != units) {
        return Err(usage("recognisers of phones and of characters cannot be compared. Evaluate them separately."));
    }
    let spellers = recognizers.iter().zip(&models).map(|(recognizer, model)| recognizer.speller(&model.dir));
    let spellers = spellers.collect::<Result<Vec<_>>>()?;

    let read = |rows: HeldOut| References::read(&rows.with_fitting_transcripts(&models)?, &spellers);
    let mut references = read(trial.split.clone())?;
    let mut notes = Vec::new();
    if references.rows.is_empty() {
        references = read(trial.aside.clone())?;
        if references.rows.is_empty() {
            let reason = "no test utterance, and none kept aside, has a transcript whose words are all in the \
                          lexicon. Give featurize more transcripts with --text.";
            return Ok(Found::none(&models, reason));
        }
        // Training validates on these same rows when the validation split has none to offer.
        let picked = models.iter().any(|model| model.was_trained_on(trial.dataset))
            && read(HeldOut::whole(&references.rows.dataset, Part::Valid))?.rows.is_empty();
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
        conditions: trial.conditions(&references.rows, vec![references.rows.speakers()])?,
        ids,
    };
    let passed_over = references.rows.passed_over.clone();
    let cases = trial.settings.worst_cases;
    Ok(Found::one(Recognition { plan, models, references, commonest, notes, cases }, passed_over))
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

impl Recognition {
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
        let recognizers = Recognizers::load(&self.models)?;
        let rows = &self.references.rows;
        Ok(Box::new(move |utterance| {
            let references = &self.references.symbols[utterance];
            let mut row = vec![self.measure(&references[0], &vec![self.commonest.clone(); references[0].len()])];
            let all = recognizers.emissions(&rows.read(utterance)?.samples, rows.dataset.sample_rate())?;
            for ((emissions, recognizer), reference) in all.iter().zip(&recognizers.networks).zip(references) {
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
        section::render(&Recognizers::load(&self.models)?, &self.references, self.cases, scores, budget_bytes)
    }
}
