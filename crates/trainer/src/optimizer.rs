//! AdamW, SGD and Muon, with moments that checkpoints can hold, and a learning rate that is a function of the step.

use std::f64::consts::PI;

use anyhow::Result;
use auricle_stage::settings::Checks;
use auricle_tensors::tensor_file::Tensors;
use auricle_tensors::{AdamStep, Backend, Role, Shared, Weights, fused_adamw};
use serde::{Deserialize, Serialize};
use tch::Tensor;

use crate::{OptimizerSpec, muon};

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
    /// What the rate is multiplied by: at each stair, or by the end of a cosine.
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
    /// Adam at a rate times 0.95 ^ (step / 10,000), in place of `decay`.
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
    /// Half a cosine over the run's first length; it stays at its end if the run is continued.
    Cosine,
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

    /// AdamW with a short warm-up and a cosine down to 2% of the peak.
    pub fn cosine(learning_rate: f64) -> Self {
        let plain = Self::constant(learning_rate);
        Self {
            warmup_steps: 100,
            decay: Decay::Cosine,
            decay_factor: 0.02,
            betas: [0.9, 0.99],
            weight_decay: 0.01,
            ..plain
        }
    }

    /// States the valid ranges.
    pub fn check(&self, checks: &mut Checks) {
        checks.range("learning_rate", self.learning_rate, 0.0..=10.0);
        checks.range("decay_factor", self.decay_factor, 0.0..=1.0);
        checks.range("decay_steps", self.decay_steps, 1..);
        self.betas.iter().for_each(|&beta| checks.range("betas", beta, 0.0..1.0));
        checks.range("weight_decay", self.weight_decay, 0.0..=1.0);
    }

    /// The rate of the step that follows `step` finished ones.
    pub fn rate(&self, step: u64, schedule_steps: u64) -> f64 {
        let decay = match self.decay {
            _ if self.kind == Some(OptimizerKind::AdamDecay) => 0.95f64.powf(step as f64 / 10_000.0),
            Decay::Constant => 1.0,
            Decay::Staircase => self.decay_factor.powf((step / self.decay_steps) as f64),
            Decay::Exponential => self.decay_factor.powf(step as f64 / self.decay_steps as f64),
            Decay::Cosine => {
                let height = 0.5 + 0.5 * (PI * (step as f64 / schedule_steps as f64).min(1.0)).cos();
                self.decay_factor + (1.0 - self.decay_factor) * height
            }
        };
        self.learning_rate * decay * ((step + 1) as f64 / self.warmup_steps.max(1) as f64).min(1.0)
    }
}

pub(crate) struct Optimizer {
    pub spec: OptimizerSpec,
    pub parameters: Vec<Shared>,
    names: Vec<String>,
    backend: Backend,
    /// Adam has two, and SGD only the first.
    moments: Vec<Vec<Tensor>>,
}

impl Optimizer {
    /// Takes the parameters in its scope that are not frozen.
    pub fn new(spec: OptimizerSpec, weights: &Weights) -> Self {
        let own = |(name, tensor): &(String, Tensor)| name.starts_with(spec.scope) && tensor.requires_grad();
        let (names, parameters): (_, Vec<_>) = weights.with_role(Role::Parameter).into_iter().filter(own).unzip();
        let count = if spec.settings.kind == Some(OptimizerKind::Sgd) { 1 } else { 2 };
        let moments = (0..count).map(|_| parameters.iter().map(Tensor::zeros_like).collect()).collect();
        Self {
            spec,
            parameters: parameters.into_iter().map(Shared::from).collect(),
            names,
            backend: weights.backend(),
            moments,
        }
    }

    /// Handles to its moments, under their names in a checkpoint.
    pub fn tensors(&self) -> Tensors {
        let named = ["first", "second"].into_iter().zip(&self.moments).flat_map(|(moment, tensors)| {
            let name = move |name| format!("optimizer/{}/{moment}/{name}", self.spec.name);
            self.names.iter().map(name).zip(tensors.iter().map(Tensor::shallow_clone))
        });
        named.collect()
    }

