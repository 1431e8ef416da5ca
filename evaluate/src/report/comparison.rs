//! The systems side by side.

use askama::Template;

use crate::scores::{Entry, Scores};
use crate::summary::Comparison;
use crate::tables::{Cell, Line};

/// Lines of means, each with its difference from the baseline beside it.
#[derive(Template)]
#[template(path = "means.html")]
pub struct Means<'a> {
    /// The heading of the lines' labels.
    pub corner: &'a str,
    pub lineup: &'a [Entry],
    pub lines: Vec<Line>,
}

/// The differences that [`Means`] does not show: a name, and a cell for each metric.
pub fn other_pairs(scores: &Scores, comparison: &Comparison) -> Vec<(String, Vec<Cell>)> {
    let mut pairs = Vec::new();
    for (place, Entry { name, .. }) in scores.lineup.iter().enumerate().skip(2) {
        for Entry { name: earlier, .. } in &scores.lineup[1..place] {
            let cell = |metric| Some(Cell::difference(comparison.difference(name, earlier, metric)?, metric));
            pairs.push((format!("{name} − {earlier}"), scores.plan.metrics.iter().filter_map(cell).collect()));
        }
    }
    pairs
}
