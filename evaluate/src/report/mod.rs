//! `index.html`: one page that needs no network, and stays small enough to send.

pub mod cases;
pub mod chart;
pub mod clip;

mod comparison;
mod plots;
mod training;
mod utterances;
mod verdict;

use anyhow::Result;
use askama::Template;
use auricle_stage::{Identity, settings};

use crate::job::Job;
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

/// The page. `all` holds the scores of the job's families, in their order.
pub fn render(job: &Job, identity: &Identity, all: &[Scores], summary: &Summary) -> Result<String> {
    let mut page = Page {
        summary,
        verdicts: all.iter().map(|scores| verdict::of(scores.plan, &summary.overall)).collect(),
        comparisons: all.iter().map(|scores| comparison::section(scores.plan, &summary.overall)).collect(),
        plots: all.iter().map(|scores| plots::section(scores, summary)).collect::<Result<_>>()?,
        trainings: job.models.iter().map(training::section).collect::<Result<_>>()?,
        sections: Vec::new(),
        tables: all.iter().map(|scores| utterances::section(scores, TABLES_BYTES / all.len())).collect(),
        provenance: provenance(job, identity),
    };
    let budget_bytes = PAGE_BYTES.saturating_sub(page.render()?.len()) / all.len();
    for (family, scores) in job.families.iter().zip(all) {
        page.sections.push(family.section(scores, budget_bytes)?);
    }
    Ok(page.render()?)
}

fn provenance(job: &Job, identity: &Identity) -> Vec<(&'static str, Vec<(String, String)>)> {
    let fingerprints = identity.inputs.iter().map(|(role, hash)| (role.clone(), hash.chars().take(16).collect()));
    vec![
        ("Data", job.facts.clone()),
        ("Settings", listed(&identity.settings)),
        ("Fingerprints (BLAKE3)", fingerprints.collect()),
    ]
}

/// Settings by their dotted keys.
fn listed(tree: &serde_json::Value) -> Vec<(String, String)> {
    settings::leaves(tree).into_iter().map(|(key, value)| (key, value.to_string())).collect()
}
