//! Audio from trained denoisers, run on a dataset's test mixtures.

use anyhow::{Context, Result};
use auricle_engine::{Denoiser, ModelFile};
use auricle_signal::quality::Quality;
use auricle_stage::{Identity, fingerprint, usage};

use super::Enhancement;
use super::catalogue::WIDE_BAND_RATE;
use super::test_set::{Case, Loader, Source, TestSet};
use crate::audio_files::Recording;
use crate::held_out::HeldOut;
use crate::model::Model;
use crate::scores::{NOISY, SHIPPED};
use crate::trial::{Found, Trial};

/// Each runs as it ships: its ONNX file in the engine, at the dataset's rate.
struct Denoisers {
    rows: HeldOut,
    denoisers: Vec<Denoiser>,
    shipped_fingerprint: Option<String>,
}

pub fn family(trial: &Trial, models: Vec<Model>) -> Result<Found> {
    let mut systems = Model::after(NOISY, &models);
    let mut files = models.iter().map(|model| ModelFile::read(&model.dir)).collect::<Result<Vec<_>, _>>()?;
    let shipped = trial.shipped(ModelFile::pretrained_denoiser(), &models);
    let shipped_fingerprint = shipped.as_ref().map(|file| fingerprint::of_bytes(&file.bytes));
    if let Some(file) = shipped {
        systems.insert(1, SHIPPED.into());
        files.insert(0, file);
    }
    let denoisers = files.iter().map(Denoiser::new).collect::<Result<_, _>>()?;
    let rows = &trial.split;
    if rows.is_empty() {
        return Ok(Found::none(&models, Found::NO_ROWS));
    }
    let mut transcripts = Vec::new();
    for utterance in rows.utterances() {
        let utterance = utterance?;
        if utterance.noisy.is_none() {
            let data = trial.dataset.dir().display();
            return Err(usage(format!(
                "{data} has no noisy test audio. Give featurize --noise, or --clean and --noisy."
            )));
        }
        transcripts.push(utterance.text.clone());
    }
    let set = TestSet {
        systems,
        ids: rows.ids(),
        transcripts,
        conditions: rows.mixture_conditions()?,
        unpaired: Vec::new(),
        has_references: true,
        gain: None,
        keep_audio: trial.args.keep_audio,
        source: Box::new(Denoisers { rows: rows.clone(), denoisers, shipped_fingerprint }),
    };
    let family = Enhancement::new(set, trial.settings, &trial.args.audio, &trial.args.shared)?;
    Ok(Found::one(family, rows.passed_over.clone()))
}

impl Source for Denoisers {
    fn identify(&self, identity: Identity) -> Result<Identity> {
        let identity = self.shipped_fingerprint.iter().fold(identity, |all, it| all.input("shipped denoiser", it));
        Ok(identity.input("data", self.rows.dataset.fingerprint()))
    }

    fn loader(&self) -> Result<Loader<'_>> {
        let rate = self.rows.dataset.sample_rate();
        let recording = |samples| Ok(Recording { samples, remarks: Vec::new() });
        Ok(Box::new(move |row| {
            let utterance = self.rows.read(row)?;
            let noisy = utterance.noisy.as_ref().context("it has no noisy side")?;
            let mut outputs = vec![recording(noisy.clone())];
            for denoiser in &self.denoisers {
                outputs.push(recording(denoiser.enhance(noisy, rate, 1)?));
            }
            let has_high_band = 2.0 * Quality::of(&utterance.samples, rate).high_hz > 1.1 * WIDE_BAND_RATE as f32;
            Ok(Case { reference: recording(utterance.samples.clone()), has_high_band, outputs })
        }))
    }
}
