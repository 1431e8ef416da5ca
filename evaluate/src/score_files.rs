//! `scores.csv` and `problems.csv`. Users' text is marked so that no spreadsheet takes it for a formula.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use auricle_lists::safe_cell;

use crate::metric::Metric;
use crate::scores::{Listed, Scores};

/// A line for each system and utterance: its metrics, its details, its conditions and its problems.
pub fn scores(all: &[Scores]) -> Result<Vec<u8>> {
    let mut metrics: Vec<&Metric> = Vec::new();
    for metric in all.iter().flat_map(|scores| &scores.plan.metrics) {
        if metrics.iter().all(|known| known.key != metric.key) {
            metrics.push(metric);
        }
    }
    let outcomes = all.iter().flat_map(Scores::outcomes);
    let details: BTreeSet<&str> =
        outcomes.flat_map(|(_, _, outcome)| outcome.details.keys().map(String::as_str)).collect();
    let conditions: BTreeSet<&str> =
        all.iter().flat_map(|scores| &scores.plan.conditions).map(|it| &*it.name).collect();

    let own =
        ["system", "id"].into_iter().chain(metrics.iter().map(|metric| metric.key)).chain(details.iter().copied());
    let mut header: Vec<String> = own.chain(["problems"]).map(String::from).collect();
    for &name in &conditions {
        // A user's own `stoi` column must not pass for ours.
        let clashes = header.iter().any(|taken| taken.eq_ignore_ascii_case(name));
        header.push(if clashes { format!("condition_{name}") } else { cell(name) });
    }

    let (mut lines, mut places) = (vec![header], HashMap::new());
    for scores in all {
        for (system, name) in scores.plan.systems.iter().enumerate() {
            for (utterance, id) in scores.plan.ids.iter().enumerate() {
                let outcome = &scores.rows[utterance][system];
                let condition = |name: &str| scores.plan.conditions.iter().find(|condition| condition.name == name);
                let mut line = vec![cell(name), cell(id)];
                line.extend(
                    metrics.iter().map(|metric| outcome.value(metric).map_or(String::new(), |v| format!("{v:.6}"))),
                );
                line.extend(
                    details.iter().map(|&key| outcome.details.get(key).map_or(String::new(), |text| cell(text))),
                );
                line.push(cell(&outcome.remarks()));
                line.extend(
                    conditions.iter().map(|name| condition(name).map_or(String::new(), |c| cell(&c.values[utterance]))),
                );
                // Two families may share a baseline, and then each fills in its own cells of the one line.
                let place = *places.entry((name, id)).or_insert(lines.len());
                match lines.get_mut(place) {
                    Some(earlier) => {
                        earlier
                            .iter_mut()
                            .zip(line)
                            .filter(|(old, _)| old.is_empty())
                            .for_each(|(old, new)| *old = new);
                    }
                    None => lines.push(line),
                }
            }
        }
    }
    let mut table = csv::Writer::from_writer(Vec::new());
    lines.iter().try_for_each(|line| table.write_record(line))?;
    Ok(table.into_inner()?)
}

pub fn problems(problems: &[Listed]) -> Result<Vec<u8>> {
    let mut table = csv::Writer::from_writer(Vec::new());
    table.write_record(["system", "id", "reason", "left_out", "detail"])?;
    for Listed { system, id, problem } in problems {
        table.write_record(
            [system, id, &problem.reason, &problem.left_out.to_string(), &problem.detail].map(|text| cell(text)),
        )?;
    }
    Ok(table.into_inner()?)
}

/// A negative number is no formula, and has to stay a number.
fn cell(text: &str) -> String {
    if text.starts_with('-') && text.parse::<f64>().is_ok_and(f64::is_finite) {
        text.into()
    } else {
        safe_cell(text).into()
    }
}
