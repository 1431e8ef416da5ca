//! Audio from trained denoisers, run on a dataset's test mixtures.

use std::sync::Arc;

use anyhow::{Context, Result};
use auricle_audio::resample;
use auricle_corpus::{Dataset, Part};
use auricle_nets::Denoiser;
use auricle_stage::{Identity, usage};

use super::{Case, Enhancement, Loader, Recording, Source, TestSet};
use crate::cli::ModelsArgs;
use crate::conditions::{Condition, SPEAKER};
use crate::models::Model;
use crate::scores::NOISY;
use crate::settings::Settings;

struct Denoisers {
    dataset: Arc<Dataset>,
    models: Vec<Model>,
}

pub fn family(
    dataset: Arc<Dataset>,
    models: Vec<Model>,
    args: &ModelsArgs,
    settings: &Settings,
) -> Result<Enhancement> {
    let table = dataset.table(Part::Test);
    let (mut transcripts, mut noises, mut snrs_db) = (Vec::new(), Vec::new(), Vec::new());
    for row in 0..table.len() {
        let utterance = table.read(row)?;
        if utterance.noisy.is_none() {
            let data = dataset.dir().display();
            return Err(usage(format!(
                "{data} has no noisy test audio. Give featurize --noise, or --clean and --noisy."
            )));
        }
        transcripts.push(utterance.text.clone());
        noises.push(utterance.noise.clone());
        snrs_db.push(utterance.snr_db);
    }
    let set = TestSet {
        systems: [NOISY.to_owned()].into_iter().chain(models.iter().map(|model| model.name.clone())).collect(),
        ids: table.entries().map(|entry| entry.id.to_owned()).collect(),
        transcripts,
        conditions: vec![
            Condition::new("snr_db", snrs_db.into_iter()),
            Condition::new("noise", noises.into_iter()),
            Condition::new(SPEAKER, table.entries().map(|entry| Some(entry.speaker))),
        ],
        unpaired: Vec::new(),
        keep_audio: args.keep_audio,
        source: Box::new(Denoisers { dataset, models }),
    };
    Enhancement::new(set, settings, &args.audio, &args.shared)
}

impl Source for Denoisers {
    fn identify(&self, identity: Identity) -> Result<Identity> {
        Ok(identity.input("data", self.dataset.fingerprint()))
    }

    fn loader(&self) -> Result<Loader<'_>> {
        let denoisers = self.models.iter().map(|model| Denoiser::load(&model.dir, tch::Device::Cpu));
        let denoisers = denoisers.collect::<Result<Vec<_>>>()?;
        let rate = self.dataset.sample_rate();
        let recording = |samples| Ok(Recording { samples, remarks: Vec::new() });
        Ok(Box::new(move |row| {
            let utterance = self.dataset.table(Part::Test).read(row)?;
            let noisy = utterance.noisy.as_ref().context("it has no noisy side")?;
            let mut outputs = vec![recording(noisy.clone())];
            for (denoiser, model) in denoisers.iter().zip(&self.models) {
                let enhanced = denoiser.enhance(&resample(noisy, rate, denoiser.sample_rate()));
                let enhanced = enhanced.with_context(|| format!("{} failed on it", model.dir.display()))?;
                let mut enhanced = resample(&enhanced, denoiser.sample_rate(), rate);
                // Resampling rounds the length up.
                enhanced.truncate(noisy.len());
                outputs.push(recording(enhanced));
            }
            Ok(Case { clean: recording(utterance.samples.clone()), outputs })
        }))
    }
}
