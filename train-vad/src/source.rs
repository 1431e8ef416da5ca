//! What `--data` holds: a dataset of utterances, or patch files.

use std::path::Path;

use anyhow::{Result, ensure};
use auricle_corpus::activity::PatchSet;
use auricle_corpus::{Dataset, Part, index};
use auricle_nets::vad::{CnnConfig, DetectorConfig};
use auricle_signal::patch::PatchConfig;
use auricle_stage::{Identity, stored_identity, usage};

use crate::settings::{NetworkKind, VadSettings};

pub enum Source {
    Dataset(Box<Dataset>),
    Patches { train: Box<PatchSet>, valid: Box<PatchSet> },
}

/// Whether `data` is patch files. Anything else is taken for a dataset, which says for itself what is wrong with it.
pub fn holds_patches(data: &Path) -> bool {
    let has_files = |dir: &Path| PatchSet::files(dir).is_ok_and(|files| !files.is_empty());
    match our_identity(data) {
        Some(identity) => Dataset::has_patch_layout(&identity),
        None => !data.join(index::FILE).exists() && (has_files(data) || has_files(&data.join("train"))),
    }
}

/// Another program's folder may have a manifest of its own kind.
fn our_identity(data: &Path) -> Option<Identity> {
    stored_identity(data).ok().flatten()
}

impl Source {
    pub fn dataset(data: &Path, valid: Option<&Path>) -> Result<Self> {
        let shown = data.display();
        if valid.is_some() {
            return Err(usage(format!(
                "--valid is for patch files (*.tfrecords, *.hdf5 or *.parquet), and there are none in {shown}. \
                 A dataset has its own validation split."
            )));
        }
        let dataset = Dataset::open(data)?;
        if let Some(train) = dataset.summary().parts.get(&Part::Train) {
            let (given, made) = (train.with_spans, train.rows - train.with_spans);
            eprintln!("labels: {given} utterances from RTTM or CTM, {made} model-labelled from the clean speech");
        }
        Ok(Self::Dataset(Box::new(dataset)))
    }

    pub fn patches(data: &Path, valid: Option<&Path>, settings: &VadSettings) -> Result<Self> {
        let shown = data.display();
        if settings.network != NetworkKind::Cnn {
            return Err(usage(format!(
                "{shown} holds patches, which only the CNN can learn from. Pass --set network=cnn, or give a dataset \
                 that featurize wrote with --layout utterances."
            )));
        }
        our_identity(data).map(|_| Dataset::whole_manifest(data)).transpose()?;
        let split = |dir: &Path, name: &str| Some(dir.join(name)).filter(|split| split.is_dir());
        let valid = valid.map(|valid| split(valid, "valid").unwrap_or(valid.into())).or_else(|| split(data, "valid"));
        let valid = valid.ok_or_else(|| {
            usage(format!("there are no patches to validate on: give --valid, or a folder valid/ under {shown}"))
        })?;
        let (train, valid) = (PatchSet::open(&split(data, "train").unwrap_or(data.into()))?, PatchSet::open(&valid)?);
        let differ = train.front_end().zip(valid.front_end()).is_some_and(|(train, valid)| train != valid);
        ensure!(!differ, "the training and the validation patches were made with different front ends");
        let labels = if train.model_labelled() { ", model-labelled" } else { "" };
        eprintln!("patches: {} to train on{labels}, {} to validate on", train.count(), valid.count());
        Ok(Self::Patches { train: Box::new(train), valid: Box::new(valid) })
    }

    /// The description of the network that `settings` ask for, with the front end of this data.
    pub fn describe(&self, settings: &VadSettings) -> Result<DetectorConfig> {
        let own = match self {
            Self::Dataset(dataset) if settings.network == NetworkKind::Causal => {
                return Ok(DetectorConfig::Causal(settings.causal.describe(dataset.sample_rate())));
            }
            Self::Dataset(dataset) => Some(settings.front_end.describe(dataset.sample_rate())),
            Self::Patches { train, .. } => train.front_end(),
        };
        let stated = settings.front_end.sample_rate.map(|rate| settings.front_end.describe(rate));
        if let Some(own) = own.filter(|own| stated.unwrap_or(settings.front_end.describe(own.sample_rate)) != *own) {
            let PatchConfig { sample_rate, window_samples, hop_samples, .. } = own;
            return Err(usage(format!(
                "vad.front_end does not describe the data, which has windows of {window_samples} samples every \
                 {hop_samples}, at {sample_rate} Hz. Leave those keys out."
            )));
        }
        let (foreign_features, front_end) = (own.is_none(), own.or(stated));
        if front_end.is_none() {
            eprintln!(
                "another program made these patches, so the model will refuse audio unless vad.front_end is stated"
            );
        }
        let (channels, initializer) = (settings.cnn.channels, settings.cnn.initializer);
        Ok(DetectorConfig::Cnn(CnnConfig { channels, initializer, foreign_features, front_end }))
    }

    /// The run's inputs, by role.
    pub fn fingerprints(&self) -> Vec<(&'static str, &str)> {
        match self {
            Self::Dataset(dataset) => vec![("data", dataset.fingerprint())],
            Self::Patches { train, valid } => vec![("patches", train.fingerprint()), ("valid", valid.fingerprint())],
        }
    }
}
