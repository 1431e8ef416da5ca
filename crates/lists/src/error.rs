//! Why a source or a file of labels cannot be used at all.

use std::io;
use std::path::{Path, PathBuf};

/// A source or a file of labels that cannot be used at all.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The system could not read it, or it is not text.
    #[error("cannot read {}: {cause}", path.display())]
    Unreadable {
        /// The file or folder.
        path: PathBuf,
        /// Why not.
        cause: io::Error,
    },
    /// Its content makes no sense, or is ambiguous.
    #[error("{place}: {detail}")]
    Malformed {
        /// The file, and the line where one is to blame.
        place: String,
        /// What is wrong, and what to do.
        detail: String,
    },
    /// It gives audio by a shell command, and [`crate::Options::allow_commands`] is off.
    #[error("{place} gives its audio by the command `{command}`. If you trust the list, pass --allow-commands.")]
    CommandNotPermitted {
        /// The list and line.
        place: String,
        /// The command, which was not run.
        command: String,
    },
    /// The speaker pattern is no regular expression, or matches no id.
    #[error("the speaker pattern `{pattern}` {detail}")]
    Pattern {
        /// As the user gave it.
        pattern: String,
        /// What is wrong with it.
        detail: String,
    },
}

impl Error {
    pub(crate) fn unreadable(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Unreadable { path: path.to_owned(), cause }
    }

    pub(crate) fn in_file(path: &Path, detail: impl Into<String>) -> Self {
        Self::Malformed { place: path.display().to_string(), detail: detail.into() }
    }
}

/// A line of a file, counted from 1.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Place<'a>(pub(crate) &'a Path, pub(crate) usize);

impl Place<'_> {
    pub(crate) fn error(self, detail: impl Into<String>) -> Error {
        Error::Malformed { place: self.to_string(), detail: detail.into() }
    }
}

impl std::fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.0.display(), self.1)
    }
}
