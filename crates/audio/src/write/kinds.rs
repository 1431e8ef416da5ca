//! The formats that are written, by extension.

use std::path::Path;

use crate::formats::{extension, has_video_extension};

/// The extensions that a [`crate::Writer`] takes, in any letter case.
pub const WRITTEN_EXTENSIONS: &[&str] = &[
    "wav", "flac", "mp3", "m4a", "opus", "ogg", "aiff", "aif", "caf", "aac", "m4b", "mka", "oga", "bwf", "mp4", "m4v",
    "mov", "mkv", "webm", "avi", "ts", "mts", "m2ts",
];

pub(super) enum Kind {
    Wav,
    Encoded(Target),
}

/// A format that ffmpeg writes.
pub(super) struct Target {
    pub(super) muxer: &'static str,
    pub(super) coding: Coding,
    pub(super) holds: Holds,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Coding {
    /// With ffmpeg's name for the byte order.
    Pcm(&'static str),
    Flac,
    Alac,
    Mp3,
    Aac,
    Opus,
    Vorbis,
}

/// What a format has room for beside the sound and its tags.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Holds {
    Nothing,
    Cover,
    AllTracks,
}

impl Kind {
    pub(super) fn of(path: &Path) -> Option<Self> {
        let (muxer, coding, holds) = match &*extension(path) {
            "wav" | "bwf" => return Some(Self::Wav),
            "flac" => ("flac", Coding::Flac, Holds::Cover),
            "mp3" => ("mp3", Coding::Mp3, Holds::Cover),
            "m4a" | "m4b" => ("ipod", Coding::Aac, Holds::Cover),
            "opus" => ("opus", Coding::Opus, Holds::Nothing),
            "ogg" | "oga" => ("ogg", Coding::Vorbis, Holds::Nothing),
            "aiff" | "aif" => ("aiff", Coding::Pcm("be"), Holds::Nothing),
            "caf" => ("caf", Coding::Pcm("le"), Holds::Nothing),
            "aac" => ("adts", Coding::Aac, Holds::Nothing),
            "mp4" | "m4v" => ("mp4", Coding::Aac, Holds::AllTracks),
            "mov" => ("mov", Coding::Aac, Holds::AllTracks),
            "ts" | "mts" | "m2ts" => ("mpegts", Coding::Aac, Holds::AllTracks),
            "webm" => ("webm", Coding::Opus, Holds::AllTracks),
            // These two cannot be relied on to state an encoder's delay, so they get codings that have none.
            "mkv" => ("matroska", Coding::Flac, Holds::AllTracks),
            "avi" => ("avi", Coding::Pcm("le"), Holds::AllTracks),
            "mka" => ("matroska", Coding::Flac, Holds::Nothing),
            _ => return None,
        };
        Some(Self::Encoded(Target { muxer, coding, holds }))
    }
}

/// Whether a path's extension names a format that is written.
pub fn can_write(path: &Path) -> bool {
    Kind::of(path).is_some()
}

/// The extension of an output that keeps the format of `input`. Where that is not written, a video gets `mkv`, and the
/// rest `wav`.
pub fn kept_extension(input: &Path) -> &str {
    match input.extension().and_then(|extension| extension.to_str()) {
        Some(own) if can_write(input) => own,
        _ if has_video_extension(input) => "mkv",
        _ => "wav",
    }
}
