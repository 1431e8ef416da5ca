//! How finely a recording's samples are stored.

/// How finely samples are stored. Lossy and telephone codings count as 16 bits.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    Int8,
    Int16,
    Int24,
    Int32,
    /// The only one that holds samples beyond full scale.
    Float32,
}

impl Depth {
    /// From the name that both Symphonia and ffmpeg give a codec, and the bits that its header states.
    pub(crate) fn of_codec(name: &str, bits: Option<u32>) -> Self {
        match bits.filter(|_| is_lossless(name)) {
            _ if name.starts_with("pcm_f") => Self::Float32,
            Some(1..=8) => Self::Int8,
            Some(17..=24) => Self::Int24,
            Some(25..) => Self::Int32,
            _ => Self::Int16,
        }
    }

    pub(crate) fn bits(self) -> u16 {
        match self {
            Self::Int8 => 8,
            Self::Int16 => 16,
            Self::Int24 => 24,
            Self::Int32 | Self::Float32 => 32,
        }
    }
}

pub(crate) fn is_lossless(codec: &str) -> bool {
    ["pcm_s", "pcm_u", "pcm_f", "flac", "alac", "wavpack", "ape", "tta", "truehd", "wmalossless"]
        .iter()
        .any(|start| codec.starts_with(start))
}
