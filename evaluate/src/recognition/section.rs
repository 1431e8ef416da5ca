//! The report's section on recognition: posteriorgrams under the speech that they come from.

use anyhow::Result;
use askama::Template;
use auricle_phones::{Alphabet, Emissions};

use super::recognizers::Recognizers;
use super::references::References;
use crate::report::cases::{self, LONGEST_CLIP_S, Label, Lane, Section, Track};
use crate::report::clip;
use crate::scores::{HEARD_COLUMN, Scores};

const WIDTH: usize = 1100;
const ROW_HEIGHT: usize = 10;
/// An alphabet of characters may have thousands. Those with the highest peaks are shown.
const MOST_ROWS: usize = 48;
/// Less than this would be invisible.
const FAINTEST: f32 = 0.04;
/// An upper bound on one picture: no more than 25 labels of a frame reach `FAINTEST`.
const PICTURE_BYTES: usize = 800_000;

#[derive(Template)]
#[template(path = "posteriorgram.html")]
struct Posteriorgram<'a> {
    system: usize,
    cell_width: f64,
    rows: Vec<Row<'a>>,
}

struct Row<'a> {
    symbol: &'a str,
    /// Each visible frame's left edge and probability.
    cells: Vec<(f64, f32)>,
}

pub(super) fn render(
    recognizers: &Recognizers,
    references: &References,
    most_cases: usize,
    scores: &Scores,
    budget_bytes: usize,
) -> Result<String> {
    let rows = &references.rows;
    let rate = rows.dataset.sample_rate();
    let case_bytes = clip::most_bytes(LONGEST_CLIP_S, rate) + recognizers.networks.len() * PICTURE_BYTES;
    // The pictures are tall, so there are half as many as other families' cases.
    let count = most_cases.div_ceil(2).min(budget_bytes / case_bytes);

    let mut shown = Vec::new();
    for (utterance, mut case) in cases::typical_and_worst(scores, &scores.plan.metrics[0], count) {
        let row = rows.read(utterance)?;
        let length = row.samples.len().min((LONGEST_CLIP_S * f64::from(rate)) as usize);
        case.remark_on_cut(0, length, row.samples.len(), 1.0 / f64::from(rate));
        case.remarks.extend(row.text.as_ref().map(|text| format!("“{text}”")));
        let said = Label::reference("speech", references.symbols[utterance][0].join(" "));
        case.tracks.push(Track::new((said, clip::side_by_side(&[&row.samples[..length]], rate)?.remove(0))));
        let all = recognizers.emissions(&row.samples, rate)?;
        for (system, (emissions, recognizer)) in (1..).zip(all.iter().zip(&recognizers.networks)) {
            let svg = picture(system, emissions, recognizer.alphabet(), length as f64 / f64::from(rate)).render()?;
            case.lanes.push(Lane { label: Label::system(scores, utterance, system, Some(HEARD_COLUMN)), svg });
        }
        shown.push(case);
    }
    let introduction = "Under each spectrogram are the labels that were said, then the posteriorgram, and the labels \
                        that were heard. A row is a label, and the colour's strength is its probability in that frame.";
    let (title, introduction) = (scores.plan.title, introduction.to_owned());
    Ok(Section { id: "recognition", title, introduction, legend: &[], charts: Vec::new(), cases: shown }.render()?)
}

/// The first `shown_s` of a posteriorgram, with a row for each label that shows in it.
fn picture<'a>(system: usize, emissions: &Emissions, alphabet: &'a Alphabet, shown_s: f64) -> Posteriorgram<'a> {
    let cell_width = WIDTH as f64 * emissions.frame_s / shown_s;
    let row = |label: usize| {
        let frames = emissions.frames().enumerate();
        let cells = frames.map(|(frame, log_probs)| ((frame as f64 - 0.5) * cell_width, log_probs[label].exp()));
        let cells = cells.filter(|&(x, probability)| x < WIDTH as f64 && probability >= FAINTEST);
        (label, Row { symbol: alphabet.symbol(label), cells: cells.collect() })
    };
    let mut rows: Vec<_> = (0..emissions.classes).map(row).filter(|(_, row)| !row.cells.is_empty()).collect();
    let peak = |row: &Row| row.cells.iter().map(|cell| cell.1).fold(0.0, f32::max);
    rows.sort_by(|a, b| peak(&b.1).total_cmp(&peak(&a.1)));
    rows.truncate(MOST_ROWS);
    rows.sort_by_key(|&(label, _)| label);
    Posteriorgram { system, cell_width, rows: rows.into_iter().map(|(_, row)| row).collect() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_shows_where_it_is_likely_and_as_text() {
        let log_probs = [0.99, 0.0, 0.01, 0.25, 0.75, 0.0, 0.0, 0.0, 1.0].map(f32::ln).into();
        let (emissions, alphabet) =
            (Emissions { classes: 3, frame_s: 0.5, log_probs }, ["<b>", "z"].into_iter().collect());
        let picture = picture(1, &emissions, &alphabet, 0.7);
        let rows: Vec<_> = picture.rows.iter().map(|row| (row.symbol, row.cells.len())).collect();
        assert_eq!(rows, [("<blank>", 2), ("<b>", 1)]);
        let svg = picture.render().unwrap();
        assert!(svg.contains(r#"x="392.9" width="785.7" height="10" opacity="0.75""#) && !svg.contains("<b>"), "{svg}");
    }
}
