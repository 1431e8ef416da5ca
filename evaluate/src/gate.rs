//! Limits on means, for a user's own continuous integration.

use anyhow::{Result, bail};
use auricle_stage::{say, usage};

use crate::scores::{BASELINES, CLEAN, Plan, SHIPPED};
use crate::summary::{Figure, Named};

#[derive(clap::Args)]
pub struct GateArgs {
    /// Exits with 1 if a mean is under VALUE; may be repeated. Without SYSTEM it holds for all but the baselines
    #[arg(long, value_name = "[SYSTEM:]METRIC=VALUE", value_parser = parse)]
    fail_under: Vec<Limit>,
    /// The same, for a mean over VALUE. Rates are fractions
    #[arg(long, value_name = "[SYSTEM:]METRIC=VALUE", value_parser = parse)]
    fail_over: Vec<Limit>,
    /// How many utterances may be left out of a mean before a limit on it fails too
    #[arg(long, value_name = "N", default_value_t = 0)]
    allow_left_out: usize,
}

#[derive(Clone, Debug, PartialEq)]
struct Limit {
    system: Option<String>,
    metric: String,
    value: f64,
}

impl Limit {
    fn covers(&self, system: &str) -> bool {
        self.system
            .as_ref()
            .map_or(!BASELINES.contains(&system) && ![CLEAN, SHIPPED].contains(&system), |named| named == system)
    }
}

fn parse(text: &str) -> Result<Limit, String> {
    let (subject, value) = text.rsplit_once('=').ok_or("expected METRIC=VALUE, such as pesq_wb=2.0")?;
    let number = value.trim().parse().ok().filter(|number: &f64| number.is_finite());
    let value = number.ok_or_else(|| format!("`{value}` is not a number"))?;
    let (system, metric) = subject.rsplit_once(':').map_or((None, subject), |(system, metric)| (Some(system), metric));
    Ok(Limit { system: system.map(str::to_owned), metric: metric.trim().to_owned(), value })
}

impl GateArgs {
    fn limits(&self) -> impl Iterator<Item = &Limit> {
        self.fail_under.iter().chain(&self.fail_over)
    }

    /// Whether a limit needs this metric.
    pub fn names(&self, key: &str) -> bool {
        self.limits().any(|limit| limit.metric == key)
    }

    /// Refuses a limit that would hold for nothing, and so could never fail.
    pub fn validate(&self, plans: &[&Plan]) -> Result<()> {
        for limit in self.limits() {
            let keys = |plan: &Plan| plan.metrics.iter().map(|metric| metric.key).collect::<Vec<_>>();
            let applies =
                |plan: &&Plan| keys(plan).contains(&&*limit.metric) && plan.systems.iter().any(|s| limit.covers(s));
            if !plans.iter().any(applies) {
                let offer = |plan: &&Plan| format!("{} for {}", keys(plan).join(", "), plan.systems.join(", "));
                let whose = limit.system.as_ref().map_or(String::new(), |system| format!(" of `{system}`"));
                let offers = plans.iter().map(offer).collect::<Vec<_>>().join("; ");
                return Err(usage(format!("there is no `{}`{whose} to limit. This run has {offers}.", limit.metric)));
            }
        }
        Ok(())
    }

    /// Fails with every limit that is not met.
    pub fn apply(&self, systems: &Named<Named<Figure>>) -> Result<()> {
        let mut failures = Vec::new();
        for (limits, side, sign) in [(&self.fail_under, "under", -1.0), (&self.fail_over, "over", 1.0)] {
            for limit @ Limit { metric, value, .. } in limits {
                for (system, figures) in systems.iter().filter(|(system, _)| limit.covers(system)) {
                    let Some(figure) = figures.get(metric) else { continue };
                    failures.push(match figure.mean {
                        None => format!("{system} has no {metric}"),
                        Some(mean) if sign * (mean - value) > 0.0 => {
                            format!("{metric} of {system} is {mean:.4}, {side} {value}")
                        }
                        // A system could otherwise pass by giving no output where it would do badly.
                        Some(_) if figure.left_out > self.allow_left_out => format!(
                            "{metric} of {system} leaves out {} of the utterances; --allow-left-out permits that",
                            figure.left_out
                        ),
                        Some(_) => continue,
                    });
                }
            }
        }
        if !failures.is_empty() {
            bail!("the gate failed:\n  {}", failures.join("\n  "));
        }
        if self.limits().next().is_some() {
            say!("The gate passed.");
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_system_name_may_hold_the_separators() {
        let wanted = Limit { system: Some("a:lr=3".into()), metric: "si_sdr".into(), value: -2.5 };
        assert_eq!(parse("a:lr=3:si_sdr=-2.5"), Ok(wanted));
    }

    #[test]
    fn a_limit_that_nothing_could_miss_is_refused() {
        assert!(parse("stoi=NaN").is_err() && parse("stoi").is_err());
    }
}
