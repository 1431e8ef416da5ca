//! What the figures come to, in a sentence. Only a difference whose interval excludes zero is called one.

use crate::metric::Metric;
use crate::scores::{BASELINES, NOISY, SHIPPED, Scores};
use crate::summary::{Direction, FEWEST_FOR_A_DIRECTION, Summary};
use crate::tables::Cell;

/// Below this many utterances, a percentile bootstrap is noticeably too sure of itself.
const FEW_UTTERANCES: usize = 20;

/// `make all` looks for these words, to name the right model in its last line.
const KEEP: &str = "Keep the shipped model";

pub struct Verdict {
    pub headline: String,
    pub support: String,
    pub cards: Vec<Card>,
}

/// One headline metric of the leading system.
pub struct Card {
    pub label: String,
    pub mean: Cell,
    /// The name and the mean of what it is judged against, and the difference from it.
    pub against: Option<(String, Cell)>,
}

pub fn of(scores: &Scores, summary: &Summary) -> Verdict {
    let (plan, comparison) = (scores.plan, &summary.overall);
    let (metrics, baseline) = (plan.headline_metrics(), plan.systems[0].as_str());
    let scored = |metric: &&Metric| comparison.mean(baseline, metric).mean.is_some();
    let ranking = plan.ranking_metrics().find(scored).unwrap_or(metrics[0]);
    let merit = |system: &str| comparison.mean(system, ranking).mean.map_or(f64::MIN, |mean| ranking.merit(mean));
    let mut rivals: Vec<&str> = scores.judged().map(|entry| entry.name.as_str()).collect();
    rivals.sort_by(|a, b| merit(b).total_cmp(&merit(a)));
    let chosen = summary.choice.as_ref().map(|choice| choice.system.as_str());
    let leader = chosen.unwrap_or(rivals[0]);
    // Beating a baseline that nobody would use says only that training did something.
    let is_usable = baseline == NOISY || !BASELINES.contains(&baseline);
    let shipped = scores.shipped().filter(|_| chosen.is_none()).map(|_| SHIPPED);
    let against = shipped.or(Some(baseline).filter(|_| is_usable && leader != baseline));

    let change = |metric: &Metric| comparison.difference(leader, against?, metric);
    let going = |way| -> Vec<&str> {
        let goes = |metric: &&&Metric| change(metric).is_some_and(|change| change.direction(metric) == way);
        metrics.iter().filter(goes).map(|metric| metric.label).collect()
    };
    let directions = [Direction::Better, Direction::Worse, Direction::Unclear].map(going);
    let utterances = comparison.mean(leader, ranking).count;
    let headline = match (&summary.choice, against) {
        (Some(choice), _) => choice.sentence.clone(),
        (None, Some(other)) if utterances < FEWEST_FOR_A_DIRECTION => undecided(leader, other),
        (None, Some(SHIPPED)) => advice(leader, directions),
        (None, Some(other)) => sentence(leader, other, directions),
        (None, None) => {
            let mean = Cell::mean(comparison.mean(leader, ranking), ranking).value;
            format!("{leader} scores {mean}{} in {}", ranking.unit.suffix(), ranking.label)
        }
    };
    let cards = metrics.iter().map(|metric| Card {
        label: metric.heading(),
        mean: Cell::mean(comparison.mean(leader, metric), metric),
        against: against.zip(change(metric)).map(|(other, change)| {
            let before = Cell::mean(comparison.mean(other, metric), metric).value;
            (format!("{other}: {before}"), Cell::difference(change, metric))
        }),
    });

    let mut support = vec![basis(utterances, summary.seeds.get(leader).map(Vec::len))];
    if let Some(second) = rivals.get(1).filter(|_| chosen.is_none()) {
        let gap = comparison.difference(leader, second, ranking).or(comparison.difference(second, leader, ranking));
        let clear = gap.is_some_and(|gap| gap.direction(ranking) != Direction::Unclear);
        let lead = if clear { "is ahead of" } else { "cannot be told apart from" };
        support.push(format!("By {}, {leader} {lead} the next system, {second}.", ranking.label));
    }
    support.extend(shipped.map(|_| format!("“{SHIPPED}” is the model built into infer.")));
    Verdict { headline, support: support.join(" "), cards: cards.collect() }
}

fn basis(utterances: usize, seeds: Option<usize>) -> String {
    let plural = if utterances == 1 { "" } else { "s" };
    let seeds = seeds.map_or(String::new(), |seeds| format!(" and {seeds} seeds"));
    let doubt = if utterances < FEW_UTTERANCES { " That is few, so the intervals may be too narrow." } else { "" };
    format!("On {utterances} utterance{plural}{seeds}, with 95% intervals.{doubt}")
}

/// Which to use, of `system` and the shipped model. Without a clear gain, there is no reason to change.
fn advice(system: &str, directions: [Vec<&str>; 3]) -> String {
    let opening = match [directions[0].is_empty(), directions[1].is_empty()] {
        [false, true] => format!("Use {system}"),
        [false, false] => "Listen before you choose".to_owned(),
        [true, _] => KEEP.to_owned(),
    };
    format!("{opening}: {}", sentence(system, SHIPPED, directions))
}

fn undecided(system: &str, other: &str) -> String {
    let reason = format!("{system} cannot be compared with {other} on fewer than {FEWEST_FOR_A_DIRECTION} utterances");
    if other == SHIPPED { format!("{KEEP}: {reason}") } else { reason }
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
    use super::{advice, sentence};

    #[test]
    fn a_model_replaces_the_shipped_one_only_by_a_clear_gain_and_no_clear_loss() {
        let opening = |better, worse| advice("gan", [better, worse, vec![]]).split(':').next().unwrap().to_owned();
        assert_eq!(opening(vec!["PESQ"], vec![]), "Use gan");
        assert_eq!(opening(vec!["PESQ"], vec!["STOI"]), "Listen before you choose");
        assert_eq!([opening(vec![], vec!["STOI"]), opening(vec![], vec![])], ["Keep the shipped model"; 2]);
    }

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
