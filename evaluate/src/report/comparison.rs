//! The systems side by side.

use askama::Template;

use crate::scores::Plan;
use crate::summary::Comparison;
use crate::tables::{Cell, Line};

/// Lines of means, each with its difference from the baseline beneath it.
#[derive(Template)]
#[template(path = "means.html")]
pub struct Means<'a> {
    /// The heading of the lines' labels.
    pub corner: &'a str,
    pub systems: &'a [String],
    pub lines: Vec<Line>,
}

pub struct Section<'a> {
    pub plan: &'a Plan,
    pub means: Means<'a>,
    /// The differences that `means` does not show: a name, and a cell for each metric.
    pub pairs: Vec<(String, Vec<Cell>)>,
}

pub fn section<'a>(plan: &'a Plan, comparison: &Comparison) -> Section<'a> {
    let mut pairs = Vec::new();
    for (place, system) in plan.systems.iter().enumerate().skip(2) {
        for earlier in &plan.systems[1..place] {
            let cell = |metric| Some(Cell::difference(comparison.difference(system, earlier, metric)?, metric));
            pairs.push((format!("{system} − {earlier}"), plan.metrics.iter().filter_map(cell).collect()));
        }
    }
    Section {
        plan,
        means: Means { corner: "Metric", systems: &plan.systems, lines: Line::all(plan, comparison) },
        pairs,
    }
}
