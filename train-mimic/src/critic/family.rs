//! The critic's cross-entropy, and its frame accuracy beside that of a guess that doesn't listen.

use std::collections::HashMap;

use anyhow::Result;
use auricle_labeller::count_right;
use auricle_model::Description;
use auricle_nets::mimic::{Critic, Pass};
use auricle_tensors::{Loss, Weights};
use auricle_trainer::{Family, Losses, OptimizerSpec, Validation};
use tch::{Kind, Reduction, Tensor};

use super::examples::Frames;
use super::settings::CriticSettings;

pub struct Classification<'a> {
    pub settings: &'a CriticSettings,
    pub critic: Critic,
    pub weights: Weights,
    pub files: &'a [(String, Vec<u8>)],
    pub valid: Vec<HeldOut>,
}

/// An utterance to validate on.
pub struct HeldOut {
    pub features: Vec<f32>,
    pub labels: Vec<Option<u32>>,
}

/// Over the frames whose label is not −1.
fn cross_entropy(logits: &Tensor, labels: &Tensor) -> Loss {
    let sum = logits.cross_entropy_loss(labels, None::<Tensor>, Reduction::Sum, -1, 0.0);
    Loss { sum, count: labels.ge(0).sum(Kind::Float) }
}

impl Family for Classification<'_> {
    type Batch = Frames;

    fn weights(&self) -> &Weights {
        &self.weights
    }

    fn description(&self) -> Result<Description> {
        Description::new(Critic::FAMILY, self.critic.config())
    }

    fn files(&self) -> Result<Vec<(String, Vec<u8>)>> {
        Ok(self.files.to_vec())
    }

    fn optimizers(&self) -> Vec<OptimizerSpec> {
        vec![OptimizerSpec { name: "critic", scope: Critic::FAMILY, settings: self.settings.optimizer.clone() }]
    }

    fn losses(&self, _step: u64, batch: &Frames) -> Result<Losses> {
        let labels = batch.labels.flatten(0, 1);
        let logits =
            self.critic.forward(&batch.windows.flatten(0, 1), Pass::Training { dropout: self.settings.dropout });
        let Loss { sum, count } = cross_entropy(&logits, &labels);
        let of_frames = |sum: Tensor| Loss { sum, count: count.shallow_clone() };
        let right = logits.detach().argmax(1, false).eq_tensor(&labels).sum(Kind::Float);
        let (mut total, mut logged) = (sum.shallow_clone(), vec![("frame_accuracy", of_frames(right))]);
        if self.settings.l2_weight > 0.0 {
            let penalty = self.critic.l2() * self.settings.l2_weight * &count;
            total = &total + &penalty;
            logged.extend([("cross_entropy", of_frames(sum)), ("l2", of_frames(penalty))]);
        }
        Ok(Losses { objective: ("loss", of_frames(total)), logged })
    }

    fn validate(&self, _with_metric: bool) -> Result<Validation> {
        let (config, device) = (self.critic.config(), self.weights.device());
        let (mut sum, mut known, mut right, mut counts) = (0.0, 0.0, 0, HashMap::<u32, usize>::new());
        for HeldOut { features, labels } in &self.valid {
            let (features, lengths) = config.features.single(features, device);
            let logits = self.critic.activations(&features, &lengths).1;
            // A label that training never saw counts as an error, but has no probability to take.
            let target =
                |label: &Option<u32>| label.filter(|&it| (it as usize) < config.labels.len()).map_or(-1, i64::from);
            let targets = Tensor::from_slice(&labels.iter().map(target).collect::<Vec<_>>());
            let loss = cross_entropy(&logits, &targets.to_device(device));
            (sum, known) = (sum + loss.sum.double_value(&[]), known + loss.count.double_value(&[]));
            let best = Vec::<i64>::try_from(logits.argmax(1, false))?;
            right += count_right(best.into_iter().map(|class| class as u32), labels)[0];
            labels.iter().flatten().for_each(|&label| *counts.entry(label).or_default() += 1);
        }
        let share = |frames: usize| frames as f64 / counts.values().sum::<usize>() as f64;
        let (accuracy, baseline) = (share(right), share(counts.values().copied().max().unwrap_or(0)));
        let values = vec![("frame_accuracy", accuracy), ("baseline_frame_accuracy", baseline)];
        Ok(Validation { loss: sum / known, metric_cost: Some(-accuracy), values, clips: Vec::new() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::expected;

    #[test]
    fn each_term_and_the_gradient_equal_pytorchs() {
        let (tensors, dir) = (expected::tensors(), expected::fixture("critic-v1"));
        let config = Description::network(&dir, Critic::FAMILY).unwrap();
        let (critic, weights) = expected::trainable(&dir, |weights| Critic::new(config, weights));
        let settings = CriticSettings { l2_weight: 0.01, ..CriticSettings::default() };
        let family = Classification { settings: &settings, critic, weights, files: &[], valid: Vec::new() };
        let batch = Frames {
            ids: expected::ids(&tensors["labels"]),
            windows: tensors["windows"].copy().into(),
            labels: tensors["labels"].to_kind(Kind::Int64).into(),
        };
        expected::assert_step(&family, 0, &batch, &tensors, "critic");
    }
}
