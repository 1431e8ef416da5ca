//! What can go wrong.

use std::fmt::Display;
use std::io;

/// Why a model cannot be loaded or run.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The model's file cannot be read.
    #[error("{model}: {cause}")]
    Unreadable { model: String, cause: String, kind: io::ErrorKind },
    /// The model is damaged, too new, or of another family.
    #[error("{model}: {cause}")]
    Model { model: String, cause: String },
    /// A rate, a channel, a block or a setting is out of range.
    #[error("{0}")]
    Misuse(String),
}

impl Error {
    /// Whether the fault lies with the caller's arguments, and not with the model.
    pub fn is_misuse(&self) -> bool {
        matches!(self, Self::Misuse(_))
    }

    pub(crate) fn model(name: &str, cause: impl Display) -> Self {
        Self::Model { model: name.into(), cause: format!("{cause:#}") }
    }
}
