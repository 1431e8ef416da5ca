//! Why a recording could not be written.

use std::io::{self, ErrorKind};

use super::kinds::WRITTEN_EXTENSIONS;

/// A recording that could not be written, and why.
#[derive(Debug, thiserror::Error)]
#[error("cannot write {name}: {failure}")]
pub struct WriteError {
    name: String,
    failure: Failure,
}

impl WriteError {
    /// What the system said, as for a full disk or a closed pipe.
    pub fn io_kind(&self) -> Option<ErrorKind> {
        // ffmpeg passes on the system's words.
        const WORDS: [(&str, ErrorKind); 4] = [
            ("No space left on device", ErrorKind::StorageFull),
            ("Disk quota exceeded", ErrorKind::QuotaExceeded),
            ("File too large", ErrorKind::FileTooLarge),
            ("SIGXFSZ", ErrorKind::FileTooLarge),
        ];
        match &self.failure {
            Failure::System(error) => Some(error.kind()),
            Failure::Ffmpeg(message) => WORDS.iter().find(|(words, _)| message.contains(words)).map(|&(_, kind)| kind),
            _ => None,
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error("{0}")]
    System(#[from] io::Error),
    #[error("its extension must be one of {}", WRITTEN_EXTENSIONS.join(", "))]
    UnknownExtension,
    #[error("this format needs ffmpeg. Install it, for example with `apt install ffmpeg`, or write a .wav file")]
    NeedsFfmpeg,
    #[error("this format holds at most {most} channels, and there are {channels}. A .wav file holds any number")]
    TooManyChannels { channels: usize, most: usize },
    #[error("a picture cannot be copied from a pipe. Name the video's file, or write sound alone, as in .wav or .m4a")]
    PipedPicture,
    #[error("the tags and tracks of {path} cannot be read ({cause})")]
    Original { path: String, cause: String },
    #[error("{0}")]
    Ffmpeg(String),
}

impl Failure {
    pub(super) fn of(self, name: &str) -> WriteError {
        WriteError { name: name.to_owned(), failure: self }
    }

    /// For an error from starting ffmpeg or ffprobe.
    pub(super) fn not_started(error: io::Error) -> Self {
        if error.kind() == ErrorKind::NotFound { Self::NeedsFfmpeg } else { Self::Ffmpeg(format!("ffmpeg: {error}")) }
    }
}
