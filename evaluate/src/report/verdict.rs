//! What the figures come to, in a sentence. Only a difference whose interval excludes zero is called one.

use crate::metric::Metric;
use crate::scores::Plan;
use crate::summary::{Direction, Summary};
use crate::tables::Cell;

/// Below this many utterances, a percentile bootstrap is noticeably too sure of itself.
const FEW_UTTERANCES: usize = 20;

pub struct Verdict {
    pub title: &'static str,
    pub headline: String,
    pub support: String,
    pub cards: Vec<Card>,
}

/// One headline metric of the leading system.
pub struct Card {
    pub label: String,
    pub mean: Cell,
    /// The baseline's name and mean, and the difference from it.
    pub against: Option<(String, Cell)>,
}

pub fn of(plan: &Plan, summary: &Summary) -> Verdict {
    let comparison = &summary.overall;
    let (metrics, baseline) = (plan.headline_metrics(), &plan.systems[0]);
    let scored = |metric: &&Metric| comparison.mean(baseline, metric).mean.is_some();
    let ranking = plan.ranking_metrics().find(scored).unwrap_or(metrics[0]);
    let merit = |system: &String| comparison.mean(system, ranking).mean.map_or(f64::MIN, |mean| ranking.merit(mean));
    let mut rivals: Vec<&String> = plan.systems[1..plan.judged().end].iter().collect();
    rivals.sort_by(|a, b| merit(b).total_cmp(&merit(a)));
    let chosen = summary.choice.as_ref().map(|choice| &choice.system);
    let leader = chosen.or(rivals.first().copied()).unwrap_or(baseline);

    let count = comparison.mean(leader, ranking).count;
    let mut support = format!("On {count} utterance{}, with 95% intervals.", if count == 1 { "" } else { "s" });
    if count < FEW_UTTERANCES {
        support += " That is few, so the intervals may be too narrow.";
    }
    if let Some(second) = rivals.get(1).filter(|_| chosen.is_none()) {
        let gap = comparison.difference(leader, second, ranking).or(comparison.difference(second, leader, ranking));
        let clear = gap.is_some_and(|gap| gap.direction(ranking) != Direction::Unclear);
        let lead = if clear { "is ahead of" } else { "cannot be told apart from" };
        support += &format!(" By {}, {leader} {lead} the next system, {second}.", ranking.label);
    }
    let cards = metrics.iter().map(|metric| Card {
        label: metric.heading(),
        mean: Cell::mean(comparison.mean(leader, metric), metric),
        against: comparison.difference(leader, baseline, metric).map(|change| {
            let before = Cell::mean(comparison.mean(baseline, metric), metric).value;
            (format!("{baseline}: {before}"), Cell::difference(change, metric))
        }),
    });
    let headline = if let Some(choice) = &summary.choice {
        choice.sentence.clone()
    } else if leader == baseline {
        let mean = Cell::mean(comparison.mean(leader, ranking), ranking).value;
        format!("{leader} scores {mean}{} in {}", ranking.unit.suffix(), ranking.label)
    } else {
        let direction =
            |metric: &Metric| comparison.difference(leader, baseline, metric).map(|it| it.direction(metric));
        let going =
            |way| metrics.iter().filter(|metric| direction(metric) == Some(way)).map(|metric| metric.label).collect();
        sentence(leader, baseline, [Direction::Better, Direction::Worse, Direction::Unclear].map(going))
    };
    Verdict {
        title: plan.title,
        headline,
        support: format!("{support} {}", plan.about).trim_end().to_owned(),
        cards: cards.collect(),
    }
}

fn sentence(system: &str, baseline: &str, [better, worse, unclear]: [Vec<&str>; 3]) -> String {
    let mut text = match (better.is_empty(), worse.is_empty()) {
        (true, true) => return format!("{system} shows no clear difference from {baseline}"),
        (false, true) => format!("{system} is better than {baseline} in {}", listing(&better)),
        (true, false) => format!("{system} is worse than {baseline} in {}", listing(&worse)),
        (false, false) => {
            format!("{system} is better than {baseline} in {}, but worse in {}", listing(&better), listing(&worse))
        }
    };
    if !unclear.is_empty() {
        text += &format!(", with no clear change in {}", listing(&unclear));
    }
    text
}

fn listing(labels: &[&str]) -> String {
    match labels {
        [first @ .., last] if !first.is_empty() => format!("{} and {last}", first.join(", ")),
        _ => labels.concat(),
    }
}

#[cfg(test)]
mod tests {
    use super::sentence;

    #[test]
    fn harm_is_never_left_out_of_the_sentence() {
        assert_eq!(
            sentence("gan", "noisy", [vec!["PESQ", "SI-SDR"], vec!["WER"], vec!["STOI"]]),
            "gan is better than noisy in PESQ and SI-SDR, but worse in WER, with no clear change in STOI"
        );
        assert_eq!(
            sentence("gan", "noisy", [vec![], vec![], vec!["STOI"]]),
            "gan shows no clear difference from noisy"
        );
    }
}
