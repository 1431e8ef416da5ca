//! Uncompressed samples, whichever header described them.

use std::io::Read;

use super::{Decoder, Faults, Spec};
use crate::Cause;
use crate::input::Input;

const BLOCK_BYTES: usize = 32 * 1024;
/// A claim is absurd, and not just that of a cut-off file, if it is this large and this many times what the file holds.
const ABSURD_BYTES: u64 = 256 << 20;
const ABSURD_FACTOR: u64 = 100;

/// How one sample is stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Coding {
    Unsigned8,
    Signed8,
    Signed16,
    Signed24,
    Signed32,
    Float32,
    Float64,
    ALaw,
    MuLaw,
}

impl Coding {
    /// Signed integers of `bits`, at the top of as many whole bytes as they need.
    pub(super) fn signed(bits: u64) -> Result<Self, Cause> {
        match bits {
            1..=8 => Ok(Self::Signed8),
            9..=16 => Ok(Self::Signed16),
            17..=24 => Ok(Self::Signed24),
            25..=32 => Ok(Self::Signed32),
            64 => Err(Cause::Unsupported("64-bit integer samples".into())),
            _ => Err(Cause::AbsurdHeader(format!("{bits} bits a sample"))),
        }
    }

    pub(super) fn bytes(self) -> usize {
        match self {
            Self::Unsigned8 | Self::Signed8 | Self::ALaw | Self::MuLaw => 1,
            Self::Signed16 => 2,
            Self::Signed24 => 3,
            Self::Signed32 | Self::Float32 => 4,
            Self::Float64 => 8,
        }
    }

    /// Appends the values of little-endian samples.
    fn decode(self, bytes: &[u8], block: &mut Vec<f32>) {
        fn each<const N: usize>(bytes: &[u8], block: &mut Vec<f32>, value: impl Fn([u8; N]) -> f32) {
            block.extend(bytes.as_chunks().0.iter().copied().map(value));
        }
        let scaled = |top_aligned: [u8; 4]| i32::from_le_bytes(top_aligned) as f32 / 2_147_483_648.0;
        match self {
            Self::Unsigned8 => each(bytes, block, |[a]| scaled([0, 0, 0, a ^ 0x80])),
            Self::Signed8 => each(bytes, block, |[a]| scaled([0, 0, 0, a])),
            Self::Signed16 => each(bytes, block, |sample| f32::from(i16::from_le_bytes(sample)) / 32768.0),
            Self::Signed24 => each(bytes, block, |[a, b, c]| scaled([0, a, b, c])),
            Self::Signed32 => each(bytes, block, scaled),
            Self::Float32 => each(bytes, block, f32::from_le_bytes),
            Self::Float64 => each(bytes, block, |sample| f64::from_le_bytes(sample) as f32),
            Self::ALaw => each(bytes, block, |[code]| f32::from(a_law(code)) / 32768.0),
            Self::MuLaw => each(bytes, block, |[code]| f32::from(mu_law(code)) / 32768.0),
        }
    }
}

/// G.711 codes hold a sign, three bits of exponent and four of mantissa. A-law inverts every other bit.
fn a_law(code: u8) -> i16 {
    let (exponent, step) = ((code ^ 0x55) >> 4 & 7, i16::from((code ^ 0x55) & 15) * 16 + 8);
    let magnitude = if exponent == 0 { step } else { (step + 256) << (exponent - 1) };
    if code & 0x80 == 0 { -magnitude } else { magnitude }
}

/// µ-law inverts every bit.
fn mu_law(code: u8) -> i16 {
    let magnitude = ((i16::from(!code & 15) * 8 + 132) << (!code >> 4 & 7)) - 132;
    if code & 0x80 == 0 { -magnitude } else { magnitude }
}

/// What a header says of the samples that follow it.
pub(super) struct Layout {
    pub(super) rate_hz: u32,
    pub(super) channels: usize,
    pub(super) coding: Coding,
    pub(super) big_endian: bool,
    /// `None` where the writer did not know: the samples then run to the end.
    pub(super) data_bytes: Option<u64>,
}

pub(super) struct Pcm {
    input: Input,
    layout: Layout,
    spec: Spec,
    data_start: u64,
    /// Bytes that were read and not decoded: between reads, less than a frame.
    bytes: Vec<u8>,
    faults: Faults,
}

impl Pcm {
    /// `input` stands at the first sample.
    pub(super) fn new(input: Input, layout: Layout) -> Result<Self, Cause> {
        if let (Some(claimed), Some(present)) = (layout.data_bytes, input.left())
            && claimed > ABSURD_BYTES
            && claimed / ABSURD_FACTOR > present
        {
            return Err(Cause::AbsurdHeader(format!("{claimed} bytes of samples, where there are {present}")));
        }
        let frame_bytes = layout.channels.saturating_mul(layout.coding.bytes()) as u64;
        let frames = layout.data_bytes.or(input.left()).and_then(|bytes| bytes.checked_div(frame_bytes));
        let spec = Spec { rate_hz: layout.rate_hz, channels: layout.channels, frames }.checked()?;
        Ok(Self { data_start: input.position(), input, layout, spec, bytes: Vec::new(), faults: Faults::default() })
    }

    fn frame_bytes(&self) -> usize {
        self.layout.channels * self.layout.coding.bytes()
    }

    fn bytes_read(&self) -> u64 {
        self.input.position() - self.data_start
    }
}

impl Decoder for Pcm {
    fn spec(&self) -> Spec {
        self.spec
    }

    fn read(&mut self, block: &mut Vec<f32>) -> Result<bool, Cause> {
        let left = self.layout.data_bytes.map_or(u64::MAX, |bytes| bytes.saturating_sub(self.bytes_read()));
        if left == 0 {
            return Ok(false);
        }
        let kept = self.bytes.len();
        self.bytes.resize(kept + left.min(BLOCK_BYTES as u64) as usize, 0);
        // One read, so that a live pipe's samples are passed on as they come.
        let read = self.input.read(&mut self.bytes[kept..])?;
        self.bytes.truncate(kept + read);
        let whole = self.bytes.len() / self.frame_bytes() * self.frame_bytes();
        if self.layout.big_endian {
            self.bytes[..whole].chunks_exact_mut(self.layout.coding.bytes()).for_each(<[u8]>::reverse);
        }
        self.layout.coding.decode(&self.bytes[..whole], block);
        self.bytes.drain(..whole);
        // One byte may be the padding of a chunk.
        self.faults.cut_off = read == 0 && kept > 1;
        Ok(read > 0)
    }

    fn seek(&mut self, frame: u64) -> Result<Option<u64>, Cause> {
        let frame_bytes = self.frame_bytes() as u64;
        let target = frame.min(self.spec.frames.unwrap_or(u64::MAX)).saturating_mul(frame_bytes);
        let Some(ahead) = target.checked_sub(self.bytes_read()) else { return Ok(None) };
        self.input.skip(ahead)?;
        self.bytes.clear();
        Ok(Some(self.bytes_read() / frame_bytes))
    }

    fn faults(&self) -> Faults {
        self.faults
    }
}
