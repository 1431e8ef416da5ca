//! For each metric: how the utterances spread, and the means by condition.

use std::cmp::Reverse;

use anyhow::Result;

use super::chart::{Chart, Series};
use super::comparison::Means;
use crate::conditions::Condition;
use crate::metric::Metric;
use crate::scores::{Entry, Scores};
use crate::summary::{Figure, Summary};
use crate::tables::Line;

/// These keep the page's size apart from the corpus's. `summary.json` and `scores.csv` have everything.
const MOST_DOTS: usize = 800;
const MOST_CURVE_POINTS: usize = 150;
const MOST_GROUPS: usize = 24;
/// Groups times systems, over all conditions of one metric.
const MOST_GROUP_MEANS: usize = 600;

/// What is shown while one metric is selected.
pub struct Panel<'a> {
    pub label: &'a str,
    pub charts: Vec<Chart>,
    /// Each under its title.
    pub tables: Vec<(String, Means<'a>)>,
}

pub fn panels<'a>(scores: &'a Scores, summary: &Summary) -> Result<Vec<Panel<'a>>> {
    let (plan, lineup) = (scores.plan, &scores.lineup);
    let colours: Vec<usize> = lineup.iter().map(Entry::first).collect();
    let most_groups = (MOST_GROUP_MEANS / (lineup.len() * plan.conditions.len().max(1))).clamp(2, MOST_GROUPS);
    let mut breakdowns: Vec<_> =
        plan.conditions.iter().filter_map(|condition| breakdown(condition, most_groups)).collect();
    // Short charts then share a row with the first two.
    breakdowns.sort_by_key(|(_, _, labels)| labels.len());
    let mut panels = Vec::new();
    for metric in plan.ranking_metrics().filter(|metric| scores.values(0, metric).next().is_some()) {
        let mut panel = Panel { label: metric.label, charts: vec![spread(scores, metric)?], tables: Vec::new() };
        if lineup.len() > 1 {
            panel.charts.push(against_baseline(scores, metric)?);
        }
        for (name, title, labels) in &breakdowns {
            let groups = || labels.iter().map(|label| (label, &summary.groups[*name][label]));
            let rows = groups().map(|(label, group)| {
                (label.as_str(), lineup.iter().map(|entry| interval(group.mean(&entry.name, metric), metric)).collect())
            });
            panel.charts.push(Chart::intervals(
                format!("By {title}"),
                &metric.heading(),
                &colours,
                &rows.collect::<Vec<_>>(),
            )?);
            let lines = groups().map(|(label, group)| Line::new(label.clone(), scores, group, metric, 0)).collect();
            panel.tables.push((format!("{} by {title}", metric.heading()), Means { corner: name, lineup, lines }));
        }
        panels.push(panel);
    }
    Ok(panels)
}

/// A condition's name, its title and the groups to show. A condition that is the same everywhere shows nothing.
fn breakdown(condition: &Condition, most_groups: usize) -> Option<(&str, String, Vec<String>)> {
    let (mut groups, mut title) = (condition.groups(), condition.name.clone());
    if groups.len() > most_groups {
        title += &format!(" (the {most_groups} largest of {} groups)", groups.len());
        groups.sort_by_key(|(_, utterances)| Reverse(utterances.len()));
        groups.truncate(most_groups);
    }
    (groups.len() > 1).then(|| (condition.name.as_str(), title, groups.into_iter().map(|(label, _)| label).collect()))
}

fn interval(figure: &Figure, metric: &Metric) -> Option<(f64, f64, f64)> {
    let mean = figure.mean?;
    let (low, high) = figure.ci95.unwrap_or((mean, mean));
    Some((metric.shown(mean), metric.shown(low), metric.shown(high)))
}

fn spread(scores: &Scores, metric: &Metric) -> Result<Chart> {
    let series = scores.lineup.iter().map(Entry::first).map(|system| {
        let mut values: Vec<f64> = scores.values(system, metric).map(|(_, value)| metric.shown(value)).collect();
        values.sort_by(f64::total_cmp);
        let shares =
            values.iter().enumerate().map(|(rank, &value)| (value, 100.0 * (rank + 1) as f64 / values.len() as f64));
        Series { colour: system, is_faint: false, points: thinned(shares.collect(), MOST_CURVE_POINTS) }
    });
    Chart::lines(
        "Percent of utterances at or below a score".to_owned(),
        &metric.heading(),
        &series.collect::<Vec<_>>(),
        None,
    )
}

fn against_baseline(scores: &Scores, metric: &Metric) -> Result<Chart> {
    let systems = &scores.plan.systems;
    // One system may have a value where another has none, as with the delay of speech that it missed.
    let pairs = |system: usize| -> Vec<(f64, f64)> {
        let pair = |(utterance, baseline): (usize, f64)| {
            Some((metric.shown(baseline), metric.shown(scores.rows[utterance][system].value(metric)?)))
        };
        scores.values(0, metric).filter_map(pair).collect()
    };
    let most_dots = (MOST_DOTS / (scores.lineup.len() - 1)).max(2);
    let dots = |system| Series { colour: system, is_faint: false, points: thinned(pairs(system), most_dots) };
    let which = if scores.values(0, metric).count() > most_dots {
        format!("{most_dots} of the utterances")
    } else {
        "Each utterance".to_owned()
    };
    let side = match metric.higher_is_better {
        Some(true) => "above the line is better",
        Some(false) => "below the line is better",
        None => "above the line is more",
    };
    Chart::scatter(
        format!("{which}: {side}"),
        &format!("{} of {}", metric.heading(), systems[0]),
        &scores.lineup[1..].iter().map(Entry::first).map(dots).collect::<Vec<_>>(),
    )
}

/// At most `most` evenly spaced points, with the first and the last.
fn thinned(points: Vec<(f64, f64)>, most: usize) -> Vec<(f64, f64)> {
    if points.len() <= most { points } else { (0..most).map(|n| points[n * (points.len() - 1) / (most - 1)]).collect() }
}
