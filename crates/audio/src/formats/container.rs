//! The containers that Symphonia reads, and what each says about time.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Container {
    Flac,
    Ogg,
    /// MP3 or MP2.
    Mpeg,
    Adts,
    Mp4,
    /// Matroska or WebM.
    Matroska,
    Caf,
    /// ADPCM in WAV, with the length that its header states.
    Adpcm(Option<u64>),
    /// What ffmpeg hands over.
    Decoded,
}

impl Container {
    /// Whether its timestamps come from a recorder's clock, and not from a count of samples.
    pub(super) fn has_clock(self) -> bool {
        matches!(self, Self::Mp4 | Self::Matroska | Self::Decoded)
    }

    /// Whether its packets say how much of them is padding. Elsewhere the stated length does.
    pub(super) fn marks_padding(self) -> bool {
        matches!(self, Self::Flac | Self::Ogg | Self::Mpeg | Self::Adts)
    }
}

/// Which part of a track is the recording.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Span {
    /// The time in the track, in frames, at which the recording starts.
    pub(super) origin: i64,
    pub(super) frames: Option<u64>,
    /// In a video, by how many frames the recording starts later than the picture.
    pub(super) after_picture: Option<u64>,
}
