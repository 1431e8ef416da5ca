//! AdamW, SGD and Muon, with moments that checkpoints can hold.

use anyhow::Result;
use auricle_tensors::tensor_file::Tensors;
use auricle_tensors::{AdamStep, Backend, Role, Shared, Weights, fused_adamw};
use tch::Tensor;

use crate::{OptimizerKind, OptimizerSettings, OptimizerSpec, muon};

pub struct Optimizer {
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
        let _no_grad = tch::no_grad_guard();
        let mut for_adam = [const { Vec::new() }; 4];
        let mut moved = Vec::new();
        let mut momenta = Vec::new();
        for (index, (parameter, gradient)) in self.parameters.iter().zip(&gradients).enumerate() {
            let by_muon = kind == Some(OptimizerKind::Muon) && muon::suits(parameter);
            if !by_muon && kind != Some(OptimizerKind::Sgd) {
                let tensors = [&**parameter, gradient, &self.moments[0][index], &self.moments[1][index]];
                for_adam.iter_mut().zip(tensors).for_each(|(list, tensor)| list.push(tensor.shallow_clone()));
                continue;
            }
            let velocity = self.moments[0][index].shallow_clone().f_mul_scalar_(betas[0])?.f_add_(gradient)?;
            moved.push(parameter);
            momenta.push(velocity * betas[0] + gradient);
        }
        let directions =
            if kind == Some(OptimizerKind::Muon) { muon::directions(self.backend, &momenta) } else { momenta };
        for (parameter, direction) in moved.into_iter().zip(directions) {
            let _ = parameter.shallow_clone().f_mul_scalar_(1.0 - rate * weight_decay)?.f_sub_(&(direction * rate))?;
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
    fn updates_equal_libtorchs_own_adamw() {
        assert_updates_equal(OptimizerSettings::plateau(0.1), nn::adamw(0.9, 0.99, 0.01));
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
