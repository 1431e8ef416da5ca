//! Patches read from files, which `featurize` or any other program wrote.

use std::ops::Range;
use std::path::Path;

use anyhow::{Result, ensure};
use auricle_corpus::activity::{PatchOrder, PatchSet};
use auricle_corpus::{Dataset, index};
use auricle_signal::patch::{Patch, PatchConfig};
use auricle_stage::{Identity, note, stored_identity, usage};
use auricle_trainer::{Examples, Inputs, Session};

use super::{Patches, batch_of};
use crate::classifier::Labelled;
use crate::settings::VadSettings;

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

pub fn train(session: &Session, settings: &VadSettings, valid: Option<&Path>) -> Result<()> {
    let data = session.data();
    our_identity(data).map(|_| Dataset::whole_manifest(data)).transpose()?;
    let split = |dir: &Path, name: &str| Some(dir.join(name)).filter(|split| split.is_dir());
    let valid = valid.map(|valid| split(valid, "valid").unwrap_or(valid.into())).or_else(|| split(data, "valid"));
    let valid = valid.ok_or_else(|| {
        usage(format!("there are no patches to validate on: give --valid, or a folder valid/ under {}", data.display()))
    })?;
    let train = PatchSet::open(&split(data, "train").unwrap_or(data.into()))?;
    let valid = PatchSet::open(&valid)?;
    let differ = train.front_end().zip(valid.front_end()).is_some_and(|(train, valid)| train != valid);
    ensure!(!differ, "the training and the validation patches were made with different front ends");
    let labels = if train.model_labelled() { ", model-labelled" } else { "" };
    note!("patches: {} to train on{labels}, {} to validate on", train.count(), valid.count());

    let mut inputs = Inputs::default();
    inputs.add("patches", train.fingerprint());
    inputs.add("valid", valid.fingerprint());
    let stored = Stored { order: train.shuffled(settings.train.seed), front_end: train.front_end(), valid };
    super::train(session, settings, &inputs, &stored)
}

struct Stored<'a> {
    order: PatchOrder<'a>,
    front_end: Option<PatchConfig>,
    valid: PatchSet,
}

impl Examples for Stored<'_> {
    type Batch = Labelled;

    fn batch(&self, positions: Range<u64>) -> Result<Labelled> {
        let (ids, patches): (_, Vec<_>) = positions.map(|position| self.order.at(position)).collect::<Result<_>>()?;
        Ok(batch_of(ids, &patches))
    }

    fn epoch_len(&self) -> u64 {
        self.order.epoch_len()
    }
}

impl Patches for Stored<'_> {
    fn front_end(&self) -> Option<PatchConfig> {
        self.front_end
    }

    fn held_out(&self) -> impl Iterator<Item = Result<Patch>> {
        self.valid.patches()
    }
}
