//! The report's section on enhancement: the lowest scores, to look at and to listen to.

use anyhow::Result;
use askama::Template;

use super::measures::HEARD_COLUMN;
use super::{Case, Enhancement, fit};
use crate::names::CLEAN;
use crate::report::clip::{self, Clip};
use crate::scores::{Outcome, Scores};

const LONGEST_CLIP_S: f64 = 10.0;
/// Where room is short, fewer cases are shown rather than clips too short to judge.
const SHORTEST_CLIP_S: f64 = 3.0;

#[derive(Template)]
#[template(path = "worst_cases.html")]
struct Section<'a> {
    ranked_by: &'a str,
    top_khz: f64,
    cases: Vec<Shown<'a>>,
}

struct Shown<'a> {
    id: &'a str,
    remarks: Vec<String>,
    tracks: Vec<Track<'a>>,
}

struct Track<'a> {
    name: &'a str,
    /// Its place among the systems, which gives its colour. The reference has none.
    system: Option<usize>,
    scores: String,
    words: &'a str,
    clip: Clip,
}

pub(super) fn render(family: &Enhancement, scores: &Scores, budget_bytes: usize) -> Result<String> {
    let (plan, rate) = (scores.plan, family.settings.sample_rate);
    let Some(metric) = plan.ranking_metrics().find(|metric| scores.values(0, metric).next().is_some()) else {
        return Ok(String::new());
    };
    // The baseline's own low scores only show which inputs are noisy.
    let judged = 1.min(plan.systems.len() - 1)..plan.systems.len();
    let mut ranked: Vec<(usize, f64)> = judged.flat_map(|system| scores.values(system, metric)).collect();
    ranked.sort_by(|a, b| metric.merit(a.1).total_cmp(&metric.merit(b.1)));

    let bytes_for = |seconds: f64| (plan.systems.len() + 1) * clip::most_bytes(seconds, rate);
    let count = family.settings.worst_cases.min(budget_bytes / bytes_for(SHORTEST_CLIP_S));
    let mut worst = Vec::new();
    for (utterance, _) in ranked {
        if worst.len() < count && !worst.contains(&utterance) {
            worst.push(utterance);
        }
    }
    if worst.is_empty() {
        return Ok(String::new());
    }
    let mut clip_s = LONGEST_CLIP_S;
    while worst.len() * bytes_for(clip_s) > budget_bytes {
        clip_s -= 0.5;
    }

    let mut load = family.set.source.loader()?;
    let cases = worst.into_iter().map(|utterance| show(family, scores, utterance, load(utterance)?, clip_s));
    let cases = cases.filter_map(Result::transpose).collect::<Result<_>>()?;
    Ok(Section { ranked_by: metric.label, top_khz: f64::from(rate) / 2000.0, cases }.render()?)
}

/// `None` if a file has changed since it was scored.
fn show<'a>(
    family: &'a Enhancement,
    scores: &'a Scores,
    utterance: usize,
    case: Case,
    clip_s: f64,
) -> Result<Option<Shown<'a>>> {
    let (plan, rate) = (scores.plan, family.settings.sample_rate);
    let fitted = |output| Some(fit::output(&case.clean, output, &family.settings, &mut Outcome::default())?.1);
    let outputs: Option<Vec<Vec<f32>>> = case.outputs.into_iter().map(fitted).collect();
    let (Ok(clean), Some(outputs)) = (&case.clean, outputs) else { return Ok(None) };

    let known = plan.conditions.iter().filter(|condition| !condition.values[utterance].is_empty());
    let mut remarks: Vec<String> =
        known.map(|condition| format!("{} {}", condition.name, condition.values[utterance])).collect();
    let (whole, length) = (clean.samples.len(), clean.samples.len().min((clip_s * f64::from(rate)) as usize));
    let start = most_wrong(&clean.samples, &outputs[1.min(outputs.len() - 1)..], length, rate as usize / 2);
    if length < whole {
        let seconds = |samples: usize| samples as f64 / f64::from(rate);
        remarks.push(format!("{:.1} to {:.1} s of {:.1} s", seconds(start), seconds(start + length), seconds(whole)));
    }
    let signals: Vec<&[f32]> =
        [&clean.samples].into_iter().chain(&outputs).map(|signal| &signal[start..][..length]).collect();

    let tracks = clip::side_by_side(&signals, rate)?.into_iter().enumerate().map(|(place, clip)| {
        let Some(system) = place.checked_sub(1) else {
            let words = family.set.transcripts[utterance].as_deref().unwrap_or_default();
            return Track { name: CLEAN, system: None, scores: "the reference".to_owned(), words, clip };
        };
        let outcome = &scores.rows[utterance][system];
        let figures = plan.headline_metrics().into_iter().filter_map(|metric| {
            Some(format!("{}\u{a0}{}{}", metric.label, metric.format(outcome.value(metric)?), metric.unit.suffix()))
        });
        let words = outcome.details.get(HEARD_COLUMN).map_or("", String::as_str);
        Track {
            name: &plan.systems[system],
            system: Some(system),
            scores: figures.collect::<Vec<_>>().join(" · "),
            words,
            clip,
        }
    });
    Ok(Some(Shown { id: &plan.ids[utterance], remarks, tracks: tracks.collect() }))
}

/// Where the stretch of `length` samples starts in which the outputs are furthest from the reference.
fn most_wrong(clean: &[f32], outputs: &[Vec<f32>], length: usize, step: usize) -> usize {
    let error = |start: &usize| -> f32 {
        let of_output = |output: &Vec<f32>| -> f32 {
            clean[*start..][..length]
                .iter()
                .zip(&output[*start..])
                .map(|(clean, output)| (clean - output).powi(2))
                .sum()
        };
        outputs.iter().map(of_output).sum()
    };
    let starts = (0..=clean.len() - length).step_by(step).map(|start| (start, error(&start)));
    starts.max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(start, _)| start)
}
