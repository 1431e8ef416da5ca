//! `--choose`: whether a newer system should take the place of the one in use.

use super::catalogue::{DNSMOS_OVERALL, SPEECH_LOST};
use crate::metric::Metric;
use crate::scores::Plan;
use crate::summary::{Choice, Comparison, Direction};

/// The metrics that a choice rests on.
pub const METRICS: [&str; 2] = [DNSMOS_OVERALL, SPEECH_LOST];

/// DNSMOS rewards silence, so the newer system may lose at most this much more of the speech.
const MOST_ADDED_LOSS: f64 = 0.01;

/// The plan's systems are the input, the one in use and the newer one. It has the [`METRICS`].
pub fn of(plan: &Plan, comparison: &Comparison) -> Choice {
    let [.., old, new] = &plan.systems[..] else { unreachable!("a choice has two systems") };
    let metric =
        |key: &str| plan.metrics.iter().find(|metric| metric.key == key).expect("a choice demands its metrics");
    let change = |metric: &Metric| comparison.difference(new, old, metric).expect("all systems are compared");
    let (rating, loss) = (metric(DNSMOS_OVERALL), metric(SPEECH_LOST));
    let gain = rating.format(change(rating).mean.unwrap_or(0.0).abs());
    let added_loss = change(loss).mean.unwrap_or(0.0);

    let (system, reason) = match change(rating).direction(rating) {
        _ if comparison.mean(new, rating).unscored > comparison.mean(old, rating).unscored => {
            (old, format!("{new} failed on some recordings"))
        }
        Direction::Worse => (old, format!("{new} did not help, and rates {gain} lower in DNSMOS")),
        Direction::Unclear => (old, format!("{new} did not help, as far as these recordings can show")),
        Direction::Better if added_loss > MOST_ADDED_LOSS => {
            (old, format!("{new} did not help, since it loses {}% more of the speech", loss.format(added_loss)))
        }
        Direction::Better => (new, format!("it rates {gain} higher than {old} in DNSMOS, and keeps the speech")),
    };
    Choice { system: system.clone(), sentence: format!("Use {system}: {reason}") }
}

#[cfg(test)]
mod tests {
    use auricle_metrics::bootstrap::Share;

    use super::*;
    use crate::enhancement::catalogue;
    use crate::scores::{Outcome, Scores};
    use crate::summary::Summary;

    /// For a new system that adds these to the old one's rating, an utterance each, and loses this share of the speech.
    fn chosen(gains: &[f64], lost: f64) -> Choice {
        let plan = Plan {
            title: "Enhancement",
            about: String::new(),
            systems: ["noisy", "old", "new"].map(String::from).into(),
            metrics: catalogue::choose(&METRICS.map(String::from), 16_000, false).unwrap(),
            ids: (0..gains.len()).map(|number| number.to_string()).collect(),
            conditions: Vec::new(),
        };
        let outcome = |(rating, lost): (f64, f64)| {
            let mut outcome = Outcome::default();
            outcome.set(DNSMOS_OVERALL, rating);
            outcome.set(SPEECH_LOST, Share { sum: 100.0 * lost, count: 100.0 });
            outcome
        };
        let rows = gains.iter().map(|gain| [(2.0, 0.0), (2.5, 0.0), (2.5 + gain, lost)].map(outcome).into()).collect();
        let mut summary = Summary::new(Vec::new(), Vec::new());
        summary.add(&Scores { plan: &plan, rows });
        of(&plan, &summary.overall)
    }

    #[test]
    fn only_a_clear_gain_that_keeps_the_speech_wins() {
        let clear = [0.1, 0.2, 0.1, 0.3, 0.2, 0.3];
        assert_eq!(
            chosen(&clear, 0.005).sentence,
            "Use new: it rates 0.200 higher than old in DNSMOS, and keeps the speech"
        );
        for (gains, lost, reason) in [
            (&clear[..], 0.03, "loses 3.00% more"),
            (&clear[..3], 0.0, "as far as"),
            (&[0.3, -0.2, 0.1, -0.3, 0.2, 0.0], 0.0, "as far as"),
            (&clear.map(|gain| -gain), 0.0, "0.200 lower"),
        ] {
            let Choice { system, sentence } = chosen(gains, lost);
            assert!(system == "old" && sentence.contains(reason), "{sentence}");
        }
    }
}
