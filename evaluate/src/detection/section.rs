//! The report's section on detection: ROC curves, and probabilities over a spectrogram beside the truth.

use std::ops::Range;

use anyhow::Result;
use askama::Template;
use auricle_metrics::detection::runs;

use super::grid::FRAME_S;
use super::measures::{F1, THRESHOLD};
use super::test_set::TestSet;
use crate::report::cases::{self, Label, Lane, Section, Track};
use crate::report::chart::{Chart, Series};
use crate::report::clip;
use crate::scores::{Frames, Scores};
use crate::settings::Settings;

/// Long enough to hold a few turns and their pauses.
const SHOWN_S: f64 = 15.0;
const SHOWN_FRAMES: usize = (SHOWN_S / FRAME_S) as usize;
/// An upper bound on one system's curves in one case.
const CURVE_BYTES: usize = 24 * SHOWN_FRAMES;
/// Good detectors differ only where the ROC curve turns, so a second chart shows that corner.
const CORNER_PERCENT: f64 = 30.0;

/// Speech as shaded bands, under systems' probabilities.
#[derive(Template)]
#[template(path = "activity.html")]
struct Picture<'a> {
    frames: usize,
    speech: &'a [Range<usize>],
    /// A system's place, and its curve's points.
    curves: Vec<(usize, String)>,
}

pub(super) fn render(set: &TestSet, settings: &Settings, scores: &Scores, budget_bytes: usize) -> Result<String> {
    let (plan, rate) = (scores.plan, settings.sample_rate);
    let truth = if set.model_labelled > 0 { "truth (model-labelled)" } else { "truth" };
    let audio_bytes = if set.has_audio { clip::most_bytes(SHOWN_S, rate) } else { 0 };
    let count = settings.worst_cases.min(budget_bytes / (audio_bytes + plan.systems.len() * CURVE_BYTES));
    let chosen =
        plan.metrics.iter().find(|metric| metric.key == F1).map(|f1| cases::typical_and_worst(scores, f1, count));

    let (mut load, mut shown) = (set.source.loader()?, Vec::new());
    for (utterance, mut case) in chosen.unwrap_or_default() {
        let all: Vec<&Frames> = scores.rows[utterance].iter().filter_map(|outcome| outcome.frames.as_ref()).collect();
        let window = most_wrong(&all[plan.judged()]);
        case.remark_on_cut(window.start, window.len(), all[0].speech.len(), FRAME_S);
        let (frames, speech) = (window.len(), runs(&all[0].speech[window.clone()]));
        let curve = |system: usize| (system, points(&all[system].scores[window.clone()]));

        if let Some(samples) = load(utterance)?.ok().and_then(|case| case.samples) {
            let sample = |frame: usize| ((frame as f64 * FRAME_S * f64::from(rate)) as usize).min(samples.len());
            let overlay =
                Picture { frames, speech: &[], curves: scores.judged().map(|entry| curve(entry.first())).collect() }
                    .render()?;
            let clip = clip::side_by_side(&[&samples[sample(window.start)..sample(window.end)]], rate)?.remove(0);
            case.tracks.push(Track { label: Label::reference("input", ""), clip, overlay });
        }
        let svg = Picture { frames, speech: &speech, curves: Vec::new() }.render()?;
        case.lanes.push(Lane { label: Label::reference(truth, ""), svg });
        for system in 0..plan.systems.len() {
            let svg = Picture { frames, speech: &speech, curves: vec![curve(system)] }.render()?;
            case.lanes.push(Lane { label: Label::system(scores, utterance, system, None), svg });
        }
        shown.push(case);
    }
    let audio = if set.has_audio { "" } else { " With --audio, they also lie over the spectrogram." };
    let introduction = format!(
        "The ROC curves pool all frames. Below them, shading is the {truth}, the dashed line is {THRESHOLD}, and \
         curves are probabilities of speech.{audio}"
    );
    let charts = roc_charts(scores)?;
    Ok(Section {
        id: "detection",
        title: "ROC curves and examples",
        introduction,
        legend: &scores.lineup,
        charts,
        cases: shown,
    }
    .render()?)
}

/// None where the truth has only one kind of frame.
fn roc_charts(scores: &Scores) -> Result<Vec<Chart>> {
    let counted: Vec<usize> = (0..scores.rows.len()).filter(|&at| scores.counts(at, &scores.plan.metrics[0])).collect();
    let series = scores.lineup.iter().map(|entry| entry.first()).filter_map(|system| {
        let roc = scores.pooled_roc(system, &counted)?;
        let points = roc.outline().iter().map(|point| (100.0 * point.false_alarm_rate, 100.0 * point.hit_rate));
        Some(Series { colour: system, is_faint: false, points: points.collect() })
    });
    let whole: Vec<Series> = series.collect();
    let in_corner = |&(x, y): &(f64, f64)| x <= CORNER_PERCENT && y >= 100.0 - CORNER_PERCENT;
    let corner = whole.iter().map(|it| Series { points: it.points.iter().copied().filter(in_corner).collect(), ..*it });
    let corner: Vec<Series> = corner.collect();
    let charts = [("ROC curve: speech found (%)", &whole), ("The same, in its top left corner", &corner)].into_iter();
    let charts = charts.filter(|(_, series)| series.iter().any(|it| it.points.len() > 1));
    charts.map(|(title, series)| Chart::lines(title.to_owned(), "False alarms (%)", series, None)).collect()
}

/// The stretch to show: the one with the most wrong decisions.
fn most_wrong(systems: &[&Frames]) -> Range<usize> {
    let whole = systems[0].speech.len();
    let length = whole.min(SHOWN_FRAMES);
    let errors = |start: &usize| -> usize {
        let wrong = |it: &Frames, frame: usize| (it.scores[frame] >= THRESHOLD) != it.speech[frame];
        systems.iter().map(|it| (*start..start + length).filter(|&frame| wrong(it, frame)).count()).sum()
    };
    let start = (0..=whole - length).step_by(SHOWN_FRAMES / 10).max_by_key(errors).unwrap_or(0);
    start..start + length
}

fn points(probabilities: &[f64]) -> String {
    let point = |(frame, probability): (usize, &f64)| format!("{frame}.5,{:.0} ", 100.0 * (1.0 - probability));
    probabilities.iter().enumerate().map(point).collect()
}
