//! Finding damage that keeps a file's size: by its directory's manifest, and by a checksum within the file, which
//! goes wherever the file is copied. The first models to be stored have only the manifest's.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use auricle_stage::{Manifest, fingerprint};

/// Refuses a file that differs from what its directory's manifest records. A file that no manifest lists passes.
/// The caller's context names the file.
pub fn check_against_manifest(path: &Path) -> Result<()> {
    let path = std::path::absolute(path)?;
    // A model's own recogniser lies one folder down.
    for dir in path.ancestors().skip(1).take(2) {
        // Other programs call their lists `manifest.json` too, and a model needs none.
        let Ok(manifest) = Manifest::read(dir) else { continue };
        let Some(recorded) = manifest.outputs.get(&*path.strip_prefix(dir)?.to_string_lossy()) else { continue };
        ensure!(
            fingerprint::of_file(&path)? == recorded.blake3,
            "it is damaged: its checksum is not the one in {}. Restore it from a copy, or train it again",
            dir.join(Manifest::FILE).display()
        );
    }
    Ok(())
}

/// Where a file keeps the BLAKE3 hash of all its bytes, taken with [`Checksum::BLANK`] in the hash's own place.
/// Later format versions must keep this scheme, so that damage is never taken for a newer format.
#[derive(Clone, Copy)]
pub struct Checksum {
    /// The bytes that come right before it.
    marker: &'static [u8],
}

impl Checksum {
    /// What a writer puts where the checksum will be.
    pub const BLANK: &str = "0000000000000000000000000000000000000000000000000000000000000000";
    /// In a safetensors file, it is the first key of the JSON text that the header has under `auricle`.
    pub const TENSORS: Self = Self { marker: br#""auricle":"{\"checksum\":\""# };
    /// In an ONNX file, it is the value of [`ONNX_KEY`](Self::ONNX_KEY), after protobuf's tag and length.
    pub const ONNX: Self = Self { marker: b"auricle_checksum\x12\x40" };
    /// Its key in an ONNX file's metadata.
    pub const ONNX_KEY: &str = "auricle_checksum";

    /// Replaces the blank in a finished file.
    pub fn fill(self, bytes: &mut [u8]) -> Result<()> {
        let (start, actual) = self.measure(bytes).context("it has no place for a checksum")?;
        bytes[start..][..actual.len()].copy_from_slice(actual.as_bytes());
        Ok(())
    }

    /// Fails if any byte differs from what was written.
    pub fn verify(self, bytes: &[u8]) -> Result<()> {
        ensure!(self.compare(bytes)?, "it has no checksum");
        Ok(())
    }

    /// The same, but a file that has no checksum passes.
    pub fn verify_if_present(self, bytes: &[u8]) -> Result<()> {
        self.compare(bytes).map(drop)
    }

    /// Whether there is one; a wrong one is an error.
    fn compare(self, bytes: &[u8]) -> Result<bool> {
        let Some((start, actual)) = self.measure(bytes) else { return Ok(false) };
        ensure!(bytes[start..].starts_with(actual.as_bytes()), "it is damaged: its checksum does not match");
        Ok(true)
    }

    /// Where the checksum starts, and what it should be.
    fn measure(self, bytes: &[u8]) -> Option<(usize, String)> {
        let start = memchr::memmem::find(bytes, self.marker)? + self.marker.len();
        let rest = bytes.get(start + Self::BLANK.len()..)?;
        let hash = blake3::Hasher::new().update(&bytes[..start]).update(Self::BLANK.as_bytes()).update(rest).finalize();
        Some((start, hash.to_hex().to_string()))
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use auricle_stage::{Identity, Output};

    use super::*;

    #[test]
    fn any_cut_or_changed_byte_is_found() {
        for checksum in [Checksum::TENSORS, Checksum::ONNX] {
            let mut bytes = [b"before", checksum.marker, Checksum::BLANK.as_bytes(), b"after"].concat();
            checksum.fill(&mut bytes).unwrap();
            checksum.verify(&bytes).unwrap();
            for at in 0..bytes.len() {
                assert!(checksum.verify(&bytes[..at]).is_err(), "cut at {at}");
                let mut changed = bytes.clone();
                changed[at] ^= 1 << (at % 8);
                assert!(checksum.verify(&changed).is_err(), "changed at {at}");
            }
            checksum.verify_if_present(b"an older file").unwrap();
        }
    }

    #[test]
    fn a_manifest_covers_the_files_that_it_lists_and_another_programs_covers_none() {
        let dir = tempfile::tempdir().unwrap();
        let names = ["model.onnx", "recognizer/model.safetensors"];
        let paths = names.map(|name| dir.path().join(name));
        paths.iter().for_each(|path| auricle_stage::atomic::write(path, "weights").unwrap());
        let outputs = names.iter().zip(&paths).map(|(name, path)| (name.to_string(), Output::of(path).unwrap()));
        let manifest = Manifest::new(Identity::new("train", &()).unwrap(), outputs.collect(), &()).unwrap();
        manifest.write(dir.path()).unwrap();
        for path in &paths {
            check_against_manifest(path).unwrap();
            fs::write(path, "wei\0\0ts").unwrap();
            assert!(check_against_manifest(path).unwrap_err().to_string().contains("is damaged"));
        }
        fs::write(dir.path().join(Manifest::FILE), r#"{"audio_filepath": "a.wav"}"#).unwrap();
        check_against_manifest(&paths[0]).unwrap();
    }
}
