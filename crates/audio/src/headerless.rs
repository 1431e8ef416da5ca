//! Bare samples, whose coding and rate only the user knows.

use serde::{Deserialize, Serialize};

/// How to read a recording that has no header.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Headerless {
    /// How one sample is stored.
    pub coding: RawCoding,
    /// The sample rate.
    pub rate_hz: u32,
    /// How many channels are interleaved.
    pub channels: usize,
}

/// How one bare sample is stored. The names are ffmpeg's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "flags", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum RawCoding {
    S16le,
    S16be,
    S24le,
    S32le,
    F32le,
    U8,
    S8,
    #[cfg_attr(feature = "flags", value(alias = "ulaw"))]
    Mulaw,
    Alaw,
}

// The flags of every command that reads audio. A doc comment here would become that command's description.
#[cfg(feature = "flags")]
#[derive(Debug, Clone, Copy, Default, clap::Args)]
pub struct HeaderlessFlags {
    /// How the samples are stored in input that has no header
    #[arg(long, value_name = "CODING", requires = "raw_rate")]
    raw_coding: Option<RawCoding>,
    /// The sample rate of input that has no header
    #[arg(long, value_name = "HZ", requires = "raw_coding", value_parser = known_rate())]
    raw_rate: Option<u32>,
    /// The channels of input that has no header [default: 1]
    #[arg(long, value_name = "N", requires = "raw_coding", value_parser = known_channels())]
    raw_channels: Option<u32>,
}

#[cfg(feature = "flags")]
impl HeaderlessFlags {
    /// What the flags say, if they were given.
    pub fn headerless(&self) -> Option<Headerless> {
        let channels = self.raw_channels.unwrap_or(1) as usize;
        Some(Headerless { coding: self.raw_coding?, rate_hz: self.raw_rate?, channels })
    }
}

#[cfg(feature = "flags")]
fn known_rate() -> clap::builder::RangedI64ValueParser<u32> {
    clap::value_parser!(u32).range(i64::from(*crate::RATES_HZ.start())..=i64::from(*crate::RATES_HZ.end()))
}

#[cfg(feature = "flags")]
fn known_channels() -> clap::builder::RangedI64ValueParser<u32> {
    clap::value_parser!(u32).range(1..=crate::formats::MAX_CHANNELS as i64)
}
