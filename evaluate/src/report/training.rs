//! How a family's models were trained, from their `metrics.jsonl`.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use anyhow::{Context, Result};
use auricle_stage::Manifest;
use serde::Deserialize;
use serde_json::Value;

use super::chart::{Chart, Series};
use super::settings::listed;
use crate::model::Model;
use crate::scores::{Entry, Scores};

/// Longer curves are averaged down to this, which also smooths the noise of single batches.
const MOST_POINTS: usize = 160;
/// Numbers of a log that say nothing about learning.
const UNCHARTED: [&str; 4] = ["elapsed_s", "format_version", "step_s", "data_wait_s"];

/// One chart of all, and the details of each.
pub struct Training<'a> {
    pub losses: Chart,
    pub runs: Vec<Run<'a>>,
}

pub struct Run<'a> {
    pub name: &'a str,
    /// The numbers in the manifest's summary.
    pub facts: String,
    /// Numbers that were validated, then those from training alone.
    pub charts: Vec<Chart>,
    pub settings: Vec<(String, String)>,
}

#[derive(Deserialize)]
struct LogLine {
    step: f64,
    split: String,
    #[serde(flatten)]
    named: BTreeMap<String, Value>,
}

/// By name: the training and the validation points.
type Curves = BTreeMap<String, [Vec<(f64, f64)>; 2]>;

/// `None` if no system is in the directory of a finished training. Of several seeds, the first stands for all.
pub fn of_family<'a>(scores: &Scores, models: &'a [Model]) -> Result<Option<Training<'a>>> {
    let (mut losses, mut runs) = (Vec::new(), Vec::new());
    for colour in scores.lineup.iter().map(Entry::first) {
        let model = models.iter().find(|model| model.name == scores.plan.systems[colour]);
        let Some((model, manifest)) = model.and_then(|model| Some((model, model.manifest.as_ref()?))) else { continue };
        let read = |path: &Path| curves(path).with_context(|| format!("cannot read {}", path.display()));
        let curves = model.log().as_deref().map(read).transpose()?.unwrap_or_default();
        losses.extend(curves.get("loss").into_iter().flat_map(|splits| series(colour, splits)));
        runs.push(run(&model.name, manifest, colour, curves)?);
    }
    if runs.is_empty() {
        return Ok(None);
    }
    let title = "Loss in training (faint) and in validation".to_owned();
    Ok(Some(Training { losses: Chart::lines(title, "step", &losses, None)?, runs }))
}

fn series(colour: usize, [train, valid]: &[Vec<(f64, f64)>; 2]) -> [Series; 2] {
    [(true, train), (false, valid)].map(|(is_faint, points)| Series { colour, is_faint, points: averaged(points) })
}

fn run<'a>(name: &'a str, manifest: &Manifest, colour: usize, curves: Curves) -> Result<Run<'a>> {
    let summary = &manifest.summary;
    let changes = |points: &Vec<(f64, f64)>| points.iter().any(|point| point.1 != points[0].1);
    let mut curves: Vec<_> = curves.into_iter().filter(|(_, splits)| splits.iter().any(changes)).collect();
    curves.sort_by_key(|(_, [_, valid])| valid.is_empty());
    let charts = curves
        .into_iter()
        .map(|(name, splits)| Chart::lines(name, "step", &series(colour, &splits), summary["best_step"].as_f64()));
    let facts = [("parameters", "Parameters"), ("steps", "Steps"), ("best_step", "Weights kept from step")];
    let facts = facts.iter().filter_map(|(key, label)| Some(format!("{label}: {}.", summary[key].as_number()?)));
    Ok(Run {
        name,
        facts: facts.collect::<Vec<_>>().join(" "),
        charts: charts.collect::<Result<_>>()?,
        settings: listed(&manifest.identity.settings),
    })
}

fn curves(path: &Path) -> Result<Curves> {
    let mut curves = Curves::new();
    for (index, line) in BufReader::new(File::open(path)?).lines().enumerate() {
        let line = line?;
        if line.trim().is_empty() {
            continue;
        }
        let line: LogLine = serde_json::from_str(&line).with_context(|| format!("line {} is damaged", index + 1))?;
        // An epoch's report only sums up steps that have their own lines.
        if line.split == "epoch" {
            continue;
        }
        for (name, value) in line.named.into_iter().filter(|(name, _)| !UNCHARTED.contains(&&**name)) {
            if let Some(value) = value.as_f64() {
                curves.entry(name).or_default()[usize::from(line.split != "train")].push((line.step, value));
            }
        }
    }
    Ok(curves)
}

fn averaged(points: &[(f64, f64)]) -> Vec<(f64, f64)> {
    let runs = points.chunks(points.len().div_ceil(MOST_POINTS).max(1));
    let mean = |run: &[(f64, f64)], part: fn(&(f64, f64)) -> f64| run.iter().map(part).sum::<f64>() / run.len() as f64;
    runs.map(|run| (mean(run, |point| point.0), mean(run, |point| point.1))).collect()
}
