//! The actors of one report and the critics that judge them, loaded on one thread.

use anyhow::{Context, Result};
use auricle_corpus::Utterance;
use auricle_nets::mimic::{Actor, Critic};
use auricle_signal::mel::{LogMel, MelConfig};
use tch::Device;

use crate::model::Model;

pub struct Mappers<'a> {
    actors: Vec<(&'a Model, Actor)>,
    pub critics: Vec<Critic>,
    /// The front end that they all share.
    pub log_mel: LogMel,
}

impl<'a> Mappers<'a> {
    pub fn load(actors: &'a [Model], critics: &[Model], mel: MelConfig) -> Result<Self> {
        let actors = actors.iter().map(|model| Ok((model, Actor::load(&model.dir, Device::Cpu)?)));
        let critics = critics.iter().map(|model| Critic::load(&model.dir, Device::Cpu));
        Ok(Self {
            actors: actors.collect::<Result<_>>()?,
            critics: critics.collect::<Result<_>>()?,
            log_mel: LogMel::new(mel),
        })
    }

    /// The noisy features, each actor's, and the clean ones.
    pub fn features(&self, utterance: &Utterance) -> Result<Vec<Vec<f32>>> {
        let mut all = vec![self.log_mel.compute(utterance.noisy.as_ref().context("it has no noisy side")?)];
        for (model, actor) in &self.actors {
            all.push(actor.map(&all[0]).with_context(|| format!("{} failed on it", model.dir.display()))?);
        }
        all.push(self.log_mel.compute(&utterance.samples));
        Ok(all)
    }
}
