//! `manifest.json`: written last, it means that a stage's directory is complete.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Identity, atomic, fingerprint, versioned};

/// What a complete stage read and wrote.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    /// The version of this file's format.
    pub format_version: u32,
    /// The release that wrote it.
    pub auricle_version: String,
    /// The stage, its resolved settings and its inputs.
    #[serde(flatten)]
    pub identity: Identity,
    /// The files written, by their path within the directory.
    pub outputs: BTreeMap<String, Output>,
    /// The stage's own account of its result.
    pub summary: Value,
}

/// One written file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Output {
    /// Its size.
    pub bytes: u64,
    /// The fingerprint of its content.
    pub blake3: String,
}

impl Output {
    /// Measures a file.
    pub fn of(path: &Path) -> Result<Self> {
        Ok(Self { blake3: fingerprint::of_file(path)?, bytes: std::fs::metadata(path)?.len() })
    }
}

impl Manifest {
    /// The file's name.
    pub const FILE: &str = "manifest.json";
    const FORMAT_VERSION: u32 = 1;

    /// A manifest of this release.
    pub fn new(identity: Identity, outputs: BTreeMap<String, Output>, summary: &impl Serialize) -> Result<Self> {
        let (auricle_version, summary) = (env!("CARGO_PKG_VERSION").into(), crate::settings::to_value(summary)?);
        Ok(Self { format_version: Self::FORMAT_VERSION, auricle_version, identity, outputs, summary })
    }

    /// Reads the manifest of a complete directory.
    pub fn read(dir: &Path) -> Result<Self> {
        ensure!(dir.is_dir(), "there is no directory {}", dir.display());
        let path = dir.join(Self::FILE);
        ensure!(
            path.exists(),
            "{} has no {}, so no stage has finished writing it. Run that stage to its end first.",
            dir.display(),
            Self::FILE
        );
        versioned::read_json(&path, Self::FORMAT_VERSION)
    }

    /// Writes the manifest into `dir`.
    pub fn write(&self, dir: &Path) -> Result<()> {
        atomic::write_json(&dir.join(Self::FILE), self)
    }

    /// The first output that is gone or has another size. Content is not read, so this is quick at any size.
    pub fn broken_output(&self, dir: &Path) -> Option<&str> {
        let whole =
            |name: &str, output: &Output| dir.join(name).metadata().is_ok_and(|file| file.len() == output.bytes);
        self.outputs.iter().find(|(name, output)| !whole(name, output)).map(|(name, _)| name.as_str())
    }

    /// The first output that is gone or has other content.
    pub fn damaged_output(&self, dir: &Path) -> Option<&str> {
        let mut names = self.outputs.keys().map(String::as_str);
        self.broken_output(dir).or_else(|| names.find(|name| self.verify(dir, name).is_err()))
    }

    /// Reads the file `name` in `dir`, if it is an output, and fails unless it has the content that was written.
    pub fn verify(&self, dir: &Path, name: &str) -> Result<()> {
        let Some(written) = self.outputs.get(name) else { return Ok(()) };
        let path = dir.join(name);
        ensure!(
            Output::of(&path)? == *written,
            "{} is damaged: it fails the checksum in {}. Run {} again to remake it.",
            path.display(),
            Self::FILE,
            self.identity.stage
        );
        Ok(())
    }
}
