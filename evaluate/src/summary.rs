//! `summary.json`: means and paired differences with their intervals, overall and by condition.

use std::collections::BTreeMap;

use auricle_metrics::bootstrap::{self, Estimate, Share};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::metric::Metric;
use crate::scores::{Listed, ROC_AUC, Scores};

const FORMAT_VERSION: u32 = 1;
/// With fewer utterances, all differences have one sign by chance at least one time in eight, and then no bootstrap
/// interval holds zero.
pub const FEWEST_FOR_A_DIRECTION: usize = 5;

/// Something for each name.
pub type Named<T> = BTreeMap<String, T>;

/// A mean, or a mean difference.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Figure {
    /// `None` where no utterance counts.
    pub mean: Option<f64>,
    pub ci95: Option<(f64, f64)>,
    /// The utterances behind it, which are the same for every system.
    pub count: usize,
    /// The utterances that are not, because some system has no score for them.
    pub left_out: usize,
    /// Those among them that this system itself has no score for.
    pub unscored: usize,
}

/// Whether a difference is one that its interval supports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Better,
    Worse,
    Unclear,
}

impl Figure {
    /// Reads the figure as a difference.
    pub fn direction(&self, metric: &Metric) -> Direction {
        match self.ci95.map(|(low, high)| (metric.merit(low), metric.merit(high))) {
            _ if self.count < FEWEST_FOR_A_DIRECTION => Direction::Unclear,
            Some((one, other)) if one > 0.0 && other > 0.0 => Direction::Better,
            Some((one, other)) if one < 0.0 && other < 0.0 => Direction::Worse,
            _ => Direction::Unclear,
        }
    }
}

/// The systems side by side on one set of utterances.
#[derive(Default, Serialize)]
pub struct Comparison {
    /// By system and metric.
    pub systems: Named<Named<Figure>>,
    /// By system, earlier system and metric: the first minus the second.
    pub differences: Named<Named<Named<Figure>>>,
}

impl Comparison {
    pub fn mean(&self, system: &str, metric: &Metric) -> &Figure {
        &self.systems[system][metric.key]
    }

    pub fn difference(&self, system: &str, earlier: &str, metric: &Metric) -> Option<&Figure> {
        self.differences.get(system)?.get(earlier)?.get(metric.key)
    }

    /// Compares each system with the first `baselines` of those before it.
    fn add(&mut self, scores: &Scores, utterances: &[usize], baselines: usize) {
        let systems = &scores.plan.systems;
        let pairs = (0..systems.len()).flat_map(|system| {
            (0..system.min(baselines)).map(Some).chain([None]).map(move |earlier| (system, earlier))
        });
        let tasks: Vec<_> =
            pairs.flat_map(|pair| scores.plan.metrics.iter().map(move |metric| (pair, metric))).collect();
        let figures: Vec<Figure> = tasks
            .par_iter()
            .map(|&((system, earlier), metric)| figure(scores, utterances, metric, system, earlier))
            .collect();
        for (((system, earlier), metric), figure) in tasks.into_iter().zip(figures) {
            let system = systems[system].clone();
            let by_metric = match earlier {
                Some(earlier) => {
                    self.differences.entry(system).or_default().entry(systems[earlier].clone()).or_default()
                }
                None => self.systems.entry(system).or_default(),
            };
            by_metric.insert(metric.key.to_owned(), figure);
        }
    }
}

fn figure(scores: &Scores, utterances: &[usize], metric: &Metric, system: usize, earlier: Option<usize>) -> Figure {
    let share = |utterance: usize, system: usize| scores.rows[utterance][system].share(metric);
    let counted: Vec<usize> =
        utterances.iter().copied().filter(|&utterance| scores.counts(utterance, metric)).collect();
    let shares = |system| counted.iter().filter_map(|&utterance| share(utterance, system)).collect::<Vec<Share>>();
    let estimate: Option<Estimate> = match earlier {
        _ if metric.key == ROC_AUC => pooled_auc(scores, &counted, system, earlier),
        Some(earlier) => bootstrap::paired_difference(&shares(system), &shares(earlier)),
        None => bootstrap::mean(&shares(system)),
    };
    Figure {
        mean: estimate.map(|estimate| estimate.value),
        ci95: estimate.and_then(|estimate| estimate.interval),
        count: counted.len(),
        left_out: utterances.len() - counted.len(),
        unscored: utterances.iter().filter(|&&utterance| share(utterance, system).is_none()).count(),
    }
}

