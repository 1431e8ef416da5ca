//! A family's own section: a few utterances to look at and to listen to.

use askama::Template;

use super::chart::Chart;
use super::clip::Clip;
use crate::metric::Metric;
use crate::scores::{Entry, Scores};

/// The longest stretch of an utterance that is played.
pub const LONGEST_CLIP_S: f64 = 10.0;

#[derive(Template)]
#[template(path = "cases.html")]
pub struct Section<'a> {
    /// Its anchor in the page.
    pub id: &'static str,
    pub title: &'static str,
    pub introduction: String,
    /// The systems that the charts show.
    pub legend: &'a [Entry],
    pub charts: Vec<Chart>,
    pub cases: Vec<Case<'a>>,
}

/// One case by itself.
#[derive(Template)]
#[template(path = "sample.html")]
pub struct Sample<'a> {
    pub case: Case<'a>,
}

pub struct Case<'a> {
    pub id: String,
    pub remarks: Vec<String>,
    /// Equally long signals, which share one player.
    pub tracks: Vec<Track<'a>>,
    /// Pictures below a single track, on its time axis.
    pub lanes: Vec<Lane<'a>>,
}

/// What a track or a lane shows.
pub struct Label<'a> {
    pub name: &'a str,
    /// Its place among the systems, which gives its colour. A reference has none.
    pub system: Option<usize>,
    /// Of several seeds, only the first is shown.
    pub is_shown: bool,
    pub scores: String,
    pub words: String,
}

pub struct Track<'a> {
    pub label: Label<'a>,
    pub clip: Clip,
    /// SVG to lay over the spectrogram, or nothing.
    pub overlay: String,
}

pub struct Lane<'a> {
    pub label: Label<'a>,
    /// Markup in which all text is escaped.
    pub svg: String,
}

impl<'a> Label<'a> {
    pub fn reference(name: &'a str, words: impl Into<String>) -> Self {
        Self { name, system: None, is_shown: true, scores: String::new(), words: words.into() }
    }

    /// A system with its headline scores on one utterance, and the text in one of its columns of `scores.csv`.
    pub fn system(scores: &Scores<'a>, utterance: usize, system: usize, words_column: Option<&str>) -> Self {
        let outcome = &scores.rows[utterance][system];
        let figures = scores.plan.headline_metrics().into_iter().filter_map(|metric| {
            Some(format!("{}\u{a0}{}{}", metric.label, metric.format(outcome.value(metric)?), metric.unit.suffix()))
        });
        Self {
            name: &scores.plan.systems[system],
            system: Some(system),
            is_shown: scores.is_shown(system),
            scores: figures.collect::<Vec<_>>().join(" · "),
            words: words_column.and_then(|column| outcome.details.get(column)).cloned().unwrap_or_default(),
        }
    }
}

impl<'a> Track<'a> {
    pub fn new((label, clip): (Label<'a>, Clip)) -> Self {
        Self { label, clip, overlay: String::new() }
    }
}

impl Case<'_> {
    pub fn shown_tracks(&self) -> Vec<&Track<'_>> {
        self.tracks.iter().filter(|track| track.label.is_shown).collect()
    }

    /// One of the plan's utterances with its conditions, and nothing to show yet.
    pub fn of(scores: &Scores, utterance: usize) -> Self {
        let known = scores.plan.conditions.iter().filter(|condition| !condition.values[utterance].is_empty());
        let remarks = known.map(|condition| format!("{} {}", condition.name, condition.values[utterance]));
        Self::new(&scores.plan.ids[utterance], remarks.collect())
    }

    pub fn new(id: &str, remarks: Vec<String>) -> Self {
        Self { id: id.to_owned(), remarks, tracks: Vec::new(), lanes: Vec::new() }
    }

    /// Says so if only `length` of the `whole` steps are shown, from `start` on.
    pub fn remark_on_cut(&mut self, start: usize, length: usize, whole: usize, step_s: f64) {
        if length < whole {
            let [start_s, end_s, whole_s] = [start, start + length, whole].map(|steps| steps as f64 * step_s);
            self.remarks.push(format!("{start_s:.1} to {end_s:.1} s of {whole_s:.1} s"));
        }
    }
}

/// The scored utterances, from the one on which a judged system does worst. The baseline's own low scores only show
/// which inputs are hard.
pub fn worst_first(scores: &Scores, metric: &Metric) -> Vec<usize> {
    let mut ranked: Vec<(usize, f64)> = scores.plan.judged().flat_map(|system| scores.values(system, metric)).collect();
    ranked.sort_by(|a, b| metric.merit(a.1).total_cmp(&metric.merit(b.1)));
    let mut seen = vec![false; scores.rows.len()];
    let utterances = ranked.into_iter().map(|(utterance, _)| utterance);
    utterances.filter(|&utterance| !std::mem::replace(&mut seen[utterance], true)).collect()
}

/// At most `count` utterances, each with a case that says why it is shown: the median one, and then the worst.
pub fn typical_and_worst<'a>(scores: &Scores, metric: &Metric, count: usize) -> Vec<(usize, Case<'a>)> {
    let mut ranked = worst_first(scores, metric);
    let median = (ranked.len() > 1).then(|| (ranked.remove(ranked.len() / 2), "median"));
    let chosen = median.into_iter().chain(ranked.into_iter().map(|utterance| (utterance, "among the worst")));
    let with_case = |(utterance, why)| {
        let mut case = Case::of(scores, utterance);
        case.remarks.insert(0, format!("{why} in {}", metric.label));
        (utterance, case)
    };
    chosen.take(count).map(with_case).collect()
}
