//! The schedule of phases and the loss of each.

use anyhow::Result;
use auricle_model::Description;
use auricle_nets::discriminator::{Discriminator, least_squares};
use auricle_nets::padded::Waves;
use auricle_nets::{Denoiser, Mapping};
use auricle_tensors::{Loss, Weights};
use auricle_trainer::{Family, Losses, OptimizerSpec, Turn, Validation};
use tch::Tensor;

use crate::crops::{Pairs, sides};
use crate::gan::Gan;

/// The audio that one core takes at a time. More only pushes the activations out of its cache.
const PIECE_S: f32 = 8.0;

/// Who learns in a step, and from what. The order is that of [`Gan::optimizers`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Update {
    Regression,
    Generator,
    Discriminator,
}

impl Gan {
    fn update(&self, step: u64) -> Update {
        let phases = &self.settings.phases;
        match (step % (phases.regression_steps + phases.gan_steps)).checked_sub(phases.regression_steps) {
            None => Update::Regression,
            Some(within) if within.is_multiple_of(2) => Update::Discriminator,
            Some(_) => Update::Generator,
        }
    }
}

impl Family for Gan {
    type Batch = Pairs;

    fn weights(&self) -> &Weights {
        &self.weights
    }

    fn description(&self) -> Result<Description> {
        Description::new(Denoiser::FAMILY, self.generator.config())
    }

    fn export(&self) -> Result<Option<Vec<u8>>> {
        self.generator.export().map(Some)
    }

    fn optional_tensors(&self) -> &[&str] {
        &Denoiser::OPTIONAL_TENSORS
    }

    fn check_source(&self, source: Description) -> Result<()> {
        self.generator.config().check_weights_of(&source.into_network(Denoiser::FAMILY)?)
    }

    fn optimizers(&self) -> Vec<OptimizerSpec> {
        let all = self.settings.optimizers.clone();
        let mut specs = vec![OptimizerSpec { name: "regression", scope: Denoiser::SCOPE, settings: all.regression }];
        if self.discriminator.is_some() {
            specs.push(OptimizerSpec { name: "generator", scope: Denoiser::SCOPE, settings: all.generator });
            specs.push(OptimizerSpec {
                name: "discriminator",
                scope: Discriminator::SCOPE,
                settings: all.discriminator,
            });
        }
        specs
    }

    fn turn(&self, step: u64) -> Turn {
        let update = self.update(step);
        Turn { phase: if update == Update::Regression { "regression" } else { "gan" }, optimizer: update as usize }
    }

    fn losses(&self, step: u64, batch: &Pairs) -> Result<Losses> {
        let (update, [clean, noisy]) = (self.update(step), sides(batch));
        let by_length = |values: &Tensor| Loss::weighted(values, clean.lengths());
        let discriminator = self.discriminator.as_ref().filter(|_| update != Update::Regression);
        if let Some(discriminator) = discriminator.filter(|_| update == Update::Discriminator) {
            let enhanced = {
                let _no_grad = tch::no_grad_guard();
                Waves::new(self.generator.forward_at(&noisy, &batch.rates).waves().samples(), noisy.lengths())
            };
            let loss = least_squares(&discriminator.forward(&clean), 1.0)
                + least_squares(&discriminator.forward(&enhanced), 0.0);
            return Ok(Losses { objective: ("discriminator", by_length(&loss)), logged: Vec::new() });
        }

        let denoised = self.generator.forward_at(&noisy, &batch.rates);
        let regression = self.regression(&denoised, &clean);
        let mut logged: Vec<_> = regression.parts.iter().map(|(name, values)| (*name, by_length(values))).collect();
        let Some(discriminator) = discriminator else {
            return Ok(Losses { objective: ("loss", by_length(&regression.total)), logged });
        };
        let (adversarial, phases) =
            (least_squares(&discriminator.forward(denoised.waves()), 1.0), &self.settings.phases);
        let objective = &adversarial * phases.adversarial_weight + &regression.total * phases.regression_weight;
        logged.extend([("loss", by_length(&regression.total)), ("generator", by_length(&adversarial))]);
        Ok(Losses { objective: ("generator_total", by_length(&objective)), logged })
    }

    fn cpu_piece_size(&self) -> Option<usize> {
        // An example gives a mask's LSTM a row for each band. A plain LSTM needs the whole batch for as many.
        let is_mask = self.settings.network.mapping == Mapping::Mask;
        is_mask.then_some((PIECE_S / self.settings.mix.length_s) as usize)
    }

    fn validate(&self, with_metric: bool) -> Result<Validation> {
        self.valid.score(self, with_metric)
    }
}

#[cfg(test)]
mod tests;
