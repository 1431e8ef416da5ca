//! `index.html`: one page that needs no network, and stays small enough to send.

pub mod cases;
pub mod chart;
pub mod clip;

mod comparison;
mod palette;
mod plots;
mod settings;
mod training;
mod utterances;
mod verdict;

use anyhow::Result;
use askama::Template;
use auricle_stage::Identity;

use self::comparison::Means;
use self::settings::listed;
use crate::family::Family;
use crate::model::Model;
use crate::scores::Scores;
use crate::summary::Summary;
use crate::tables::{Cell, Line};

/// The families' sections, with their audio, get what the rest leaves of this.
const PAGE_BYTES: usize = 18_000_000;
const TABLES_BYTES: usize = 8_000_000;
const MOST_PROBLEMS_SHOWN: usize = 200;

#[derive(Template)]
#[template(path = "index.html")]
struct Page<'a> {
    summary: &'a Summary,
    palette: String,
    families: Vec<Part<'a>>,
    /// Headed lists of labels and texts.
    provenance: Vec<(&'static str, Vec<(String, String)>)>,
}

/// All that the page shows of one family.
struct Part<'a> {
    scores: &'a Scores<'a>,
    verdict: verdict::Verdict,
    /// Whether the page opens with it.
    leads: bool,
    /// HTML that the family has rendered and escaped: a clip for the opening, and its own examples.
    sample: String,
    examples: String,
    means: Means<'a>,
    /// How many of those lines the verdict speaks of.
    headline_lines: usize,
    pairs: Vec<(String, Vec<Cell>)>,
    panels: Vec<plots::Panel<'a>>,
    training: Option<training::Training<'a>>,
    utterances: utterances::Section,
}

/// What was scored.
pub struct Subject<'a> {
    pub families: &'a [Box<dyn Family>],
    pub models: &'a [Model],
    /// What the page says of the inputs: a label and its text.
    pub facts: &'a [(String, String)],
    pub identity: &'a Identity,
}

/// The page. `all` holds the scores of the families, in their order.
pub fn render(subject: &Subject, all: &[Scores], summary: &Summary) -> Result<String> {
    let mut families = Vec::new();
    for (family, scores) in subject.families.iter().zip(all) {
        families.push(Part {
            scores,
            verdict: verdict::of(scores, summary),
            leads: leads(scores, all),
            sample: family.sample(scores)?,
            examples: String::new(),
            means: Means { corner: "Metric", lineup: &scores.lineup, lines: Line::all(scores, &summary.overall, 0) },
            headline_lines: scores.plan.headline_metrics().len(),
            pairs: comparison::other_pairs(scores, &summary.overall),
            panels: plots::panels(scores, summary)?,
            training: training::of_family(scores, subject.models)?,
            utterances: utterances::section(scores, TABLES_BYTES / all.len()),
        });
    }
    let palette = palette::rules(all.iter().map(|scores| scores.plan.systems.len()).max().unwrap_or(0));
    let mut page = Page { summary, palette, families, provenance: provenance(subject) };
    let budget_bytes = PAGE_BYTES.saturating_sub(page.render()?.len()) / all.len();
    for (family, part) in subject.families.iter().zip(&mut page.families) {
        part.examples = family.section(part.scores, budget_bytes)?;
    }
    Ok(page.render()?)
}

/// The headlines that the page opens with, a line each.
pub fn verdicts(all: &[Scores], summary: &Summary) -> String {
    let line = |scores: &Scores| {
        let headline = verdict::of(scores, summary).headline.replace(char::is_control, " ");
        format!("{}: {headline}.\n", scores.plan.title)
    };
    all.iter().filter(|scores| leads(scores, all)).map(line).collect()
}

/// What a user must decide is whether to leave a shipped model. Where there is none to leave, every family leads.
fn leads(scores: &Scores, all: &[Scores]) -> bool {
    scores.shipped().is_some() || all.iter().all(|scores| scores.shipped().is_none())
}

fn provenance(Subject { facts, identity, .. }: &Subject) -> Vec<(&'static str, Vec<(String, String)>)> {
    let fingerprints = identity.inputs.iter().map(|(role, hash)| (role.clone(), hash.chars().take(16).collect()));
    vec![
        ("Data", facts.to_vec()),
        ("Settings", listed(&identity.settings)),
        ("Fingerprints (BLAKE3)", fingerprints.collect()),
    ]
}
