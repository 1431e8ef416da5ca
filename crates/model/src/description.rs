//! `model.json`: all that is needed, beside the weights, to use a model. An export has the same text in its metadata.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use auricle_stage::atomic;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::DESCRIPTION_FILE;

/// Version 2 added keys that change what a denoiser computes. They have defaults, so version 1 reads as it is.
const FORMAT_VERSION: u32 = 2;

/// A network and its features.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Description {
    format_version: u32,
    family: String,
    network: Value,
}

impl Description {
    /// Its key in an ONNX file's metadata.
    pub const ONNX_KEY: &str = "auricle";

    /// Describes a network of `family`, such as `denoiser`.
    pub fn new(family: &str, network: &impl Serialize) -> Result<Self> {
        let network = auricle_stage::settings::to_value(network)?;
        Ok(Self { format_version: FORMAT_VERSION, family: family.into(), network })
    }

    /// Refuses a newer format by its version, whatever else that has changed. The caller's context names the file.
    pub fn from_json(text: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            format_version: u32,
        }
        let damaged = "its description is damaged, or was not written by Auricle";
        let Version { format_version } = serde_json::from_str(text).context(damaged)?;
        ensure!(
            format_version <= FORMAT_VERSION,
            "it has format version {format_version}, but this Auricle reads up to version {FORMAT_VERSION}. Upgrade Auricle."
        );
        serde_json::from_str(text).context(damaged)
    }

    /// Its network, which must be of `family`. The caller's context names the file.
    pub fn into_network<T: DeserializeOwned>(self, family: &str) -> Result<T> {
        ensure!(self.family == family, "it holds a {}, not a {family}", self.family);
        serde_json::from_value(self.network).with_context(|| format!("it does not describe a {family}"))
    }

    /// Writes it into a model's directory.
    pub fn write(&self, dir: &Path) -> Result<()> {
        atomic::write_json(&dir.join(DESCRIPTION_FILE), self)
    }

    /// The network of the model in `dir`, which must be of `family`.
    pub fn network<T: DeserializeOwned>(dir: &Path, family: &str) -> Result<T> {
        Self::read(dir)?.into_network(family).with_context(|| dir.join(DESCRIPTION_FILE).display().to_string())
    }

    /// That of the model in `dir`.
    pub fn read(dir: &Path) -> Result<Self> {
        let path = dir.join(DESCRIPTION_FILE);
        ensure!(
            path.exists(),
            "{} has no {DESCRIPTION_FILE}. Give the directory that a training stage wrote.",
            dir.display()
        );
        let text = std::fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
        Self::from_json(&text).with_context(|| path.display().to_string())
    }
}

/// The family of the model in `dir`.
pub fn family(dir: &Path) -> Result<String> {
    Ok(Description::read(dir)?.family)
}
