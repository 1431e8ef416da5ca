//! Every stored format carries a `format_version`; a newer one than the program knows is refused by name.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;

/// A file that could be read, and is not what it should be.
#[derive(Debug, thiserror::Error)]
#[error("{0} is damaged, or was not written by Auricle")]
pub struct Damaged(PathBuf);

/// Refuses a file whose version is above `known`.
pub fn check(path: &Path, found: u32, known: u32) -> Result<()> {
    ensure!(
        found <= known,
        "{} has format version {found}, but this Auricle ({}) reads up to version {known}. Upgrade Auricle.",
        path.display(),
        env!("CARGO_PKG_VERSION")
    );
    Ok(())
}

/// Reads a JSON file with a top-level `format_version`, checking the version before the rest.
pub fn read_json<T: DeserializeOwned>(path: &Path, known: u32) -> Result<T> {
    #[derive(Deserialize)]
    struct Header {
        format_version: u32,
    }
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let damaged = || Damaged(path.into());
    let header: Header = serde_json::from_slice(&bytes).with_context(damaged)?;
    check(path, header.format_version, known)?;
    serde_json::from_slice(&bytes).with_context(damaged)
}
