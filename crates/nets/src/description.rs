//! `model.json`: all that is needed, beside `model.safetensors`, to use a model.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use auricle_stage::{atomic, versioned};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The description's file in a model's directory.
pub const DESCRIPTION_FILE: &str = "model.json";
/// The weights' file in a model's directory. The description's format version covers its tensors' names.
pub const WEIGHTS_FILE: &str = "model.safetensors";
const FORMAT_VERSION: u32 = 1;

/// A network and its features.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Description {
    format_version: u32,
    family: String,
    network: Value,
}

impl Description {
    /// Describes a network of `family`, such as `denoiser`.
    pub fn new(family: &str, network: &impl Serialize) -> Result<Self> {
        let network = auricle_stage::settings::to_value(network)?;
        Ok(Self { format_version: FORMAT_VERSION, family: family.into(), network })
    }

    /// Writes it into a model's directory.
    pub fn write(&self, dir: &Path) -> Result<()> {
        atomic::write_json(&dir.join(DESCRIPTION_FILE), self)
    }

    /// The network of the model in `dir`, which must be of `family`.
    pub fn network<T: DeserializeOwned>(dir: &Path, family: &str) -> Result<T> {
        let found = Self::read(dir)?;
        ensure!(found.family == family, "{} holds a {}, not a {family}", dir.display(), found.family);
        let path = dir.join(DESCRIPTION_FILE);
        serde_json::from_value(found.network)
            .with_context(|| format!("{} does not describe a {family}", path.display()))
    }

    fn read(dir: &Path) -> Result<Self> {
        let path = dir.join(DESCRIPTION_FILE);
        ensure!(
            path.exists(),
            "{} has no {DESCRIPTION_FILE}. Give the directory that a training stage wrote.",
            dir.display()
        );
        versioned::read_json(&path, FORMAT_VERSION)
    }
}

/// The family of the model in `dir`.
pub fn family(dir: &Path) -> Result<String> {
    Ok(Description::read(dir)?.family)
}
