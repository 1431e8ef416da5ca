//! Where a model's bytes come from.

use std::borrow::Cow;
use std::path::Path;

use crate::Error;

const FILE: &str = "model.onnx";

/// An exported model's bytes, and what messages call it.
pub struct ModelFile {
    /// Such as its path.
    pub name: String,
    /// The ONNX file.
    pub bytes: Cow<'static, [u8]>,
}

impl ModelFile {
    /// Reads an ONNX file, or the one in a directory that a training wrote.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        let given = path.as_ref();
        let path = if given.is_dir() { given.join(FILE) } else { given.to_owned() };
        let name = path.display().to_string();
        let advice = if given.is_dir() { ". Only train-gan and train-vad's causal network write one" } else { "" };
        match std::fs::read(&path) {
            Ok(bytes) => Ok(Self { name, bytes: bytes.into() }),
            Err(error) => Err(Error::Unreadable { model: name, cause: format!("{error}{advice}"), kind: error.kind() }),
        }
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
