//! How a model was trained: a curve for each number in its `metrics.jsonl`.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::Value;

use super::chart::{Chart, Series};
use super::settings::listed;
use crate::model::Model;

/// Longer curves are averaged down to this, which also smooths the noise of single batches.
const MOST_POINTS: usize = 160;
/// The style sheet's colours for training and for validation.
const SPLIT_COLOURS: [usize; 2] = [0, 1];

pub struct Section<'a> {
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

/// `None` for a model that is not in the directory of a finished training.
pub fn section(model: &Model) -> Result<Option<Section<'_>>> {
    let Some(manifest) = &model.manifest else { return Ok(None) };
    let summary = &manifest.summary;
    let read = |path: &Path| curves(path).with_context(|| format!("cannot read {}", path.display()));
    let mut curves: Vec<_> = model.log().as_deref().map(read).transpose()?.into_iter().flatten().collect();
    curves.sort_by_key(|(_, [_, valid])| valid.is_empty());
    let charts = curves.into_iter().map(|(name, splits)| {
        let series =
            SPLIT_COLOURS.into_iter().zip(splits).map(|(colour, points)| Series { colour, points: averaged(&points) });
        Chart::lines(name, "step", &series.collect::<Vec<_>>(), summary["best_step"].as_f64())
    });
    let facts = [("parameters", "Parameters"), ("steps", "Steps"), ("best_step", "Weights kept from step")];
    let facts = facts.iter().filter_map(|(key, label)| Some(format!("{label}: {}.", summary[key].as_number()?)));
    Ok(Some(Section {
        name: &model.name,
        facts: facts.collect::<Vec<_>>().join(" "),
        charts: charts.collect::<Result<_>>()?,
        settings: listed(&manifest.identity.settings),
    }))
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
        for (name, value) in
            line.named.into_iter().filter(|(name, _)| !["elapsed_s", "format_version"].contains(&&**name))
        {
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
