//! The report's section on conversion: the voice itself, and then other speakers turned into it.

use std::collections::BTreeSet;

use anyhow::Result;
use askama::Template;

use super::synthesizers::Synthesizers;
use crate::held_out::HeldOut;
use crate::report::cases::{self, Case, LONGEST_CLIP_S, Label, Section, Track};
use crate::report::clip;
use crate::scores::Scores;

/// `rows` are the voice's own, and other speakers come from `split`.
pub(super) fn render(
    synthesizers: &Synthesizers,
    rows: &HeldOut,
    split: &HeldOut,
    most_cases: usize,
    scores: &Scores,
    budget_bytes: usize,
) -> Result<String> {
    let (plan, voice, rate) = (scores.plan, &synthesizers.voice, rows.dataset.sample_rate());
    let count = most_cases.min(budget_bytes / (plan.systems.len() * clip::most_bytes(LONGEST_CLIP_S, rate)));
    let mut speakers = BTreeSet::from([&**voice]);
    let others = split.entries().enumerate().filter(|(_, entry)| speakers.insert(entry.speaker));
    let others: Vec<_> = others.take(count.saturating_sub(1)).collect();

    let play = |case: &mut Case<'_>, whole: &[f32]| {
        let source = &whole[..whole.len().min((LONGEST_CLIP_S * f64::from(rate)) as usize)];
        case.remark_on_cut(0, source.len(), whole.len(), 1.0 / f64::from(rate));
        let outputs = synthesizers.convert(source, rate)?;
        clip::side_by_side(&[source].into_iter().chain(outputs.iter().map(Vec::as_slice)).collect::<Vec<_>>(), rate)
    };
    let source = |text: &Option<String>| [Label::reference("source", text.clone().unwrap_or_default())].into_iter();
    let mut shown = Vec::new();
    for (utterance, mut case) in cases::typical_and_worst(scores, &plan.metrics[0], count - others.len()) {
        let row = rows.read(utterance)?;
        let labels =
            source(&row.text).chain(plan.judged().map(|system| Label::system(scores, utterance, system, None)));
        case.tracks = labels.zip(play(&mut case, &row.samples)?).map(Track::new).collect();
        shown.push(case);
    }
    for (utterance, entry) in others {
        let mut case = Case::new(entry.id, vec![format!("from {} to {voice}", entry.speaker)]);
        let row = split.read(utterance)?;
        let unscored = |system: usize| Label { system: Some(system), ..Label::reference(&plan.systems[system], "") };
        let labels = source(&row.text).chain(plan.judged().map(unscored));
        case.tracks = labels.zip(play(&mut case, &row.samples)?).map(Track::new).collect();
        shown.push(case);
    }
    let introduction = format!(
        "Held-out speech of {voice} said again, and then other test speakers turned into that voice. Those have no \
         true version, and so no score. Choose a track to hear it from the same position."
    );
    Ok(Section {
        id: "conversion",
        title: "Conversions, to hear",
        introduction,
        legend: &[],
        charts: Vec::new(),
        cases: shown,
    }
    .render()?)
}