    /// Makes its update number `number`, from the parameters' gradients laid end to end.
    pub fn update(&self, gradient: &Tensor, number: u64, rate: f64) -> Result<()> {
        if self.parameters.is_empty() {
            return Ok(());
        }
        let sizes: Vec<_> = self.parameters.iter().map(|parameter| parameter.numel() as i64).collect();
        let pieces = gradient.split_with_sizes(sizes, 0);
        let gradients: Vec<_> =
            pieces.iter().zip(&self.parameters).map(|(piece, parameter)| piece.view_as(parameter)).collect();
        let OptimizerSettings { kind, betas, weight_decay, .. } = self.spec.settings;
        let (_no_grad, mut for_adam) = (tch::no_grad_guard(), [const { Vec::new() }; 4]);
        for (index, (parameter, gradient)) in self.parameters.iter().zip(&gradients).enumerate() {
            let by_muon = kind == Some(OptimizerKind::Muon) && muon::suits(parameter);
            if !by_muon && kind != Some(OptimizerKind::Sgd) {
                let tensors = [&**parameter, gradient, &self.moments[0][index], &self.moments[1][index]];
                for_adam.iter_mut().zip(tensors).for_each(|(list, tensor)| list.push(tensor.shallow_clone()));
                continue;
            }
            let velocity = self.moments[0][index].shallow_clone().f_mul_scalar_(betas[0])?.f_add_(gradient)?;
            let ahead = velocity * betas[0] + gradient;
            let change = if by_muon { muon::direction(self.backend, &ahead) } else { ahead } * rate;
            let _ = parameter.shallow_clone().f_mul_scalar_(1.0 - rate * weight_decay)?.f_sub_(&change)?;
        }
        let [parameters, gradients, first, second] = &for_adam;
        if parameters.is_empty() {
            return Ok(());
        }
        fused_adamw(parameters, gradients, [first, second], AdamStep { number, rate, betas, weight_decay })
    }
}

#[cfg(test)]
mod tests {
    use auricle_tensors::Init;
    use tch::nn::OptimizerConfig;
    use tch::{Device, Kind, nn};

    use super::*;

    #[test]
    fn rates_follow_their_schedules() {
        let stairs =
            OptimizerSettings { decay: Decay::Staircase, decay_factor: 0.95, ..OptimizerSettings::constant(1e-3) };
        let cosine = OptimizerSettings::cosine(1.0);
        let decaying = OptimizerSettings { kind: Some(OptimizerKind::AdamDecay), ..cosine.clone() };
        for (settings, step, expected) in [
            (&decaying, 5000, 0.95f64.sqrt()),
            (&stairs, 999, 1e-3),
            (&stairs, 2000, 1e-3 * 0.95 * 0.95),
            (&cosine, 0, 0.01),
            (&cosine, 500, 0.51),
            (&cosine, 1000, 0.02),
            (&cosine, 5000, 0.02),
        ] {
            assert!((settings.rate(step, 1000) - expected).abs() < 1e-12, "step {step}");
        }
    }

    #[test]
    fn updates_equal_libtorchs_own_adamw() {
        assert_updates_equal(OptimizerSettings::cosine(0.1), nn::adamw(0.9, 0.99, 0.01));
    }

    #[test]
    fn updates_equal_libtorchs_own_nesterov_sgd() {
        let settings = OptimizerSettings { kind: Some(OptimizerKind::Sgd), ..OptimizerSettings::constant(0.1) };
        assert_updates_equal(settings, nn::sgd(0.9, 0.0, 0.0, true));
    }

    fn assert_updates_equal(settings: OptimizerSettings, reference: impl OptimizerConfig) {
        let mut weights = Weights::trainable(Device::Cpu, 1);
        let ours = weights.scope("net").parameter("w", &[5, 7], Init::Uniform(1.0));
        let optimizer = Optimizer::new(OptimizerSpec { name: "o", scope: "net", settings }, &weights);
        let store = nn::VarStore::new(Device::Cpu);
        let theirs = store.root().var_copy("w", &ours);
        let mut reference = reference.build(&store, 0.1).unwrap();
        for number in 1..=5 {
            optimizer.update(&ours.detach().cos().flatten(0, 1), number, 0.1).unwrap();
            reference.backward_step(&theirs.sin().sum(Kind::Float));
        }
        assert!((&*ours - theirs).abs().max().double_value(&[]) < 1e-6);
    }
}
