//! Validation on the dataset's fixed mixtures: the regression loss, PESQ and STOI, and how the two networks stand.

use anyhow::Result;
use auricle_nets::Denoiser;
use auricle_nets::discriminator::{Discriminator, least_squares};
use auricle_nets::padded::Waves;
use auricle_tensors::{Role, Shared};
use auricle_trainer::gradient::flat_gradients;
use auricle_trainer::{Batch, Clip, Validation};
use tch::{Kind, Tensor};

use crate::crops::sides;
use crate::gan::Gan;
use crate::validation_set::ValidationSet;

type Metric = fn(&[f32], &[f32], u32) -> Option<f64>;
const METRICS: [(&str, Metric); 3] = [
    ("pesq_wb", |clean, enhanced, rate| auricle_metrics::pesq_wb(clean, enhanced, rate).ok()),
    ("stoi", |clean, enhanced, rate| auricle_metrics::stoi(clean, enhanced, rate).ok()),
    ("si_sdr", |clean, enhanced, _| auricle_metrics::si_sdr(clean, enhanced).ok()),
];

impl ValidationSet {
    pub fn score(&self, gan: &Gan, with_metric: bool) -> Result<Validation> {
        let (mut sum, mut outputs) = (0.0, Vec::new());
        for pair in &self.pairs {
            let [clean, noisy] = [&pair.clean, &pair.noisy].map(|samples| Waves::single(samples, gan.weights.device()));
            let denoised = gan.generator.forward(&noisy);
            sum += gan.regression(&denoised, &clean).total.double_value(&[0]) * pair.clean.len() as f64;
            outputs.push(Vec::<f32>::try_from(denoised.waves().samples().get(0))?);
        }
        let loss = sum / self.pairs.iter().map(|pair| pair.clean.len() as f64).sum::<f64>();
        if !with_metric {
            return Ok(Validation { loss, ..Validation::default() });
        }

        let mut values: Vec<_> =
            METRICS.into_iter().filter_map(|(name, metric)| Some((name, self.mean(metric, &outputs)?))).collect();
        // PESQ, unless it is not built or the rate is too low for it.
        let metric_cost = values.first().map(|(_, score)| -score);
        if let Some(discriminator) = &gan.discriminator {
            values.extend(self.discrimination(gan, discriminator, &outputs));
            values.push(("adversarial_share", tch::with_grad(|| adversarial_share(gan, discriminator))?));
        }
        let heard = [("clean", &self.pairs[0].clean), ("noisy", &self.pairs[0].noisy), ("enhanced", &outputs[0])];
        let clips = heard.map(|(name, samples)| Clip {
            name: name.into(),
            samples: samples.clone(),
            sample_rate: self.sample_rate,
        });
        Ok(Validation { loss, metric_cost, values, clips: clips.into() })
    }

    /// Over the utterances that the metric can score.
    fn mean(&self, metric: Metric, outputs: &[Vec<f32>]) -> Option<f64> {
        let share = self.pairs.len().div_ceil(self.threads);
        let scores: Vec<f64> = std::thread::scope(|scope| {
            let workers: Vec<_> = (self.pairs.chunks(share).zip(outputs.chunks(share)))
                .map(|(pairs, outputs)| {
                    let scores = pairs
                        .iter()
                        .zip(outputs)
                        .filter_map(|(pair, output)| metric(&pair.clean, output, self.sample_rate));
                    scope.spawn(|| scores.collect::<Vec<_>>())
                })
                .collect();
            workers
                .into_iter()
                .flat_map(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect()
        });
        (!scores.is_empty()).then(|| scores.iter().sum::<f64>() / scores.len() as f64)
    }

    /// How well the discriminator tells clean from enhanced, on pieces as long as its training examples. Chance is 0.5.
    fn discrimination(
        &self,
        gan: &Gan,
        discriminator: &Discriminator,
        outputs: &[Vec<f32>],
    ) -> [(&'static str, f64); 2] {
        let length = gan.sample.clean.size()[1] as usize;
        let logit =
            |piece: &[f32]| discriminator.forward(&Waves::single(piece, gan.weights.device())).double_value(&[0]);
        let (mut pieces, mut right, mut ranked) = (0.0, 0.0, 0.0);
        for (pair, output) in self.pairs.iter().zip(outputs) {
            let length = length.min(output.len());
            for (clean, enhanced) in
                pair.clean.chunks_exact(length).map(logit).zip(output.chunks_exact(length).map(logit))
            {
                pieces += 1.0;
                right += (credit(clean, 0.5) + credit(0.5, enhanced)) / 2.0;
                ranked += credit(clean, enhanced);
            }
        }
        [("discriminator_accuracy", right / pieces), ("discriminator_pair_accuracy", ranked / pieces)]
    }
}

/// 1 if `higher` is the higher, and a half for a tie.
fn credit(higher: f64, lower: f64) -> f64 {
    if higher == lower { 0.5 } else { f64::from(higher > lower) }
}

/// In a generator's step on the sample batch: the adversarial gradient's norm over the sum of both terms' norms.
fn adversarial_share(gan: &Gan, discriminator: &Discriminator) -> Result<f64> {
    let own = |(name, tensor): (String, Tensor)| {
        (name.starts_with(Denoiser::SCOPE) && tensor.requires_grad()).then_some(tensor)
    };
    let parameters: Vec<Shared> =
        gan.weights.with_role(Role::Parameter).into_iter().filter_map(own).map(Into::into).collect();
    if parameters.is_empty() {
        return Ok(0.0);
    }
    // One example at a time, so that it fits wherever training does.
    let norm = |term: &dyn Fn(&Waves, &Waves) -> Tensor| -> Result<f64> {
        let mut total = Tensor::cat(&parameters.iter().map(|p| p.zeros_like().view([-1])).collect::<Vec<_>>(), 0);
        for at in 0..gan.sample.ids().len() {
            let [clean, noisy] = sides(&gan.sample.part(at..at + 1));
            let loss = (term(&clean, &noisy) * clean.lengths()).sum(Kind::Float);
            total += Tensor::cat(&flat_gradients(&loss, &parameters)?, 0);
        }
        Ok(total.norm().double_value(&[]))
    };
    let adversarial =
        norm(&|_, noisy| least_squares(&discriminator.forward(gan.generator.forward(noisy).waves()), 1.0))?;
    let regression = norm(&|clean, noisy| gan.regression(&gan.generator.forward(noisy), clean).total)?;
    let phases = &gan.settings.phases;
    let (adversarial, regression) = (phases.adversarial_weight * adversarial, phases.regression_weight * regression);
    Ok(adversarial / (adversarial + regression).max(f64::MIN_POSITIVE))
}