/// The area under one curve over all frames of the utterances drawn, less that of the `earlier` system.
fn pooled_auc(scores: &Scores, counted: &[usize], system: usize, earlier: Option<usize>) -> Option<Estimate> {
    let own = scores.pooled_roc(system, counted)?;
    let Some(earlier) = earlier else { return bootstrap::estimate(counted.len(), |drawn| own.auc(drawn)) };
    let theirs = scores.pooled_roc(earlier, counted)?;
    bootstrap::estimate(counted.len(), |drawn| Some(own.auc(drawn)? - theirs.auc(drawn)?))
}

/// Which of two systems to use.
#[derive(Serialize)]
pub struct Choice {
    pub system: String,
    /// That, and why.
    pub sentence: String,
}

#[derive(Serialize)]
pub struct Summary {
    format_version: u32,
    pub auricle_version: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub choice: Option<Choice>,
    /// How the intervals were made.
    pub intervals: String,
    #[serde(flatten)]
    pub overall: Comparison,
    /// By condition and by its value.
    pub groups: Named<Named<Comparison>>,
    pub metrics: Named<Metric>,
    /// What a reader must know before trusting the figures.
    pub notes: Vec<String>,
    /// Model families that were not trained, each with its reason.
    pub skipped: Vec<String>,
    pub problems: Vec<Listed>,
    /// More top-level keys, which belong to one family.
    #[serde(flatten)]
    pub extras: Named<Value>,
}

impl Summary {
    pub fn new(notes: Vec<String>, skipped: Vec<String>) -> Self {
        Self {
            format_version: FORMAT_VERSION,
            auricle_version: env!("CARGO_PKG_VERSION"),
            intervals: format!(
                "{:.0}% percentile bootstrap over utterances, {} resamples; differences are paired",
                100.0 * bootstrap::CONFIDENCE,
                bootstrap::RESAMPLES
            ),
            choice: None,
            overall: Comparison::default(),
            groups: Named::new(),
            metrics: Named::new(),
            notes,
            skipped,
            problems: Vec::new(),
            extras: Named::new(),
        }
    }

    /// Adds one family. Overall, every pair of systems is compared; within a group, each with the baseline.
    pub fn add(&mut self, scores: &Scores) {
        let plan = scores.plan;
        self.overall.add(scores, &(0..plan.ids.len()).collect::<Vec<_>>(), usize::MAX);
        for condition in &plan.conditions {
            let groups = self.groups.entry(condition.name.clone()).or_default();
            for (label, utterances) in condition.groups() {
                groups.entry(label).or_default().add(scores, &utterances, 1);
            }
        }
        self.metrics.extend(plan.metrics.iter().map(|metric| (metric.key.to_owned(), metric.clone())));
        self.problems.extend(scores.problems());
        self.notes.extend(left_out_note(scores));
    }
}

fn left_out_note(scores: &Scores) -> Option<String> {
    let incomplete = |&utterance: &usize| !scores.plan.metrics.iter().all(|metric| scores.counts(utterance, metric));
    let left_out = (0..scores.rows.len()).filter(incomplete).count();
    let mut reasons: Named<Vec<String>> = Named::new();
    for listed in scores.problems().filter(|listed| listed.problem.left_out) {
        reasons.entry(listed.problem.reason).or_default().push(listed.id);
    }
    let counts = reasons.iter_mut().map(|(reason, ids)| {
        ids.dedup();
        format!("{} {reason}", ids.len())
    });
    (left_out > 0).then(|| {
        let (all, counts) = (scores.rows.len(), counts.collect::<Vec<_>>().join(", "));
        let family = scores.plan.title.to_lowercase();
        format!(
            "Left out of one or more means of {family}, for every system: {left_out} of {all} utterances \
             ({counts}). See problems.csv."
        )
    })
}
