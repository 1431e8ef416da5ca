//! `--choose`: whether a newer system should take the place of the one in use.
//!
//! The gain comes from a report on remixed pairs. This run's own recordings can only speak against it.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use auricle_stage::{Manifest, usage};
use serde::{Deserialize, Serialize};

use super::catalogue::{DNSMOS_OVERALL, SPEECH_LOST};
use crate::metric::Metric;
use crate::scores::Plan;
use crate::summary::{Choice, Comparison, Direction, FEWEST_FOR_A_DIRECTION, Figure, Named};

/// The metrics that a choice takes from its own run.
pub const METRICS: [&str; 2] = [DNSMOS_OVERALL, SPEECH_LOST];

/// The first of these that the pairs' report has gives the gain: its key, its name, and the least gain that counts. The pairs'
/// clean sides are estimates, like those that an adapted model has learned from, and so flatter it a little.
const GAINS: [(&str, &str, f64); 2] = [("pesq_wb", "PESQ", 0.1), ("si_sdr", "dB of SI-SDR", 1.0)];

const MOST_RATING_DROP: f64 = 0.1;
/// DNSMOS rewards silence, so the share of the speech that is lost has a limit of its own.
const MOST_ADDED_LOSS: f64 = 0.01;

/// What the newer system gains on the pairs.
#[derive(Serialize)]
pub struct Gain {
    figure: Figure,
    name: &'static str,
    least: f64,
}

impl Gain {
    /// From a finished report on the last two of `systems`.
    pub fn read(report: &Path, systems: &[String]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Summary {
            differences: Named<Named<Named<Figure>>>,
        }
        let [_, old, new] = systems else {
            return Err(usage("--choose needs two systems: the one in use, and then the newer one"));
        };
        let path = report.join("summary.json");
        let read = || -> Result<Summary> {
            ensure!(report.join(Manifest::FILE).exists(), "it is no part of a finished report");
            auricle_model::check_against_manifest(&path)?;
            Ok(serde_json::from_slice(&std::fs::read(&path)?)?)
        };
        let summary = read().with_context(|| format!("cannot read {}", path.display()))?;
        let changes = summary.differences.get(new).and_then(|against| against.get(old));
        let gain = GAINS
            .into_iter()
            .find_map(|(key, name, least)| Some(Self { figure: changes?.get(key)?.clone(), name, least }));
        gain.ok_or_else(|| usage(format!("{} does not compare {new} with {old} by pesq_wb or si_sdr", path.display())))
    }

    fn is_clear(&self) -> bool {
        let Figure { mean, ci95, count, .. } = self.figure;
        count >= FEWEST_FOR_A_DIRECTION && mean >= Some(self.least) && ci95.is_some_and(|(low, _)| low > 0.0)
    }
}

/// The plan's systems are the input, the one in use and the newer one. It has the [`METRICS`].
pub fn of(plan: &Plan, comparison: &Comparison, gain: &Gain) -> Choice {
    let [.., old, new] = &plan.systems[..] else { unreachable!("a choice has two systems") };
    let metric =
        |key: &str| plan.metrics.iter().find(|metric| metric.key == key).expect("a choice demands its metrics");
    let change = |metric: &Metric| comparison.difference(new, old, metric).expect("all systems are compared");
    let (rating, loss) = (metric(DNSMOS_OVERALL), metric(SPEECH_LOST));
    let rating_drop = -change(rating).mean.unwrap_or(0.0);
    let added_loss = change(loss).mean.unwrap_or(0.0);
    let gained = format!("{:+.2} {} on remixed speech", gain.figure.mean.unwrap_or(0.0), gain.name);

    let fault = if !gain.is_clear() {
        format!("{gained} is no clear gain")
    } else if comparison.mean(new, rating).unscored > comparison.mean(old, rating).unscored {
        "it failed on some recordings".to_owned()
    } else if change(rating).direction(rating) == Direction::Worse && rating_drop > MOST_RATING_DROP {
        format!("it rates {rating_drop:.2} lower in DNSMOS")
    } else if added_loss > MOST_ADDED_LOSS {
        format!("it loses {}% more of the speech", loss.format(added_loss))
    } else {
        let sentence = format!("Use {new}: it beats {old} by {gained}, and does no harm to the recordings");
        return Choice { system: new.clone(), sentence };
    };
    Choice { system: old.clone(), sentence: format!("Use {old}: {new} did not help, since {fault}") }
}

#[cfg(test)]
mod tests {
    use auricle_metrics::bootstrap::Share;

    use super::*;
    use crate::enhancement::catalogue;
    use crate::scores::{Outcome, Scores};
    use crate::summary::Summary;

    /// For a new system that gains this much PESQ, give or take 0.15, changes the rating so, and loses this share of the speech.
    fn chosen(pesq: f64, rating: f64, lost: f64) -> Choice {
        let plan = Plan {
            title: "Enhancement",
            about: String::new(),
            systems: ["noisy", "old", "new"].map(String::from).into(),
            metrics: catalogue::choose(&METRICS.map(String::from), 16_000, false).unwrap(),
            ids: (0..6).map(|number| number.to_string()).collect(),
            conditions: Vec::new(),
        };
        let outcome = |(rating, lost): (f64, f64)| {
            let mut outcome = Outcome::default();
            outcome.set(DNSMOS_OVERALL, rating);
            outcome.set(SPEECH_LOST, Share { sum: 100.0 * lost, count: 100.0 });
            outcome
        };
        let rows = vec![[(2.0, 0.0), (2.5, 0.0), (2.5 + rating, lost)].map(outcome).into(); 6];
        let mut summary = Summary::new(Vec::new(), Vec::new());
        summary.add(&Scores::new(&plan, rows));
        let ci95 = Some((pesq - 0.15, pesq + 0.15));
        let figure = Figure { mean: Some(pesq), ci95, count: 6, left_out: 0, unscored: 0, seed_sd: None };
        of(&plan, &summary.overall, &Gain { figure, name: "PESQ", least: 0.1 })
    }

    #[test]
    fn only_a_clear_gain_that_does_no_harm_wins() {
        let Choice { system, sentence } = chosen(0.3, -0.05, 0.005);
        assert!(system == "new" && sentence.starts_with("Use new: it beats old by +0.30 PESQ"), "{sentence}");
        for (pesq, rating, lost, reason) in [
            (0.12, 0.2, 0.0, "+0.12 PESQ on remixed speech is no clear gain"),
            (-0.3, 0.0, 0.0, "no clear gain"),
            (0.3, -0.2, 0.0, "0.20 lower"),
            (0.3, 0.2, 0.03, "loses 3.00% more"),
        ] {
            let Choice { system, sentence } = chosen(pesq, rating, lost);
            assert!(system == "old" && sentence.contains(reason), "{sentence}");
        }
    }
}
