//! The synthesisers of one report, loaded on one thread.

use anyhow::{Context, Result};
use auricle_audio::resample;
use auricle_nets::ppg::Synthesizer;
use auricle_stage::usage;

use crate::model::Model;

pub struct Synthesizers<'a> {
    models: &'a [Model],
    networks: Vec<Synthesizer>,
    /// The speaker whom they all imitate.
    pub voice: String,
}

impl<'a> Synthesizers<'a> {
    pub fn load(models: &'a [Model]) -> Result<Self> {
        let networks = models.iter().map(|model| Synthesizer::load(&model.dir, tch::Device::Cpu));
        let networks = networks.collect::<Result<Vec<_>>>()?;
        let voice = networks[0].config().speaker.clone();
        if let Some(other) = networks.iter().map(|it| &it.config().speaker).find(|&speaker| *speaker != voice) {
            return Err(usage(format!(
                "synthesisers of different voices ({voice}, {other}) cannot be compared. Evaluate them separately."
            )));
        }
        Ok(Self { models, networks, voice })
    }

    /// Each one's version of `source`, at its rate and length.
    pub fn convert(&self, source: &[f32], rate_hz: u32) -> Result<Vec<Vec<f32>>> {
        let convert = |(synthesizer, model): (&Synthesizer, &Model)| {
            let own_hz = synthesizer.sample_rate();
            let voiced = synthesizer.convert(&resample(source, rate_hz, own_hz), Synthesizer::ITERATIONS);
            let voiced = voiced.with_context(|| format!("{} failed on it", model.dir.display()))?;
            let mut voiced = resample(&voiced, own_hz, rate_hz);
            voiced.resize(source.len(), 0.0);
            Ok(voiced)
        };
        self.networks.iter().zip(self.models).map(convert).collect()
    }
}
