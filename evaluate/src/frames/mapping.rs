//! The family of trained actors: how near their features are to the clean ones, and what critics make of them.

use std::path::Path;

use anyhow::{Result, ensure};
use auricle_corpus::Dataset;
use auricle_metrics::bootstrap::Share;
use auricle_nets::mimic::{Actor, Critic, FrameFeatures};
use auricle_signal::mel::MelConfig;
use auricle_stage::Identity;
use tch::Device;

use super::labels::{FRAME_ACCURACY, Truth, accuracy, accuracy_metric, decide, front_end};
use super::mappers::Mappers;
use super::section;
use crate::family::{Family, Scorer};
use crate::held_out::HeldOut;
use crate::metric::{Metric, Unit};
use crate::model::Model;
use crate::scores::{CLEAN, NOISY, Outcome, Plan, Scores};
use crate::summary::Summary;
use crate::trial::{Found, Trial};

const FEATURE_MSE: &str = "feature_mse";

struct Mapping {
    /// Its metrics are one for each critic, and then the squared error.
    plan: Plan,
    actors: Vec<Model>,
    critics: Vec<Model>,
    mel: MelConfig,
    truth: Option<Truth>,
    rows: HeldOut,
    notes: Vec<String>,
    cases: usize,
}

/// `all` has the actors, and the critics that judge them.
pub fn family(trial: &Trial, all: Vec<Model>) -> Result<Found> {
    let (mut actors, mut judges, mut skipped, mut shared) = (Vec::new(), Vec::new(), Vec::new(), None::<MelConfig>);
    for model in all {
        if model.family == Critic::FAMILY {
            judges.push(model);
            continue;
        }
        match share_front_end(&Actor::read_config(&model.dir)?.features, trial.dataset, &mut shared) {
            Ok(()) => actors.push(model),
            Err(refusal) => skipped.push(format!("{}: {refusal:#}", model.name)),
        }
    }
    let Some(mel) = shared else { return Ok(Found::default().without(skipped)) };
    let mut rows = trial.split.clone();
    if rows.is_empty() {
        return Ok(Found::none(&actors, Found::NO_ROWS).without(skipped));
    }
    if rows.utterances().any(|row| row.is_ok_and(|row| row.noisy.is_none())) {
        let reason = "the split has no noisy audio. Give featurize --noise, or --clean and --noisy.";
        return Ok(Found::none(&actors, reason).without(skipped));
    }

    let (mut critics, mut notes) = (Vec::new(), Vec::new());
    for model in judges {
        match share_front_end(&Critic::load(&model.dir, Device::Cpu)?.config().features, trial.dataset, &mut shared) {
            Ok(()) => critics.push(model),
            Err(refusal) => notes.push(format!("Mapping is not judged by {}: {refusal:#}.", model.name)),
        }
    }
    let found = critics.first().map(|critic| Truth::find(&rows, critic)).transpose()?.flatten();
    let (truth, covered) = found.unzip();
    match covered {
        Some(covered) if !covered.is_empty() => rows = covered,
        Some(_) => notes.push(
            "Mapping: the split has no usable transcript, so the true labels are what the aligner hears in the clean \
             speech."
                .to_owned(),
        ),
        None => {
            critics.clear();
            notes.push("Mapping has no frame accuracy, which needs a critic, and a CTM or its aligner.".to_owned());
        }
    }

    let judged_by = |(place, critic): (usize, &Model)| match place {
        0 => accuracy_metric(FRAME_ACCURACY, "Frame accuracy").in_headline(),
        _ => accuracy_metric(
            format!("{FRAME_ACCURACY}_{}", place + 1).leak(),
            format!("Frame accuracy by {}", critic.name).leak(),
        ),
    };
    let variant = "mean squared difference from the clean log-mel features, in natural logarithms, over all frames";
    let error = Metric::own(FEATURE_MSE, "Feature MSE", Unit::Score, Some(false), variant).in_headline();
    let (ids, judge) = (rows.ids(), critics.first().zip(truth.as_ref()));
    let plan = Plan {
        title: "Mapping",
        about: judge.map_or(String::new(), |(critic, truth)| {
            format!("Frame accuracy is that of {} on each system's features. {}", critic.name, truth.sentence())
        }),
        systems: [Model::after(NOISY, &actors), vec![CLEAN.to_owned()]].concat(),
        metrics: critics.iter().enumerate().map(judged_by).chain([error]).collect(),
        conditions: trial.conditions(&rows, rows.mixture_conditions()?)?,
        ids,
    };
    let passed_over = rows.passed_over.clone();
    let cases = trial.settings.worst_cases;
    Ok(Found::one(Mapping { plan, actors, critics, mel, truth, rows, notes, cases }, passed_over).without(skipped))
}

/// Refuses a model that cannot hear the dataset through the `shared` front end. The first that can hear it sets that.
fn share_front_end(features: &FrameFeatures, dataset: &Dataset, shared: &mut Option<MelConfig>) -> Result<()> {
    let mel = front_end(features, dataset)?;
    ensure!(*shared.get_or_insert(mel) == mel, "it reads other features than the first actor");
    Ok(())
}

impl Mapping {
    fn load(&self) -> Result<Mappers<'_>> {
        Mappers::load(&self.actors, &self.critics, self.mel)
    }
}

impl Family for Mapping {
    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn identify(&self, identity: Identity) -> Result<Identity> {
        let identity = identity.input("data", self.rows.dataset.fingerprint());
        Ok(self.truth.iter().fold(identity, |identity, truth| truth.identify(identity)))
    }

    fn scorer<'a>(&'a self, _out: &'a Path) -> Result<Scorer<'a>> {
        let mappers = self.load()?;
        let labeller = self.truth.as_ref().map(Truth::load).transpose()?;
        Ok(Box::new(move |utterance| {
            let utterance = self.rows.read(utterance)?;
            let truth = labeller.as_ref().map(|it| it.label(&utterance, &self.mel)).transpose()?.unwrap_or_default();
            let all = mappers.features(&utterance)?;
            let measure = |features: &Vec<f32>| {
                let (mut outcome, pairs) = (Outcome::default(), features.iter().zip(&all[all.len() - 1]));
                let sum = pairs.map(|(own, clean)| f64::from(own - clean).powi(2)).sum();
                outcome.set(FEATURE_MSE, Share { sum, count: features.len() as f64 });
                for (critic, metric) in mappers.critics.iter().zip(&self.plan.metrics) {
                    outcome.set(metric.key, accuracy(&decide(critic, features)?, &truth));
                }
                Ok(outcome)
            };
            all.iter().map(measure).collect()
        }))
    }

    fn conclude(&self, _scores: &Scores, summary: &mut Summary) {
        summary.notes.extend_from_slice(&self.notes);
    }

    fn section(&self, scores: &Scores, budget_bytes: usize) -> Result<String> {
        let Some(truth) = &self.truth else { return Ok(String::new()) };
        section::render(&self.load()?, &truth.load()?, &self.rows, self.cases, scores, budget_bytes)
    }
}
