//! Content fingerprints: BLAKE3, in hexadecimal.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result};

/// The fingerprint of some bytes.
pub fn of_bytes(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex().to_string()
}

/// The fingerprint of a file's content, read in bounded memory.
pub fn of_file(path: &Path) -> Result<String> {
    let mut hasher = blake3::Hasher::new();
    File::open(path)
        .and_then(|file| hasher.update_reader(file).map(drop))
        .with_context(|| format!("cannot read {}", path.display()))?;
    Ok(hasher.finalize().to_hex().to_string())
}

/// A fingerprint of a sequence of parts, in which the boundaries count.
#[derive(Default)]
pub struct Fingerprint(blake3::Hasher);

impl Fingerprint {
    /// Adds one part.
    pub fn add(&mut self, part: impl AsRef<[u8]>) -> &mut Self {
        let part = part.as_ref();
        self.0.update(&(part.len() as u64).to_le_bytes()).update(part);
        self
    }

    /// The fingerprint of the parts so far.
    pub fn finish(&self) -> String {
        self.0.finalize().to_hex().to_string()
    }
}
