//! `summary.json`: means and paired differences with their intervals, overall and by condition.

use std::collections::BTreeMap;

use auricle_metrics::bootstrap::{self, Estimate, Share};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::metric::Metric;
use crate::scores::{Entry, Listed, ROC_AUC, Scores};
use crate::seeds;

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
    /// For a mean over several seeds, the standard deviation of theirs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seed_sd: Option<f64>,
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

    /// Compares each of the `entries` with the first `baselines` of those before it.
    fn add(&mut self, scores: &Scores, entries: &[Entry], utterances: &[usize], baselines: usize) {
        let pairs = entries.iter().enumerate().flat_map(|(place, entry)| {
            entries[..place.min(baselines)].iter().map(Some).chain([None]).map(move |earlier| (entry, earlier))
        });
        let tasks: Vec<_> =
            pairs.flat_map(|pair| scores.plan.metrics.iter().map(move |metric| (pair, metric))).collect();
        let figures: Vec<Figure> = tasks
            .par_iter()
            .map(|&((entry, earlier), metric)| figure(scores, utterances, metric, entry, earlier))
            .collect();
        for (((entry, earlier), metric), figure) in tasks.into_iter().zip(figures) {
            let name = entry.name.clone();
            let by_metric = match earlier {
                Some(earlier) => self.differences.entry(name).or_default().entry(earlier.name.clone()).or_default(),
                None => self.systems.entry(name).or_default(),
            };
            by_metric.insert(metric.key.to_owned(), figure);
        }
    }
}

/// One system's score on the utterances at some places among those that count.
type Statistic<'a> = Box<dyn Fn(&[usize]) -> Option<f64> + 'a>;

fn statistic<'a>(scores: &'a Scores, counted: &[usize], metric: &Metric, system: usize) -> Statistic<'a> {
    if metric.key == ROC_AUC {
        let curve = scores.pooled_roc(system, counted);
        return Box::new(move |drawn| curve.as_ref()?.auc(drawn));
    }
    let shares: Vec<Share> = counted.iter().filter_map(|&at| scores.rows[at][system].share(metric)).collect();
    Box::new(move |drawn| bootstrap::pooled(&shares, drawn))
}

/// An entry's mean over its members, less that of the `earlier` one.
fn figure(scores: &Scores, utterances: &[usize], metric: &Metric, entry: &Entry, earlier: Option<&Entry>) -> Figure {
    let counted: Vec<usize> =
        utterances.iter().copied().filter(|&utterance| scores.counts(utterance, metric)).collect();
    let of_members = |entry: &Entry| entry.members.iter().map(|&at| statistic(scores, &counted, metric, at)).collect();
    let sides: Vec<Vec<Statistic>> = [entry].into_iter().chain(earlier).map(of_members).collect();
    let mean = |side: &[Statistic], drawn: &[usize]| {
        Some(side.iter().map(|member| member(drawn)).sum::<Option<f64>>()? / side.len() as f64)
    };
    let estimate = bootstrap::estimate(counted.len(), |drawn| {
        Some(mean(&sides[0], drawn)? - sides.get(1).map_or(Some(0.0), |side| mean(side, drawn))?)
    });

    let all: Vec<usize> = (0..counted.len()).collect();
    let by_seed: Vec<Vec<f64>> = sides.iter().map(|side| side.iter().filter_map(|it| it(&all)).collect()).collect();
    let margin = seeds::margin(&by_seed);
    // The seeds' chance and the utterances' are independent, so their margins add as squares.
    let widened = |Estimate { value, interval }| match interval? {
        bounds if margin == 0.0 => Some(bounds),
        (low, high) => Some((value - (value - low).hypot(margin), value + (high - value).hypot(margin))),
    };
    let lacks = |at: usize| entry.members.iter().any(|&system| scores.rows[at][system].share(metric).is_none());
    Figure {
        mean: estimate.map(|estimate| estimate.value),
        ci95: estimate.and_then(widened),
        count: counted.len(),
        left_out: utterances.len() - counted.len(),
        unscored: utterances.iter().filter(|&&utterance| lacks(utterance)).count(),
        seed_sd: seeds::deviation(&by_seed[0]).filter(|_| earlier.is_none()),
    }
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
    /// The members of each system that stands for several seeds.
    #[serde(skip_serializing_if = "Named::is_empty")]
    pub seeds: Named<Vec<String>>,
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
                "{:.0}% percentile bootstrap over utterances, {} resamples, widened by the spread of any seeds; differences are paired",
                100.0 * bootstrap::CONFIDENCE,
                bootstrap::RESAMPLES
            ),
            choice: None,
            overall: Comparison::default(),
            groups: Named::new(),
            metrics: Named::new(),
            seeds: Named::new(),
            notes,
            skipped,
            problems: Vec::new(),
            extras: Named::new(),
        }
    }

    /// Adds one family. Overall, every pair of systems is compared; within a group, each with the baseline.
    pub fn add(&mut self, scores: &Scores) {
        let plan = scores.plan;
        let all: Vec<usize> = (0..plan.ids.len()).collect();
        let seeded: Vec<&Entry> = scores.lineup.iter().filter(|entry| entry.members.len() > 1).collect();
        // Tables show the lineup, but each model keeps figures of its own, for the gate and for programs.
        let alone = plan.each_alone();
        for entries in [&scores.lineup].into_iter().chain((!seeded.is_empty()).then_some(&alone)) {
            self.overall.add(scores, entries, &all, usize::MAX);
            for condition in &plan.conditions {
                let groups = self.groups.entry(condition.name.clone()).or_default();
                for (label, utterances) in condition.groups() {
                    groups.entry(label).or_default().add(scores, entries, &utterances, 1);
                }
            }
        }
        for Entry { name, members } in seeded {
            self.seeds.insert(name.clone(), members.iter().map(|&member| plan.systems[member].clone()).collect());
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
