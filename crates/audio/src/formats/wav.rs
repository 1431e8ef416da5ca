//! The headers of WAV, RIFX and RF64.

use super::chunks::{self, Chunks};
use super::pcm::{Coding, Layout};
use crate::Cause;
use crate::input::Input;

const EXTENSIBLE: u64 = 0xfffe;

/// What a WAV file holds.
pub(super) enum Content {
    Pcm(Layout),
    /// It comes in whole blocks, so the header states the true length apart.
    Adpcm {
        frames: Option<u64>,
    },
}

pub(super) fn content(input: &mut Input) -> Result<Content, Cause> {
    let big_endian = input.array::<12>()?.starts_with(b"RIFX");
    let Chunks { format, data_bytes, frames } = chunks::find(input, b"fmt ", b"data", big_endian)?;
    let (channels, frame_bytes, bits) = (format.number(2, 2)?, format.number(12, 2)?, format.number(14, 2)?);
    let tag = match format.number(0, 2)? {
        // Some writers swap the first field of a RIFX file's GUID as two halves, and some as a whole.
        EXTENSIBLE => format.number(24, 2)? | format.number(26, 2)?,
        tag => tag,
    };
    let unsupported = |name: &str| Err(Cause::Unsupported(format!("{name} in WAV")));
    let coding = match (tag, bits) {
        (1, 1..=8) => Coding::Unsigned8,
        (1, _) => Coding::signed(bits)?,
        (3, 32) => Coding::Float32,
        (3, 64) => Coding::Float64,
        (3, _) => return unsupported(&format!("{bits}-bit floats")),
        (6, _) => Coding::ALaw,
        (7, _) => Coding::MuLaw,
        (2 | 0x11, _) => return Ok(Content::Adpcm { frames }),
        (0x31, _) => return unsupported("GSM"),
        (0x50 | 0x55, _) => return unsupported("MPEG audio"),
        _ => return unsupported(&format!("the coding {tag:#06x}")),
    };
    if coding == Coding::Signed24 && channels > 0 && frame_bytes == 4 * channels {
        // Writers disagree on which three of the bytes count.
        return unsupported("24-bit samples in 4 bytes");
    }
    let rate_hz = format.number(4, 4)? as u32;
    Ok(Content::Pcm(Layout { rate_hz, channels: channels as usize, coding, big_endian, data_bytes, fills_chunk: true }))
}
