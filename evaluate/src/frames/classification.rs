//! The family of trained critics: how many frames of clean speech each labels rightly.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use auricle_corpus::Part;
use auricle_labeller::Aligner;
use auricle_nets::mimic::Critic;
use auricle_signal::mel::{LogMel, MelConfig};
use auricle_stage::Identity;
use tch::Device;

use super::labels::{FRAME_ACCURACY, Truth, accuracy, accuracy_metric, decide, front_end};
use crate::family::{Family, Scorer};
use crate::held_out::HeldOut;
use crate::metric::{Metric, Unit};
use crate::model::Model;
use crate::scores::{COMMONEST_LABEL, Outcome, Plan, Scores};
use crate::summary::Summary;
use crate::trial::{Found, Trial};

const ALIGNER_ACCURACY: &str = "aligner_accuracy";

struct Classification {
    plan: Plan,
    critics: Vec<(Model, MelConfig)>,
    truth: Truth,
    rows: HeldOut,
    /// All that the baseline says.
    commonest: String,
}

pub fn family(trial: &Trial, all: Vec<Model>) -> Result<Found> {
    let (mut critics, mut skipped, mut have_aligners) = (Vec::new(), Vec::new(), true);
    for model in all {
        match front_end(&Critic::load(&model.dir, Device::Cpu)?.config().features, trial.dataset) {
            Ok(mel) => {
                have_aligners &= Aligner::of_critic(&model.dir, Device::Cpu)?.is_some();
                critics.push((model, mel));
            }
            Err(refusal) => skipped.push(format!("{}: {refusal:#}", model.name)),
        }
    }
    let Some((first, mel)) = critics.first() else { return Ok(Found::default().without(skipped)) };
    let models: Vec<Model> = critics.iter().map(|(model, _)| model.clone()).collect();
    let found = [&trial.split, &trial.aside].into_iter().filter_map(|rows| Truth::find(rows, first).transpose());
    let Some((truth, rows)) =
        found.into_iter().find(|it| !matches!(it, Ok((_, rows)) if rows.is_empty())).transpose()?
    else {
        let reason = "no held-out utterance has a CTM of its labels, or a transcript for its aligner. Give featurize \
                      --ctm or --text.";
        return Ok(Found::none(&models, reason).without(skipped));
    };

    let (labeller, mut counts) = (truth.load()?, BTreeMap::<String, usize>::new());
    for utterance in rows.utterances() {
        for run in labeller.label(&*utterance?, mel)?.chunk_by(PartialEq::eq) {
            run[0].inspect(|&label| *counts.entry(label.to_owned()).or_default() += run.len());
        }
    }
    let commonest = counts.into_iter().max_by_key(|&(_, count)| count).map(|(label, _)| label).unwrap_or_default();
    let mut metrics = vec![accuracy_metric(FRAME_ACCURACY, "Frame accuracy").in_headline()];
    if truth.by_ctm && have_aligners {
        let variant = "frames to which the critic's aligner gives the CTM's label: how good its training labels were";
        metrics.push(Metric::own(ALIGNER_ACCURACY, "Aligner's accuracy", Unit::Fraction, Some(true), variant));
    }
    let ids = rows.ids();
    let plan = Plan {
        title: "Classification",
        about: format!("The speech is clean. {} {COMMONEST_LABEL} calls every frame “{commonest}”.", truth.sentence()),
        systems: Model::after(COMMONEST_LABEL, &models),
        metrics,
        conditions: trial.conditions(&rows, vec![rows.speakers()])?,
        ids,
    };
    let passed_over = rows.passed_over.clone();
    Ok(Found::one(Classification { plan, critics, truth, rows, commonest }, passed_over).without(skipped))
}

impl Family for Classification {
    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn identify(&self, identity: Identity) -> Result<Identity> {
        Ok(self.truth.identify(identity).input("data", self.rows.dataset.fingerprint()))
    }

    fn scorer<'a>(&'a self, _out: &'a Path) -> Result<Scorer<'a>> {
        let (labeller, with_aligners) = (self.truth.load()?, self.plan.metrics.len() > 1);
        let load = |(model, mel): &(Model, MelConfig)| {
            let aligner = if with_aligners { Aligner::of_critic(&model.dir, Device::Cpu)? } else { None };
            Ok((Critic::load(&model.dir, Device::Cpu)?, LogMel::new(*mel), aligner))
        };
        let critics = self.critics.iter().map(load).collect::<Result<Vec<_>>>()?;
        Ok(Box::new(move |utterance| {
            let (utterance, mut row) = (self.rows.read(utterance)?, vec![Outcome::default()]);
            for (critic, log_mel, aligner) in &critics {
                let (truth, mut outcome) = (labeller.label(&utterance, log_mel.config())?, Outcome::default());
                if row.len() == 1 {
                    let guess = accuracy(&vec![Some(&*self.commonest); truth.len()], &truth);
                    self.plan.metrics.iter().for_each(|metric| row[0].set(metric.key, guess));
                }
                outcome.set(FRAME_ACCURACY, accuracy(&decide(critic, &log_mel.compute(&utterance.samples))?, &truth));
                if let Some(aligner) = aligner {
                    outcome.set(ALIGNER_ACCURACY, accuracy(&aligner.label(&utterance, log_mel.config())?, &truth));
                }
                row.push(outcome);
            }
            Ok(row)
        }))
    }

    fn conclude(&self, _scores: &Scores, summary: &mut Summary) {
        if self.rows.part == Part::Aside {
            summary.notes.push(
                "Classification: the split has no labels, so the scores are from utterances that training speakers \
                 kept aside, which may also have picked the checkpoint. New voices will have more errors."
                    .to_owned(),
            );
        }
    }

    /// The section on mapping shows the critic's labels, on clean speech too.
    fn section(&self, _scores: &Scores, _budget_bytes: usize) -> Result<String> {
        Ok(String::new())
    }
}
