//! Audio from trained denoisers, run on a dataset's test mixtures.

use std::sync::Arc;

use anyhow::{Context, Result};
use auricle_audio::resample;
use auricle_corpus::Dataset;
use auricle_nets::Denoiser;
use auricle_stage::{Identity, usage};

use super::{Case, Enhancement, Loader, Source, TestSet};
use crate::audio_files::Recording;
use crate::cli::ModelsArgs;
use crate::held_out::HeldOut;
use crate::models::{Found, Model};
use crate::scores::NOISY;
use crate::settings::Settings;

struct Denoisers {
    rows: HeldOut,
    models: Vec<Model>,
}

pub fn family(dataset: &Arc<Dataset>, models: Vec<Model>, args: &ModelsArgs, settings: &Settings) -> Result<Found> {
    let (rows, mut transcripts) = (HeldOut::whole(dataset, args.part()), Vec::new());
    for utterance in rows.utterances() {
        let utterance = utterance?;
        if utterance.noisy.is_none() {
            let data = dataset.dir().display();
            return Err(usage(format!(
                "{data} has no noisy test audio. Give featurize --noise, or --clean and --noisy."
            )));
        }
        transcripts.push(utterance.text.clone());
    }
    let set = TestSet {
        systems: Model::after(NOISY, &models),
        ids: rows.ids(),
        transcripts,
        conditions: rows.mixture_conditions()?,
        unpaired: Vec::new(),
        keep_audio: args.keep_audio,
        source: Box::new(Denoisers { rows, models }),
    };
    Ok(Found::one(Enhancement::new(set, settings, &args.audio, &args.shared)?))
}

impl Source for Denoisers {
    fn identify(&self, identity: Identity) -> Result<Identity> {
        Ok(identity.input("data", self.rows.dataset.fingerprint()))
    }

    fn loader(&self) -> Result<Loader<'_>> {
        let denoisers = self.models.iter().map(|model| Denoiser::load(&model.dir, tch::Device::Cpu));
        let denoisers = denoisers.collect::<Result<Vec<_>>>()?;
        let rate = self.rows.dataset.sample_rate();
        let recording = |samples| Ok(Recording { samples, remarks: Vec::new() });
        Ok(Box::new(move |row| {
            let utterance = self.rows.read(row)?;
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
