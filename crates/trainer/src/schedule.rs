//! An optimiser's settings, and its learning rate as a function of the step.

use std::f64::consts::PI;

use auricle_stage::settings::Checks;
use serde::{Deserialize, Serialize};

/// One optimiser's recipe keys.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OptimizerSettings {
    /// The update rule; Adam if it is unset.
    pub kind: Option<OptimizerKind>,
    /// The peak learning rate.
    pub learning_rate: f64,
    /// Steps over which the rate rises to its peak.
    pub warmup_steps: u64,
    /// How the rate falls.
    pub decay: Decay,
    /// What the rate is multiplied by: at each stair, or by the end of the run.
    pub decay_factor: f64,
    /// The length of a stair.
    pub decay_steps: u64,
    /// The decay rates of Adam's moments. The first is also the momentum of SGD and Muon.
    pub betas: [f64; 2],
    /// Decoupled weight decay.
    pub weight_decay: f64,
}

/// An update rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OptimizerKind {
    /// Adam.
    Adam,
    /// Adam with an exponential decay by 0.95 every 10,000 steps, whatever the other keys say.
    AdamDecay,
    /// Stochastic gradient descent with Nesterov momentum.
    Sgd,
    /// Muon for the matrices, and Adam for the rest.
    Muon,
}

/// The shape of the learning rate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decay {
    /// It stays.
    Constant,
    /// It drops every `decay_steps`.
    Staircase,
    /// Like the staircase, but smooth.
    Exponential,
    /// Half a cosine over the run.
    Cosine,
    /// It stays up to [`plateau_end`], then falls in a line. A longer run goes on from there, and so equals a fresh one.
    Plateau,
}

/// The last step at the full rate in a run of `steps`.
pub fn plateau_end(steps: u64) -> u64 {
    steps * 3 / 5
}

/// How a rate falls.
pub struct Fall {
    pub decay: Decay,
    factor: f64,
    steps: u64,
}

impl OptimizerSettings {
    /// Plain Adam at a constant rate.
    pub fn constant(learning_rate: f64) -> Self {
        Self {
            kind: None,
            learning_rate,
            warmup_steps: 0,
            decay: Decay::Constant,
            decay_factor: 1.0,
            decay_steps: 1000,
            betas: [0.9, 0.999],
            weight_decay: 0.0,
        }
    }

    /// AdamW with a short warm-up, a plateau, and a final fall to 2% of that.
    pub fn plateau(learning_rate: f64) -> Self {
        let plain = Self::constant(learning_rate);
        Self {
            warmup_steps: 100,
            decay: Decay::Plateau,
            decay_factor: 0.02,
            betas: [0.9, 0.99],
            weight_decay: 0.01,
            ..plain
        }
    }

    /// These defaults in the first release, which had a cosine where they have a plateau.
    pub fn first_defaults(self) -> Self {
        Self { decay: if self.decay == Decay::Plateau { Decay::Cosine } else { self.decay }, ..self }
    }

    /// States the valid ranges.
    pub fn check(&self, checks: &mut Checks) {
        checks.range("learning_rate", self.learning_rate, 0.0..=10.0);
        checks.range("decay_factor", self.decay_factor, 0.0..=1.0);
        checks.range("decay_steps", self.decay_steps, 1..);
        self.betas.iter().for_each(|&beta| checks.range("betas", beta, 0.0..1.0));
        checks.range("weight_decay", self.weight_decay, 0.0..=1.0);
    }

    pub(crate) fn fall(&self) -> Fall {
        match self.kind {
            Some(OptimizerKind::AdamDecay) => Fall { decay: Decay::Exponential, factor: 0.95, steps: 10_000 },
            _ => Fall { decay: self.decay, factor: self.decay_factor, steps: self.decay_steps },
        }
    }

    /// The rate of the step that follows `step` finished ones, in a run of `run_steps`.
    pub(crate) fn rate(&self, step: u64, run_steps: u64) -> f64 {
        let Fall { decay, factor, steps } = self.fall();
        let above_floor = |height: f64| factor + (1.0 - factor) * height;
        let decay = match decay {
            Decay::Constant => 1.0,
            Decay::Staircase => factor.powf((step / steps) as f64),
            Decay::Exponential => factor.powf(step as f64 / steps as f64),
            Decay::Cosine => above_floor(0.5 + 0.5 * (PI * (step as f64 / run_steps as f64)).cos()),
            Decay::Plateau if step < plateau_end(run_steps) => 1.0,
            Decay::Plateau => above_floor((run_steps - step) as f64 / (run_steps - plateau_end(run_steps)) as f64),
        };
        self.learning_rate * decay * ((step + 1) as f64 / self.warmup_steps.max(1) as f64).min(1.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rates_follow_their_schedules() {
        let stairs =
            OptimizerSettings { decay: Decay::Staircase, decay_factor: 0.95, ..OptimizerSettings::constant(1e-3) };
        let plateau = OptimizerSettings::plateau(1.0);
        let cosine = plateau.clone().first_defaults();
        let decaying = OptimizerSettings { kind: Some(OptimizerKind::AdamDecay), ..plateau.clone() };
        for (settings, step, expected) in [
            (&decaying, 5000, 0.95f64.sqrt()),
            (&stairs, 999, 1e-3),
            (&stairs, 2000, 1e-3 * 0.95 * 0.95),
            (&cosine, 500, 0.51),
            (&cosine, 1000, 0.02),
            (&plateau, 0, 0.01),
            (&plateau, 600, 1.0),
            (&plateau, 800, 0.51),
            (&plateau, 1000, 0.02),
        ] {
            assert!((settings.rate(step, 1000) - expected).abs() < 1e-12, "step {step}");
        }
    }
}
