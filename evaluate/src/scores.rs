//! What a family scores, and what came of it: utterances by systems by metrics.

use std::collections::BTreeMap;
use std::ops::Range;

use auricle_metrics::bootstrap::Share;
use auricle_metrics::{Error, PooledRoc};
use serde::{Deserialize, Serialize};

use crate::conditions::Condition;
use crate::metric::Metric;

/// The name of the reference, in the report and among kept audio.
pub const CLEAN: &str = "clean";
/// The name of the unprocessed input, as a system.
pub const NOISY: &str = "noisy";
pub const FRAME_ENERGY: &str = "frame-energy";
pub const COMMONEST_LABEL: &str = "commonest-label";
pub const MEAN_SPECTRUM: &str = "mean-spectrum";
/// The models that `infer` has built in, as systems beside the user's.
pub const SHIPPED: &str = "shipped";
/// What each family's systems have to beat. No user's system takes these names, and no general limit holds for them.
pub const BASELINES: [&str; 4] = [NOISY, FRAME_ENERGY, COMMONEST_LABEL, MEAN_SPECTRUM];

/// The one metric that is no ratio of sums. Its figures come from the outcomes' [`Frames`].
pub const ROC_AUC: &str = "roc_auc";
/// The column of `scores.csv` with what a recogniser heard.
pub const HEARD_COLUMN: &str = "heard";

/// What a family is going to score. All of it is known before any work, so that bad flags are refused at once.
pub struct Plan {
    /// The family's heading, such as "Enhancement".
    pub title: &'static str,
    /// Sentences on what is scored and what the baseline does, where the names don't say.
    pub about: String,
    /// The first is the baseline that the others are compared with.
    pub systems: Vec<String>,
    pub metrics: Vec<Metric>,
    pub ids: Vec<String>,
    pub conditions: Vec<Condition>,
}

impl Plan {
    /// An entry for each system.
    pub fn each_alone(&self) -> Vec<Entry> {
        let alone = |(place, name): (usize, &String)| Entry { name: name.clone(), members: vec![place] };
        self.systems.iter().enumerate().map(alone).collect()
    }

    /// The places of the systems but the baseline and the shipped model, unless there is no other. The clean speech
    /// may come last, as what the others aim for, and is not judged either.
    pub fn judged(&self) -> Range<usize> {
        let end = self.systems.len() - usize::from(self.systems.last().is_some_and(|last| last == CLEAN));
        let start = 1 + usize::from(self.systems.get(1).is_some_and(|second| second == SHIPPED));
        start.min(end - 1)..end
    }

    /// The metrics that the verdict speaks of.
    pub fn headline_metrics(&self) -> Vec<&Metric> {
        let marked = self.metrics.iter().filter(|metric| metric.headline).count();
        self.ranking_metrics().take(marked.max(1)).collect()
    }

    /// All metrics, the most telling first.
    pub fn ranking_metrics(&self) -> impl Iterator<Item = &Metric> {
        self.metrics
            .iter()
            .filter(|metric| metric.headline)
            .chain(self.metrics.iter().filter(|metric| !metric.headline))
    }
}

/// One system's result on one utterance.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    /// By metric: what the utterance adds to the numerator and to the denominator of the mean.
    values: BTreeMap<String, (f64, f64)>,
    pub problems: Vec<Problem>,
    /// More columns for `scores.csv`.
    pub details: BTreeMap<String, String>,
    /// Only a detector has these.
    pub frames: Option<Frames>,
}

/// The truth and a detector's score for each frame.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Frames {
    pub speech: Vec<bool>,
    pub scores: Vec<f64>,
}

impl From<Problem> for Outcome {
    fn from(problem: Problem) -> Self {
        Self { problems: vec![problem], ..Self::default() }
    }
}

impl Outcome {
    pub fn set(&mut self, key: &str, share: impl Into<Share>) {
        let Share { sum, count } = share.into();
        self.values.insert(key.to_owned(), (sum, count));
    }

    /// Adds columns of counts to `scores.csv`.
    pub fn count<const N: usize>(&mut self, columns: [(&str, usize); N]) {
        self.details.extend(columns.map(|(column, count)| (column.to_owned(), count.to_string())));
    }

    pub fn share(&self, metric: &Metric) -> Option<Share> {
        self.values.get(metric.key).map(|&(sum, count)| Share { sum, count })
    }

    pub fn value(&self, metric: &Metric) -> Option<f64> {
        self.share(metric).filter(|share| share.count > 0.0).map(|share| share.sum / share.count)
    }

    /// The problems in one line.
    pub fn remarks(&self) -> String {
        self.problems.iter().map(|problem| problem.detail.as_str()).collect::<Vec<_>>().join("; ")
    }
}

/// Something wrong with an utterance.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Problem {
    /// A short, stable code, such as `missing`.
    pub reason: String,
    /// The cause in words.
    pub detail: String,
    /// Whether it cost a score. Otherwise it is only a remark.
    pub left_out: bool,
}

