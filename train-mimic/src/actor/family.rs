//! The actor's loss: the squared error of its features, the mimic loss, or a blend.

use anyhow::Result;
use auricle_model::Description;
use auricle_nets::mimic::{Actor, Pass};
use auricle_nets::padded;
use auricle_tensors::{Loss, Weights};
use auricle_trainer::{Family, Losses, OptimizerSpec, Validation};
use tch::{Kind, Tensor};

use super::examples::Pairs;
use super::judge::Judge;
use super::settings::ActorSettings;
use super::validation::ValidationSet;

pub struct Mapping<'a> {
    pub settings: &'a ActorSettings,
    pub actor: Actor,
    pub weights: Weights,
    pub judge: Option<Judge>,
    pub epoch_steps: u64,
    pub valid: ValidationSet,
}

impl Family for Mapping<'_> {
    type Batch = Pairs;

    fn weights(&self) -> &Weights {
        &self.weights
    }

    fn description(&self) -> Result<Description> {
        Description::new(Actor::FAMILY, self.actor.config())
    }

    fn export(&self) -> Result<Option<Vec<u8>>> {
        self.actor.export().map(Some)
    }

    fn optimizers(&self) -> Vec<OptimizerSpec> {
        vec![OptimizerSpec { name: "actor", scope: Actor::FAMILY, settings: self.settings.optimizer.clone() }]
    }

    fn losses(&self, step: u64, Pairs { clean, noisy, frames, .. }: &Pairs) -> Result<Losses> {
        let enhanced = self.actor.forward(noisy, frames, Pass::Training { dropout: self.settings.dropout });
        let (mask, count) = (padded::mask(frames, clean.size()[1]), frames.sum(Kind::Float));
        let summed = |values: Tensor| (values * &mask).sum(Kind::Float);
        let mut total = summed(self.actor.config().features.errors(&enhanced, clean, frames));
        let mut logged = vec![("mse", total.shallow_clone())];
        if let Some(Judge { mimic, share: Some(share) }) = &self.judge {
            let (mimic, share) =
                (summed(mimic.frame_losses(&enhanced, clean, frames)), share.after(step / self.epoch_steps));
            total = &mimic * (1.0 - share) + total * share;
            logged.extend([("mimic", mimic), ("mse_share", &count * share)]);
        }
        if self.settings.l2_weight > 0.0
            && let Some(l2) = self.actor.l2()
        {
            let penalty = l2 * self.settings.l2_weight * &count;
            total = &total + &penalty;
            logged.push(("l2", penalty));
        }
        let of_frames = |(name, sum)| (name, Loss { sum, count: count.shallow_clone() });
        Ok(Losses { objective: of_frames(("loss", total)), logged: logged.into_iter().map(of_frames).collect() })
    }

    fn cpu_piece_size(&self) -> Option<usize> {
        Some(self.settings.train.batch_size as usize)
    }

    fn validate(&self, _with_metric: bool) -> Result<Validation> {
        self.valid.score(&self.actor, self.judge.as_ref(), self.weights.device())
    }
}

#[cfg(test)]
mod tests {
    use auricle_nets::mimic::{Critic, Mimic};
    use tch::Device;

    use auricle_nets::mimic::Matching;

    use super::*;
    use crate::actor::settings::MseShare;
    use crate::expected;

    fn family(settings: &ActorSettings, judge: Option<Judge>) -> Mapping<'_> {
        let dir = expected::fixture("actor-v1");
        let (actor, weights) =
            expected::trainable(&dir, |weights| Actor::new(Actor::read_config(&dir).unwrap(), weights));
        Mapping { settings, actor, weights, judge, epoch_steps: 10, valid: ValidationSet::default() }
    }

    #[test]
    fn each_term_and_the_gradient_equal_pytorchs_and_the_critics_stay_as_they_were() {
        let (tensors, settings) = (expected::tensors(), ActorSettings { l2_weight: 0.01, ..ActorSettings::default() });
        let batch = Pairs {
            ids: expected::ids(&tensors["frames"]),
            clean: tensors["clean"].copy().into(),
            noisy: tensors["noisy"].copy().into(),
            frames: tensors["frames"].to_kind(Kind::Int64).into(),
        };
        expected::assert_step(&family(&settings, None), 0, &batch, &tensors, "actor");

        let (critic, teacher) = (expected::fixture("critic-v1"), expected::fixture("teacher-v1"));
        for (case, teacher, match_all, mse_decay) in
            [("logits", None, false, 0.0), ("all", None, true, 0.5), ("teacher", Some(&*teacher), true, 0.5)]
        {
            let mimic =
                Mimic::load(&critic, teacher, Matching { match_all, ..Matching::default() }, Device::Cpu).unwrap();
            let respond = |mimic: &Mimic| mimic.frame_losses(&batch.noisy, &batch.clean, &batch.frames);
            let before = (mimic.fingerprint(), respond(&mimic));
            let family = family(&settings, Some(Judge { mimic, share: Some(MseShare { mse_decay, min_mse: 0.1 }) }));
            expected::assert_step(&family, 29, &batch, &tensors, case);
            let mimic = family.judge.unwrap().mimic;
            assert_eq!((mimic.fingerprint(), respond(&mimic)), before);
        }
    }

    #[test]
    fn stored_models_of_version_1_give_what_pytorch_makes_of_their_files() {
        let tensors = expected::tensors();
        let noisy = Vec::try_from(tensors["noisy"].get(0).flatten(0, 1)).unwrap();
        let mapped = Actor::load(&expected::fixture("actor-v1"), Device::Cpu).unwrap().map(&noisy).unwrap();
        assert!(Tensor::from_slice(&mapped).allclose(&tensors["mapped"].flatten(0, 1), 1e-5, 1e-5, false));
        let classes = Critic::load(&expected::fixture("critic-v1"), Device::Cpu).unwrap().classify(&mapped).unwrap();
        assert!(classes.into_iter().map(|class| class as f32).eq(Vec::<f32>::try_from(&tensors["classes"]).unwrap()));
    }
}
