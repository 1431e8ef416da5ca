//! The report's section on enhancement: the lowest scores and a typical one, to look at and to listen to.

use anyhow::Result;
use askama::Template;

use super::fit;
use super::test_set::{Case, TestSet};
use crate::report::cases::{self, LONGEST_CLIP_S, Label, Sample, Section, Track};
use crate::report::clip;
use crate::scores::{CLEAN, HEARD_COLUMN, Outcome, Scores};
use crate::settings::Settings;

/// Where room is short, fewer cases are shown rather than clips too short to judge.
const SHORTEST_CLIP_S: f64 = 3.0;
const SAMPLE_S: f64 = 6.0;

pub(super) fn render(set: &TestSet, settings: &Settings, scores: &Scores, budget_bytes: usize) -> Result<String> {
    let (plan, rate) = (scores.plan, settings.sample_rate);
    let Some(metric) = plan.ranking_metrics().find(|metric| scores.values(0, metric).next().is_some()) else {
        return Ok(String::new());
    };
    let bytes_for = |seconds: f64| (scores.lineup.len() + 1) * clip::most_bytes(seconds, rate);
    let count = settings.worst_cases.min(budget_bytes / bytes_for(SHORTEST_CLIP_S));
    let mut worst = cases::worst_first(scores, metric);
    worst.truncate(count);
    if worst.is_empty() {
        return Ok(String::new());
    }
    let mut clip_s = LONGEST_CLIP_S;
    while worst.len() * bytes_for(clip_s) > budget_bytes {
        clip_s -= 0.5;
    }

    let mut load = set.source.loader()?;
    let cases = worst.into_iter().map(|utterance| show(set, settings, scores, utterance, load(utterance)?, clip_s));
    let cases = cases.filter_map(Result::transpose).collect::<Result<_>>()?;
    let introduction = format!(
        "The lowest {} scores. Choose a system to hear it from the same position, or click in a spectrogram (0 to {} \
         kHz) to jump there. Within a case, all share one gain and one colour scale.",
        metric.label,
        f64::from(rate) / 2000.0
    );
    let title = "The worst cases, to hear";
    Ok(Section { id: "worst-cases", title, introduction, legend: &[], charts: Vec::new(), cases }.render()?)
}

/// The median utterance.
pub(super) fn render_typical(set: &TestSet, settings: &Settings, scores: &Scores) -> Result<String> {
    let metric = scores.plan.ranking_metrics().find(|metric| scores.values(0, metric).next().is_some());
    let Some((utterance, _)) = metric.and_then(|metric| cases::typical_and_worst(scores, metric, 1).pop()) else {
        return Ok(String::new());
    };
    let shown = show(set, settings, scores, utterance, set.source.loader()?(utterance)?, SAMPLE_S)?;
    Ok(shown.map(|case| Sample { case }.render()).transpose()?.unwrap_or_default())
}

/// `None` if a file has changed since it was scored.
fn show<'a>(
    set: &TestSet,
    settings: &Settings,
    scores: &'a Scores,
    utterance: usize,
    case: Case,
    clip_s: f64,
) -> Result<Option<cases::Case<'a>>> {
    let (plan, rate) = (scores.plan, settings.sample_rate);
    let fitted = |output| Some(fit::output(&case.reference, output, settings, &mut Outcome::default())?.1);
    let outputs: Option<Vec<Vec<f32>>> = case.outputs.into_iter().map(fitted).collect();
    let (Ok(clean), Some(outputs)) = (&case.reference, outputs) else { return Ok(None) };

    let mut shown = cases::Case::of(scores, utterance);
    let (whole, length) = (clean.samples.len(), clean.samples.len().min((clip_s * f64::from(rate)) as usize));
    let start = most_wrong(&clean.samples, &outputs[plan.judged()], length, rate as usize / 2);
    shown.remark_on_cut(start, length, whole, 1.0 / f64::from(rate));
    let reference = Some(&clean.samples).filter(|_| set.has_references);
    let signals: Vec<&[f32]> = reference.into_iter().chain(&outputs).map(|signal| &signal[start..][..length]).collect();

    let reference = Label::reference(CLEAN, set.transcripts[utterance].clone().unwrap_or_default());
    let systems = (0..plan.systems.len()).map(|system| Label::system(scores, utterance, system, Some(HEARD_COLUMN)));
    let reference = set.has_references.then(|| Label { scores: "the reference".to_owned(), ..reference });
    let labels = reference.into_iter().chain(systems);
    shown.tracks = labels.zip(clip::side_by_side(&signals, rate)?).map(Track::new).collect();
    Ok(Some(shown))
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
