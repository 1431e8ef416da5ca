//! Where a model's bytes come from.

use std::borrow::Cow;
use std::path::Path;

use auricle_model::{Checksum, ONNX_FILE, check_against_manifest};

use crate::Error;

/// An exported model's bytes, and what messages call it.
pub struct ModelFile {
    /// Such as its path.
    pub name: String,
    /// The ONNX file.
    pub bytes: Cow<'static, [u8]>,
}

impl ModelFile {
    /// Reads an ONNX file, or the one in a directory that a training wrote. One that carries no checksum of its own is
    /// checked against the manifest beside it.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        let given = path.as_ref();
        let path = if given.is_dir() { given.join(ONNX_FILE) } else { given.to_owned() };
        let name = path.display().to_string();
        let advice =
            ". Only a denoiser, a causal detector and a mapper have one, each in its own folder, such as OUT/gan";
        let advice = if given.is_dir() { advice } else { "" };
        let bytes = std::fs::read(&path).map_err(|error| Error::Unreadable {
            model: name.clone(),
            cause: format!("{error}{advice}"),
            kind: error.kind(),
        })?;
        if Checksum::ONNX.verify(&bytes).is_err() {
            check_against_manifest(&path).map_err(|error| Error::model(&name, error))?;
        }
        Ok(Self { name, bytes: bytes.into() })
    }

    /// The denoiser that ships with Auricle.
    pub fn pretrained_denoiser() -> Self {
        Self {
            name: "the built-in denoiser".into(),
            bytes: include_bytes!("../../../pretrained/denoiser/model.onnx").into(),
        }
    }

    /// The detector that ships with Auricle.
    pub fn pretrained_detector() -> Self {
        Self {
            name: "the built-in detector".into(),
            bytes: include_bytes!("../../../pretrained/detector/model.onnx").into(),
        }
    }
}
