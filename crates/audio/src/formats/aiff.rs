//! The headers of AIFF and AIFF-C.

use super::chunks::{self, Chunks};
use super::pcm::{Coding, Layout};
use crate::Cause;
use crate::input::Input;

pub(super) fn layout(input: &mut Input) -> Result<Layout, Cause> {
    let is_aifc = input.array::<12>()?.ends_with(b"AIFC");
    let Chunks { format, data_bytes, .. } = chunks::find(input, b"COMM", b"SSND", true)?;
    let (channels, frames, bits) = (format.number(0, 2)?, format.number(2, 4)?, format.number(6, 2)?);
    // An 80-bit float: a biased exponent, and a mantissa with its leading 1.
    let rate_hz = format.number(10, 8)? as f64 * 2f64.powi(format.number(8, 2)? as i32 - 16383 - 63);
    let compression = format.bytes.get(18..22).filter(|_| is_aifc).unwrap_or(b"NONE").to_ascii_lowercase();
    let coding = match &compression[..] {
        b"none" | b"twos" | b"sowt" => Coding::signed(bits)?,
        b"raw " => Coding::Unsigned8,
        b"in24" => Coding::Signed24,
        b"in32" => Coding::Signed32,
        b"fl32" => Coding::Float32,
        b"fl64" => Coding::Float64,
        b"alaw" => Coding::ALaw,
        b"ulaw" => Coding::MuLaw,
        other => return Err(Cause::Unsupported(format!("the coding `{}` in AIFF", other.escape_ascii()))),
    };
    let [a, b, c, d, ..] = input.array::<8>()?;
    let offset = u64::from(u32::from_be_bytes([a, b, c, d]));
    input.skip(offset)?;
    // The chunk may be padded beyond the last frame.
    let counted = if frames == 0 { u64::MAX } else { frames * channels * coding.bytes() as u64 };
    let data_bytes = data_bytes.map(|bytes| bytes.saturating_sub(8 + offset));
    Ok(Layout {
        rate_hz: rate_hz.round() as u32,
        channels: channels as usize,
        coding,
        big_endian: compression != b"sowt",
        data_bytes: data_bytes.map(|bytes| bytes.min(counted)),
        fills_chunk: data_bytes <= Some(counted),
    })
}
