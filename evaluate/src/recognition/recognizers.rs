//! The recognisers of one report, loaded on one thread.

use anyhow::{Context, Result};
use auricle_audio::resample;
use auricle_nets::ppg::Recognizer;
use auricle_phones::Emissions;

use crate::model::Model;

pub struct Recognizers<'a> {
    models: &'a [Model],
    pub networks: Vec<Recognizer>,
}

impl<'a> Recognizers<'a> {
    pub fn load(models: &'a [Model]) -> Result<Self> {
        let networks = models.iter().map(|model| Recognizer::load(&model.dir, tch::Device::Cpu));
        Ok(Self { models, networks: networks.collect::<Result<_>>()? })
    }

    /// What each makes of one utterance's samples.
    pub fn emissions(&self, samples: &[f32], rate_hz: u32) -> Result<Vec<Emissions>> {
        let hear = |(recognizer, model): (&Recognizer, &Model)| {
            let emissions = recognizer.emissions(&resample(samples, rate_hz, recognizer.sample_rate()));
            emissions.with_context(|| format!("{} failed on it", model.dir.display()))
        };
        self.networks.iter().zip(self.models).map(hear).collect()
    }
}
