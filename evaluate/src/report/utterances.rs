//! The data of the sortable table. The page's script shows a page of it at a time, so any number of rows stays quick.

use serde_json::{Value, json};

use crate::scores::Scores;

pub struct Section {
    /// How many utterances fit.
    pub shown: usize,
    /// JSON that is safe within a script element.
    pub data: String,
}

/// As many utterances as fit in `budget_bytes`: those with no score, then from the worst up.
pub fn section(scores: &Scores, budget_bytes: usize) -> Section {
    let plan = scores.plan;
    let ranking = plan.headline_metrics()[0];
    let worst = |utterance: usize| {
        let merits =
            scores.rows[utterance].iter().map(|outcome| outcome.value(ranking).map_or(f64::MIN, |v| ranking.merit(v)));
        merits.fold(f64::MAX, f64::min)
    };
    let mut order: Vec<(usize, f64)> = (0..plan.ids.len()).map(|utterance| (utterance, worst(utterance))).collect();
    order.sort_by(|a, b| a.1.total_cmp(&b.1));

    let mut bytes = 0;
    let rows = order.into_iter().map(|(utterance, _)| (utterance, for_script(&row(scores, utterance))));
    let mut rows: Vec<(usize, String)> = rows
        .take_while(|(_, row)| {
            bytes += row.len() + 1;
            bytes <= budget_bytes
        })
        .collect();
    rows.sort_unstable();

    let header = json!({
        "systems": plan.systems,
        "conditions": plan.conditions.iter().map(|condition| &condition.name).collect::<Vec<_>>(),
        "metrics": plan.metrics.iter().map(|metric| (metric.heading(), metric.decimals())).collect::<Vec<_>>(),
    });
    let rows: Vec<String> = rows.into_iter().map(|(_, row)| row).collect();
    Section { shown: rows.len(), data: format!("[{},[{}]]", for_script(&header), rows.join(",")) }
}

/// The id, the conditions, and for each system its scores and its problems' codes.
fn row(scores: &Scores, utterance: usize) -> Value {
    let plan = scores.plan;
    let outcomes = scores.rows[utterance].iter().map(|outcome| {
        let rounded = plan.metrics.iter().map(|metric| metric.format(outcome.value(metric)?).parse::<f64>().ok());
        let reasons: Vec<&str> = outcome.problems.iter().map(|problem| problem.reason.as_str()).collect();
        (rounded.collect::<Vec<_>>(), reasons.join(", "))
    });
    let conditions: Vec<&String> = plan.conditions.iter().map(|condition| &condition.values[utterance]).collect();
    json!([plan.ids[utterance], conditions, outcomes.collect::<Vec<_>>()])
}

/// Without a literal `<`, no id can end the element.
fn for_script(value: &Value) -> String {
    value.to_string().replace('<', "\\u003c")
}
