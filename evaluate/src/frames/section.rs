//! The report's section on mapping: what the critic calls each frame of each system, under the noisy speech.

use anyhow::Result;
use askama::Template;
use auricle_labeller::Labeller;

use super::labels::decide;
use super::mappers::Mappers;
use crate::held_out::HeldOut;
use crate::report::cases::{self, Label, Lane, Section, Track};
use crate::report::clip;
use crate::scores::{NOISY, Scores};

const WIDTH: usize = 1100;
/// With more, the labels have no room.
const LONGEST_S: f64 = 4.0;
const CHARACTER_WIDTH: f64 = 6.0;
/// An upper bound on one lane.
const LANE_BYTES: usize = 40_000;

#[derive(Template)]
#[template(path = "labels.html")]
struct Strip<'a> {
    system: usize,
    /// The left edge and the width of each run of frames that are right.
    right: Vec<(f64, f64)>,
    /// The middle and the label of each run that has room for it.
    names: Vec<(f64, &'a str)>,
}

pub(super) fn render(
    mappers: &Mappers,
    labeller: &Labeller,
    rows: &HeldOut,
    most_cases: usize,
    scores: &Scores,
    budget_bytes: usize,
) -> Result<String> {
    let mel = mappers.log_mel.config();
    let rate = mel.sample_rate;
    let case_bytes = clip::most_bytes(LONGEST_S, rate) + (scores.plan.systems.len() + 1) * LANE_BYTES;
    let count = most_cases.div_ceil(2).min(budget_bytes / case_bytes);

    let mut shown = Vec::new();
    for (utterance, mut case) in cases::typical_and_worst(scores, &scores.plan.metrics[0], count) {
        let row = rows.read(utterance)?;
        let noisy = row.noisy.as_ref().unwrap_or(&row.samples);
        let length = noisy.len().min((LONGEST_S * f64::from(rate)) as usize);
        case.remark_on_cut(0, length, noisy.len(), 1.0 / f64::from(rate));
        let heard = Label::reference(NOISY, row.text.clone().unwrap_or_default());
        case.tracks.push(Track::new((heard, clip::side_by_side(&[&noisy[..length]], rate)?.remove(0))));
        let mut truth = labeller.label(&row, mel)?;
        truth.truncate(mel.frames(length));
        let frame_width = (WIDTH * mel.stft.hop_samples) as f64 / length as f64;
        let svg = Strip { right: Vec::new(), ..strip(0, &truth, &truth, frame_width) }.render()?;
        case.lanes.push(Lane { label: Label::reference("truth", ""), svg });
        for (system, features) in mappers.features(&row)?.iter().enumerate() {
            let svg = strip(system, &decide(&mappers.critics[0], features)?, &truth, frame_width).render()?;
            case.lanes.push(Lane { label: Label::system(scores, utterance, system, None), svg });
        }
        shown.push(case);
    }
    let introduction = "Under each noisy spectrogram are the true labels, and then what the critic calls each \
                        system's frames. The bar is coloured where it is right.";
    let (title, introduction) = (scores.plan.title, introduction.to_owned());
    Ok(Section { id: "mapping", title, introduction, legend: &[], charts: Vec::new(), cases: shown }.render()?)
}

/// The `decided` labels, as far as the `truth` goes.
fn strip<'a>(system: usize, decided: &[Option<&'a str>], truth: &[Option<&str>], frame_width: f64) -> Strip<'a> {
    let decided = &decided[..truth.len().min(decided.len())];
    let is_right: Vec<bool> = decided.iter().zip(truth).map(|(own, truth)| truth.is_some() && own == truth).collect();
    let right = runs(&is_right, frame_width).filter(|run| run.0).map(|(_, x, width)| (x, width));
    let names = runs(decided, frame_width).filter_map(|(label, x, width)| {
        label.filter(|label| CHARACTER_WIDTH * label.chars().count() as f64 <= width).map(|it| (x + width / 2.0, it))
    });
    Strip { system, right: right.collect(), names: names.collect() }
}

/// Each run of equal values, with its left edge and its width.
fn runs<T: Copy + PartialEq>(values: &[T], frame_width: f64) -> impl Iterator<Item = (T, f64, f64)> {
    values.chunk_by(PartialEq::eq).scan(0.0, move |end, run| {
        let (x, width) = (*end, run.len() as f64 * frame_width);
        *end += width;
        Some((run[0], x, width))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn right_frames_are_marked_and_labels_with_room_are_named_as_text() {
        let decided = [Some("<b>"), Some("<b>"), Some("<b>"), Some("zz"), Some("a")];
        let strip = strip(1, &decided, &[Some("a"), Some("<b>"), Some("<b>"), Some("zz")], 10.0);
        assert_eq!((&strip.right[..], &strip.names[..]), (&[(10.0, 30.0)][..], &[(15.0, "<b>")][..]));
        assert!(!strip.render().unwrap().contains("<b>"));
    }
}
