//! Why a recording could not be read.

use std::io;

/// A recording that could not be read, and why.
#[derive(Debug, thiserror::Error)]
#[error("{name}: {cause}")]
pub struct Error {
    /// The path, command or stream, as it is shown to the user.
    pub name: String,
    /// What went wrong.
    pub cause: Cause,
}

impl Error {
    /// A short, stable code for the cause, such as `not-audio`.
    pub fn reason(&self) -> &'static str {
        self.cause.reason()
    }
}

/// What went wrong with a recording.
#[derive(Debug, thiserror::Error)]
pub enum Cause {
    /// The system could not open or read it.
    #[error("cannot be read ({0})")]
    Unreadable(io::Error),
    /// It holds no bytes, or a header and no samples.
    #[error("holds no samples")]
    Empty,
    /// Its content is no audio format that we know.
    #[error("is not audio or video in a known format. For bare samples, give --raw-coding and --raw-rate")]
    NotAudio,
    /// It holds bare samples, and nobody said what they are.
    #[error("has no header, so give its coding and rate, as in --raw-coding {likely} --raw-rate 8000")]
    Headerless {
        /// The coding that its name suggests.
        likely: &'static str,
    },
    /// It is a video with no audio track.
    #[error("has no sound track")]
    NoSound,
    /// Only ffmpeg decodes it, and that is not installed.
    #[error("uses {0}, which needs ffmpeg. Install it, for example with `apt install ffmpeg`")]
    NeedsFfmpeg(String),
    /// It is audio, in a coding that we do not decode.
    #[error("uses {0}, which is not supported; convert it to WAV or FLAC")]
    Unsupported(String),
    /// Its header or its packets make no sense.
    #[error("is damaged: {0}")]
    Damaged(String),
    /// Its header claims what no recording has.
    #[error("has a header that claims {0}")]
    AbsurdHeader(String),
    /// A channel was asked for that it lacks.
    #[error("has {channels} channel(s), so there is no channel {wanted} (they count from 0)")]
    NoSuchChannel {
        /// The channel that was asked for.
        wanted: usize,
        /// How many it has.
        channels: usize,
    },
    /// A segment was asked for that lies outside it.
    #[error("has no audio at {start_s} s, where the segment starts")]
    OutOfRange {
        /// Where the segment starts.
        start_s: f64,
    },
    /// The command, or the ffmpeg, that was to give the audio failed.
    #[error("failed: {0}")]
    Command(String),
}

impl Cause {
    /// A short, stable code for the cause.
    pub fn reason(&self) -> &'static str {
        match self {
            Self::Unreadable(error) if error.kind() == io::ErrorKind::NotFound => "missing",
            Self::Unreadable(_) => "unreadable",
            Self::Empty => "empty",
            Self::NotAudio => "not-audio",
            Self::Headerless { .. } => "headerless",
            Self::NoSound => "no-sound",
            Self::NeedsFfmpeg(_) => "needs-ffmpeg",
            Self::Unsupported(_) => "unsupported",
            Self::Damaged(_) => "damaged",
            Self::AbsurdHeader(_) => "absurd-header",
            Self::NoSuchChannel { .. } => "no-such-channel",
            Self::OutOfRange { .. } => "out-of-range",
            Self::Command(_) => "command-failed",
        }
    }

    pub(crate) fn damaged(what: impl Into<String>) -> Self {
        Self::Damaged(what.into())
    }

    pub(crate) fn of(self, name: &str) -> Error {
        Error { name: name.to_owned(), cause: self }
    }
}

impl From<io::Error> for Cause {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            // Readers of samples treat an early end themselves, so this one came from a header.
            io::ErrorKind::UnexpectedEof => Self::damaged("it ends inside its header"),
            _ => error.downcast::<Self>().unwrap_or_else(Self::Unreadable),
        }
    }
}