impl Problem {
    pub fn left_out(reason: &str, detail: impl ToString) -> Self {
        Self { reason: reason.to_owned(), detail: detail.to_string(), left_out: true }
    }

    /// Why the metrics in `keys` have no score.
    pub fn of_metrics(keys: &str, error: &Error) -> Self {
        let reason = match error {
            Error::TooShort { .. } => "too-short",
            Error::NoSpeech | Error::SilentReference => "no-speech",
            Error::SilentEstimate => "silent",
            _ => "metric-failed",
        };
        Self::left_out(reason, format!("no {keys}: {error}"))
    }

    /// The problem of a transcript that is too long for its audio. Its errors would swamp all others, and counting them
    /// takes quadratic time.
    pub fn of_transcript(text: &str, samples: usize, rate_hz: u32) -> Option<Self> {
        let seconds = samples as f64 / f64::from(rate_hz);
        (!auricle_lists::transcript_fits(text, seconds)).then(|| {
            let detail =
                format!("its transcript of {} words cannot fit {seconds:.1} s", text.split_whitespace().count());
            Self::left_out("long-transcript", detail)
        })
    }

    pub fn remark(reason: &str, detail: impl ToString) -> Self {
        Self { left_out: false, ..Self::left_out(reason, detail) }
    }
}

/// A problem, and whose it is.
#[derive(Clone, Debug, Serialize)]
pub struct Listed {
    pub system: String,
    pub id: String,
    #[serde(flatten)]
    pub problem: Problem,
}

/// Each system's outcome on one utterance, in the plan's order.
pub type Row = Vec<Outcome>;

/// A plan, carried out.
pub struct Scores<'a> {
    pub plan: &'a Plan,
    /// One for each of the plan's ids.
    pub rows: Vec<Row>,
    /// The systems as tables show them, in the plan's order.
    pub lineup: Vec<Entry>,
}

/// One row of a table: a system, or several that differ only by their seed.
pub struct Entry {
    pub name: String,
    /// Their places in the plan.
    pub members: Vec<usize>,
}

impl Entry {
    /// The member that stands for it in charts and clips, and gives it its colour.
    pub fn first(&self) -> usize {
        self.members[0]
    }
}

impl<'a> Scores<'a> {
    /// With each system by itself.
    pub fn new(plan: &'a Plan, rows: Vec<Row>) -> Self {
        Self { plan, rows, lineup: plan.each_alone() }
    }

    /// The entries of the [judged](Plan::judged) systems.
    pub fn judged(&self) -> impl Iterator<Item = &Entry> {
        self.lineup.iter().filter(|entry| self.plan.judged().contains(&entry.first()))
    }

    /// Whether a system stands for its entry.
    pub fn is_shown(&self, system: usize) -> bool {
        self.lineup.iter().any(|entry| entry.first() == system)
    }

    /// The shipped model's entry, if others are judged beside it.
    pub fn shipped(&self) -> Option<&Entry> {
        self.lineup.get(1).filter(|entry| entry.name == SHIPPED && self.plan.judged().start == 2)
    }

    /// Whether an utterance counts towards a metric's means. It does so for every system or for none.
    pub fn counts(&self, utterance: usize, metric: &Metric) -> bool {
        self.rows[utterance].iter().all(|outcome| outcome.share(metric).is_some())
    }

    /// One system's values on the utterances that count, with their places.
    pub fn values(&self, system: usize, metric: &Metric) -> impl Iterator<Item = (usize, f64)> {
        let counted = (0..self.rows.len()).filter(|&utterance| self.counts(utterance, metric));
        counted.filter_map(move |utterance| Some((utterance, self.rows[utterance][system].value(metric)?)))
    }

    /// One detector's curve over utterances that count. `None` if their frames are all of one kind.
    pub fn pooled_roc(&self, system: usize, utterances: &[usize]) -> Option<PooledRoc> {
        let frames = utterances.iter().map(|&utterance| self.rows[utterance][system].frames.as_ref());
        let recordings = frames.map(|frames| frames.map(|it| (&it.speech[..], &it.scores[..])));
        PooledRoc::new(&recordings.collect::<Option<Vec<_>>>()?).ok()
    }

    /// Every outcome with its id and system, utterance by utterance.
    pub fn outcomes(&self) -> impl Iterator<Item = (usize, &str, &Outcome)> {
        self.rows.iter().enumerate().flat_map(|(utterance, row)| {
            self.plan.systems.iter().zip(row).map(move |(system, outcome)| (utterance, system.as_str(), outcome))
        })
    }

    pub fn problems(&self) -> impl Iterator<Item = Listed> {
        self.outcomes().flat_map(|(utterance, system, outcome)| {
            let id = &self.plan.ids[utterance];
            outcome.problems.iter().map(|problem| Listed {
                system: system.into(),
                id: id.clone(),
                problem: problem.clone(),
            })
        })
    }
}
