//! The family of systems that say when someone speaks.

pub mod detectors;
pub mod files;

mod energy;
mod grid;
mod measures;
mod panel;
mod recordings;
mod section;
mod test_set;
mod truth;

use std::path::Path;

use anyhow::Result;
use auricle_stage::Identity;

use crate::conditions::Condition;
use crate::family::{Family, Scorer};
use crate::scores::{FRAME_ENERGY, Frames, Outcome, Plan, Problem, Row, Scores};
use crate::settings::Settings;
use crate::summary::Summary;
use grid::Grid;
use test_set::{Case, TestSet};

pub struct Detection {
    plan: Plan,
    set: TestSet,
    settings: Settings,
}

impl Detection {
    /// Where there is audio, frame energy comes before `systems` as their baseline.
    fn new(
        set: TestSet,
        mut systems: Vec<String>,
        ids: Vec<String>,
        conditions: Vec<Condition>,
        settings: &Settings,
    ) -> Self {
        let mut about = String::new();
        if set.model_labelled > 0 {
            about += "The truth is model-labelled. ";
        }
        if set.has_audio {
            systems.insert(0, FRAME_ENERGY.to_owned());
            about += &format!("{FRAME_ENERGY} {}.", energy::DESCRIPTION);
        }
        let plan = Plan { title: "Detection", about, systems, metrics: measures::catalogue(), ids, conditions };
        Self { plan, set, settings: settings.clone() }
    }

    fn score(&self, case: Case) -> Row {
        let grid = Grid::new(case.duration_s);
        let speech = grid.labels(&case.turns_s);
        let baseline = case.samples.map(|samples| Ok(energy::probabilities(&samples, self.settings.sample_rate, grid)));
        let others = case.outputs.into_iter().map(|output| Ok(grid.interpolate(&output?)));
        let outcome = |scores: Result<Vec<f64>, Problem>| {
            let measured = scores.and_then(|scores| {
                measures::measure(Frames { speech: speech.clone(), scores })
                    .map_err(|error| Problem::left_out("non-finite", error))
            });
            let mut outcome = measured.unwrap_or_else(Outcome::from);
            outcome.problems.extend_from_slice(&case.remarks);
            outcome
        };
        baseline.into_iter().chain(others).map(outcome).collect()
    }
}

impl Family for Detection {
    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn identify(&self, mut identity: Identity) -> Result<Identity> {
        identity.settings["model_labelled"] = (self.set.model_labelled > 0).into();
        self.set.source.identify(identity)
    }

    fn scorer<'a>(&'a self, _out: &'a Path) -> Result<Scorer<'a>> {
        let mut load = self.set.source.loader()?;
        Ok(Box::new(move |utterance| {
            Ok(match load(utterance)? {
                Ok(case) => self.score(case),
                Err(problem) => vec![problem.into(); self.plan.systems.len()],
            })
        }))
    }

    fn conclude(&self, _scores: &Scores, summary: &mut Summary) {
        let (labelled, all) = (self.set.model_labelled, self.plan.ids.len());
        if labelled > 0 {
            summary.notes.push(format!(
                "Detection: the truth of {labelled} of {all} recordings is model-labelled. The scores measure \
                 agreement with the program that labelled them."
            ));
        }
        summary.extras.insert("model_labelled".to_owned(), (labelled > 0).into());
        summary.notes.extend_from_slice(&self.set.notes);
        summary.problems.extend_from_slice(&self.set.unpaired);
    }

    fn section(&self, scores: &Scores, budget_bytes: usize) -> Result<String> {
        section::render(&self.set, &self.settings, scores, budget_bytes)
    }
}
