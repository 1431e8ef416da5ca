//! Uncompressed samples, whichever header described them.

use std::io::{Read, Seek, SeekFrom};

use symphonia::core::audio::Channels;
use symphonia::core::codecs::audio::{AudioCodecId, AudioCodecParameters, AudioDecoder, well_known as ids};
use symphonia::core::packet::Packet;
use symphonia::core::units::{Duration, Timestamp};
use symphonia::default::codecs::PcmDecoder;

use super::track::cause;
use super::{Decoder, Faults, Spec, chunks};
use crate::input::Input;
use crate::{Cause, Depth, Headerless, RawCoding};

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

    fn depth(self) -> Depth {
        match self {
            Self::Unsigned8 | Self::Signed8 => Depth::Int8,
            Self::Signed16 | Self::ALaw | Self::MuLaw => Depth::Int16,
            Self::Signed24 => Depth::Int24,
            Self::Signed32 => Depth::Int32,
            Self::Float32 | Self::Float64 => Depth::Float32,
        }
    }

    fn little_endian_codec(self) -> AudioCodecId {
        match self {
            Self::Unsigned8 => ids::CODEC_ID_PCM_U8,
            Self::Signed8 => ids::CODEC_ID_PCM_S8,
            Self::Signed16 => ids::CODEC_ID_PCM_S16LE,
            Self::Signed24 => ids::CODEC_ID_PCM_S24LE,
            Self::Signed32 => ids::CODEC_ID_PCM_S32LE,
            Self::Float32 => ids::CODEC_ID_PCM_F32LE,
            Self::Float64 => ids::CODEC_ID_PCM_F64LE,
            Self::ALaw => ids::CODEC_ID_PCM_ALAW,
            Self::MuLaw => ids::CODEC_ID_PCM_MULAW,
        }
    }
}

/// What a header says of the samples that follow it.
pub(super) struct Layout {
    pub(super) rate_hz: u32,
    pub(super) channels: usize,
    pub(super) coding: Coding,
    pub(super) big_endian: bool,
    /// `None` where the writer did not know: the samples then run to the end.
    pub(super) data_bytes: Option<u64>,
    /// Whether the samples fill a chunk, so that only other chunks may follow them.
    pub(super) fills_chunk: bool,
}

impl From<Headerless> for Layout {
    fn from(Headerless { coding: raw, rate_hz, channels }: Headerless) -> Self {
        let coding = match raw {
            RawCoding::S16le | RawCoding::S16be => Coding::Signed16,
            RawCoding::S24le => Coding::Signed24,
            RawCoding::S32le => Coding::Signed32,
            RawCoding::F32le => Coding::Float32,
            RawCoding::U8 => Coding::Unsigned8,
            RawCoding::S8 => Coding::Signed8,
            RawCoding::Mulaw => Coding::MuLaw,
            RawCoding::Alaw => Coding::ALaw,
        };
        Self { rate_hz, channels, coding, big_endian: raw == RawCoding::S16be, data_bytes: None, fills_chunk: false }
    }
}

pub(super) struct Pcm {
    input: Input,
    layout: Layout,
    spec: Spec,
    /// It takes all channels as one, which leaves them interleaved.
    codec: PcmDecoder,
    data_start: u64,
    /// Bytes that were read and not decoded: between reads, less than a frame.
    bytes: Vec<u8>,
    faults: Faults,
}

impl Pcm {
    /// `input` stands at the first sample.
    pub(super) fn new(mut input: Input, mut layout: Layout) -> Result<Self, Cause> {
        if let (Some(claimed), Some(present)) = (layout.data_bytes, input.left())
            && claimed > ABSURD_BYTES
            && claimed / ABSURD_FACTOR > present
        {
            return Err(Cause::AbsurdHeader(format!("{claimed} bytes of samples, where there are {present}")));
        }
        if let Some(claimed) = layout.data_bytes.filter(|_| layout.fills_chunk && input.left().is_some()) {
            let start = input.position();
            input.skip(claimed)?;
            if chunks::samples_follow(&mut input)? {
                layout.data_bytes = None;
            }
            input.seek(SeekFrom::Start(start))?;
        }
        let frame_bytes = layout.channels.saturating_mul(layout.coding.bytes()) as u64;
        let frames = layout.data_bytes.or(input.left()).and_then(|bytes| bytes.checked_div(frame_bytes));
        let spec = Spec::new(layout.rate_hz, layout.channels, frames, layout.coding.depth())?;
        let mut parameters = AudioCodecParameters::new();
        parameters.for_codec(layout.coding.little_endian_codec());
        parameters.with_sample_rate(layout.rate_hz).with_channels(Channels::Discrete(1));
        let codec = PcmDecoder::try_new(&parameters, &Default::default()).map_err(cause)?;
        let data_start = input.position();
        Ok(Self { input, layout, spec, codec, data_start, bytes: Vec::new(), faults: Faults::default() })
    }

    /// Appends the values of the first `count` waiting bytes.
    fn decode(&mut self, count: usize, block: &mut Vec<f32>) -> Result<(), Cause> {
        let bytes = &mut self.bytes[..count];
        if self.layout.big_endian {
            bytes.chunks_exact_mut(self.layout.coding.bytes()).for_each(<[u8]>::reverse);
        }
        let audio = self.codec.decode(&Packet::new(0, Timestamp::ZERO, Duration::ZERO, &*bytes)).map_err(cause)?;
        let start = block.len();
        block.resize(start + audio.frames(), 0.0);
        audio.copy_to_slice_interleaved(&mut block[start..]);
        Ok(())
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
            // A pipe shows only now that the stated size was stale.
            let is_stale = self.layout.fills_chunk && chunks::samples_follow(&mut self.input)?;
            if is_stale {
                self.layout.data_bytes = None;
            }
            return Ok(is_stale);
        }
        let kept = self.bytes.len();
        self.bytes.resize(kept + left.min(BLOCK_BYTES as u64) as usize, 0);
        // One read, so that a live pipe's samples are passed on as they come.
        let read = self.input.read(&mut self.bytes[kept..])?;
        self.bytes.truncate(kept + read);
        let whole = self.bytes.len() / self.frame_bytes() * self.frame_bytes();
        self.decode(whole, block)?;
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

    fn next_part(&mut self) -> Result<Option<Input>, Cause> {
        Ok((self.layout.fills_chunk && chunks::skip_to_next_file(&mut self.input)?).then(|| self.input.take_rest()))
    }
}
