//! `index.html`: one page that needs no network, and stays small enough to send.

pub mod cases;
pub mod chart;
pub mod clip;

mod comparison;
mod plots;
mod settings;
mod training;
mod utterances;
mod verdict;

use anyhow::Result;
use askama::Template;
use auricle_stage::Identity;

use self::settings::listed;
use crate::family::Family;
use crate::model::Model;
use crate::scores::Scores;
use crate::summary::Summary;

/// The families' sections, with their audio, get what the rest leaves of this.
const PAGE_BYTES: usize = 18_000_000;
const TABLES_BYTES: usize = 8_000_000;
const MOST_PROBLEMS_SHOWN: usize = 200;

#[derive(Template)]
#[template(path = "index.html")]
struct Page<'a> {
    summary: &'a Summary,
    verdicts: Vec<verdict::Verdict>,
    comparisons: Vec<comparison::Section<'a>>,
    plots: Vec<plots::Section<'a>>,
    trainings: Vec<training::Section<'a>>,
    /// HTML that the families have rendered and escaped.
    sections: Vec<String>,
    tables: Vec<utterances::Section<'a>>,
    /// Headed lists of labels and texts.
    provenance: Vec<(&'static str, Vec<(String, String)>)>,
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
    let mut page = Page {
        summary,
        verdicts: all.iter().map(|scores| verdict::of(scores.plan, summary)).collect(),
        comparisons: all.iter().map(|scores| comparison::section(scores.plan, &summary.overall)).collect(),
        plots: all.iter().map(|scores| plots::section(scores, summary)).collect::<Result<_>>()?,
        trainings: subject
            .models
            .iter()
            .filter_map(|model| training::section(model).transpose())
            .collect::<Result<_>>()?,
        sections: Vec::new(),
        tables: all.iter().map(|scores| utterances::section(scores, TABLES_BYTES / all.len())).collect(),
        provenance: provenance(subject),
    };
    let budget_bytes = PAGE_BYTES.saturating_sub(page.render()?.len()) / all.len();
    for (family, scores) in subject.families.iter().zip(all) {
        page.sections.push(family.section(scores, budget_bytes)?);
    }
    Ok(page.render()?)
}

fn provenance(Subject { facts, identity, .. }: &Subject) -> Vec<(&'static str, Vec<(String, String)>)> {
    let fingerprints = identity.inputs.iter().map(|(role, hash)| (role.clone(), hash.chars().take(16).collect()));
    vec![
        ("Data", facts.to_vec()),
        ("Settings", listed(&identity.settings)),
        ("Fingerprints (BLAKE3)", fingerprints.collect()),
    ]
}
