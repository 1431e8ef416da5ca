//! One decoder for each format, chosen by content.
//!
//! Uncompressed formats are parsed here, since libraries refuse the unknown sizes that pipes leave. Symphonia decodes
//! the rest.

mod aiff;
mod chunks;
mod compressed;
mod mp4;
mod ogg;
mod pcm;
mod sniff;
mod sphere;
mod track;
mod wav;

use crate::input::Input;
use crate::{Cause, RATES_HZ};
use compressed::Compressed;
use pcm::Pcm;
use sniff::Format;
pub use sniff::{has_audio_extension, is_audio};

const MAX_CHANNELS: usize = 256;
const MAX_HOURS: u64 = 200;

/// What a header says.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Spec {
    pub(crate) rate_hz: u32,
    pub(crate) channels: usize,
    pub(crate) frames: Option<u64>,
}

impl Spec {
    fn checked(self) -> Result<Self, Cause> {
        if !RATES_HZ.contains(&self.rate_hz) {
            let (lowest, highest) = RATES_HZ.into_inner();
            return Err(Cause::AbsurdHeader(format!("{} Hz; rates go from {lowest} to {highest} Hz", self.rate_hz)));
        }
        if !(1..=MAX_CHANNELS).contains(&self.channels) {
            return Err(Cause::AbsurdHeader(format!("{} channels; there may be 1 to {MAX_CHANNELS}", self.channels)));
        }
        match self.frames.map(|frames| frames / u64::from(self.rate_hz) / 3600) {
            Some(hours @ MAX_HOURS..) => Err(Cause::AbsurdHeader(format!("{hours} hours; the limit is {MAX_HOURS}"))),
            _ => Ok(self),
        }
    }
}

/// What a decoder has found wrong so far.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Faults {
    /// The data ended in the middle of something.
    pub(crate) cut_off: bool,
    /// Frames for which silence was given.
    pub(crate) lost_frames: u64,
    /// By how much the stated times may be off in a sound file.
    pub(crate) slack_frames: u64,
}

pub(crate) trait Decoder: Send {
    fn spec(&self) -> Spec;

    /// Appends some whole frames, maybe none, and says whether more may follow.
    fn read(&mut self, block: &mut Vec<f32>) -> Result<bool, Cause>;

    /// Jumps to `frame` or shortly before it, and says where it is then; `None` if it stayed where it was.
    fn seek(&mut self, frame: u64) -> Result<Option<u64>, Cause>;

    fn faults(&self) -> Faults;
}

pub(crate) fn open(mut input: Input) -> Result<Box<dyn Decoder>, Cause> {
    if input.peek(1)?.is_empty() {
        return Err(Cause::Empty);
    }
    let format = match sniff::format(&mut input)? {
        Some(format) => format,
        None => sniff::mp3_behind_junk(&mut input)?.ok_or(Cause::NotAudio)?,
    };
    let layout = match format {
        Format::Wav => wav::layout(&mut input)?,
        Format::Aiff => aiff::layout(&mut input)?,
        Format::Sphere => sphere::layout(&mut input)?,
        Format::Compressed(container) => return Ok(Box::new(Compressed::open(container, input)?)),
        Format::Unsupported(name) => return Err(Cause::Unsupported(format!("the {name} format"))),
    };
    Ok(Box::new(Pcm::new(input, layout)?))
}
