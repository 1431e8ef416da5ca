//! One decoder for each format, chosen by content. Symphonia decodes what it can, and the user's ffmpeg the rest.
//!
//! The headers of WAV, AIFF and SPHERE are parsed here. Symphonia has no SPHERE, RIFX or RF64; it stops at a stale size,
//! and refuses the sizes that most programs leave in a pipe, a header behind the samples, and missing padding.

mod aiff;
mod chunks;
mod compressed;
mod container;
mod external;
mod flac;
mod frames;
mod guard;
mod joined;
mod mp4;
mod names;
mod ogg;
mod opening;
mod packets;
mod part;
mod pcm;
mod sbr;
mod sniff;
mod spec;
mod sphere;
mod track;
mod wav;

use std::path::Path;

use crate::input::Input;
use crate::source::Source;
use crate::{Cause, Headerless};
pub(crate) use chunks::wav_chunks;
use container::Container;
pub(crate) use guard::guarded;
use joined::Joined;
use names::Bare;
pub use names::has_audio_extension;
pub(crate) use names::{extension, has_video_extension};
use pcm::Pcm;
use sniff::Format;
pub use sniff::is_audio;
#[cfg(feature = "flags")]
pub(crate) use spec::MAX_CHANNELS;
pub(crate) use spec::Spec;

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

    /// After the end, the bytes of a file that was joined on.
    fn next_part(&mut self) -> Result<Option<Input>, Cause> {
        Ok(None)
    }
}

/// `path` and `headerless` count only where the content says nothing.
pub(crate) fn open(
    mut source: Source,
    path: Option<&Path>,
    headerless: Option<Headerless>,
) -> Result<Box<dyn Decoder>, Cause> {
    let mut input = source.input()?;
    if input.peek(1)?.is_empty() {
        return Err(Cause::Empty);
    }
    let bare = path.and_then(names::bare);
    let mut format = sniff::format(&mut input)?;
    if format.is_none() && bare.is_none() && (headerless.is_none() || path.is_some_and(has_audio_extension)) {
        format = sniff::frames_behind_junk(&mut input)?;
    }
    let first: Box<dyn Decoder> = match (format, bare, headerless) {
        (Some(format), ..) => match open_format(format, input, Some(&mut source)) {
            Err(Cause::Unsupported(what)) => Box::new(external::open(&mut source, &what, None)?),
            Err(Cause::Damaged(what)) if format.has_dialects() => match external::open(&mut source, &what, None) {
                Ok(decoder) => Box::new(decoder),
                Err(_) => return Err(Cause::Damaged(what)),
            },
            opened => opened?,
        },
        (None, Some(Bare::Coded(demuxer)), _) => {
            Box::new(external::open(&mut source, &demuxer.to_uppercase(), Some(demuxer))?)
        }
        (None, _, Some(headerless)) => Box::new(Pcm::new(input, headerless.into())?),
        (None, Some(Bare::Samples(likely)), None) => return Err(Cause::Headerless { likely }),
        (None, None, None) => return Err(Cause::NotAudio),
    };
    Ok(Box::new(Joined::new(first, open_joined_file)))
}

/// [`Cause::Unsupported`] means that only ffmpeg may read it. A file that was joined on has no `source`.
fn open_format(format: Format, mut input: Input, source: Option<&mut Source>) -> Result<Box<dyn Decoder>, Cause> {
    let from_the_start = |container| -> Result<Box<dyn Decoder>, Cause> {
        let source = source.ok_or_else(|| Cause::Unsupported("another format".into()))?;
        let mut input = Input::from_file(source.again()?)?;
        sniff::format(&mut input)?;
        Ok(Box::new(opening::open(container, input)?))
    };
    let layout = match format {
        Format::Wav => match wav::content(&mut input)? {
            wav::Content::Pcm(layout) => layout,
            wav::Content::Adpcm { frames } => return from_the_start(Container::Adpcm(frames)),
        },
        Format::Aiff => aiff::layout(&mut input)?,
        Format::Sphere => sphere::layout(&mut input)?,
        // Their index may lie at the end.
        Format::Compressed(container @ (Container::Mp4 | Container::Caf)) => return from_the_start(container),
        Format::Compressed(container) => return Ok(Box::new(opening::open(container, input)?)),
        Format::Other(name) => return Err(Cause::Unsupported(format!("the {name} format"))),
    };
    Ok(Box::new(Pcm::new(input, layout)?))
}

fn open_joined_file(mut input: Input) -> Result<Box<dyn Decoder>, Cause> {
    let format = sniff::format(&mut input)?.ok_or(Cause::NotAudio)?;
    open_format(format, input, None)
}
