//! Compressed formats. Symphonia gives packets and decodes them; this puts each at its place in time, so that the
//! encoder's delay and padding go and a lost packet shifts nothing.

use std::io::ErrorKind;

use symphonia::core::errors::{Error, SeekErrorKind};
use symphonia::core::formats::{FormatOptions, FormatReader, SeekMode, SeekTo};
use symphonia::core::io::{MediaSource, MediaSourceStream, ReadBytes};
use symphonia::core::packet::Packet;
use symphonia::default::formats::{AdtsReader, FlacReader, IsoMp4Reader, MpaReader, OggReader};

use super::track::{Track, cause};
use super::{Decoder, Faults, Spec, mp4, ogg};
use crate::Cause;
use crate::input::Input;

/// Lossy decoders need earlier packets to settle. MP3's bit reservoir reaches back half a second.
const PRE_ROLL_S: i64 = 1;
/// Muxers copy the wobble of their source's timestamps into Ogg. Only more than this is a loss; a page holds more.
const OGG_JITTER_MS: u64 = 15;
/// More than this is not a gap to be bridged.
const MAX_GAP_S: i64 = 30;
/// No encoder pads by more. Where more follows the stated end, the header was wrong, as in two MP3 files joined.
const MAX_PADDING_FRAMES: usize = 8192;
const SILENCE_BLOCK_FRAMES: i64 = 4096;
const ID3V1_BYTES: u64 = 128;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Container {
    Flac,
    Ogg,
    Mp3,
    Adts,
    Mp4,
}

/// Positions are frames of the recording, so the encoder's delay lies below 0.
pub(super) struct Compressed {
    container: Container,
    format: Box<dyn FormatReader>,
    seekable: bool,
    track: Track,
    spec: Spec,
    /// The time in the track, in frames, at which the recording starts.
    origin: i64,
    /// The position of the next frame to be decoded. Frames outside `first..end` are dropped.
    position: i64,
    first: i64,
    end: i64,
    /// For this many more packets, the position is taken from the timestamp and not counted.
    anchors: u8,
    /// Frames of packets that failed since the last good one.
    failed_frames: i64,
    /// A decoded packet that waits for the silence before it to be given, and how many of its frames are padding.
    samples: Vec<f32>,
    padding_frames: usize,
    silence_frames: i64,
    /// What was marked as padding. It is dropped if the file ends here.
    held: Vec<f32>,
    faults: Faults,
}

impl Compressed {
    pub(super) fn open(container: Container, mut input: Input) -> Result<Self, Cause> {
        let (mut times, mut ogg_end) = (None, None);
        let mut seekable = input.is_seekable();
        match container {
            Container::Ogg => {
                ogg::check_first_pages(&mut input)?;
                ogg_end = ogg::stated_end(&mut input)?;
            }
            // Given a file, Symphonia guesses a length from the first frames, and ends a variable-rate file there.
            Container::Mp3 | Container::Adts => input = input.into_stream(),
            Container::Mp4 => {
                input = input.into_file()?;
                times = Some(mp4::Times::read(&mut input)?);
            }
            // The demuxer would take the tag for part of the last frame, and drop both.
            Container::Flac => input.drop_trailer(b"TAG", ID3V1_BYTES)?,
        }
        let format = demuxer(container, input).map_err(cause)?;
        let mut track = Track::new(&*format, container)?;
        if container == Container::Ogg && track.spec.frames.is_none() {
            track.spec.frames = ogg_end.filter(|&(serial, _)| serial == track.id).map(|(_, end)| end);
            seekable = false;
        }
        // Ogg states where a stream ends, not how long it is.
        let lead = if container == Container::Ogg { start_of(&track) as u64 } else { 0 };
        let span = times.map(|times| times.span(track.id, track.spec.rate_hz));
        let frames = span.map_or(track.spec.frames.map(|frames| frames.saturating_sub(lead)), |span| span.frames);
        let spec = Spec { frames, ..track.spec }.checked()?;
        let delay = Spec { frames: span.map(|span| span.delay), ..spec }.checked()?.frames.unwrap_or(0);
        let slack_frames = if container == Container::Ogg { OGG_JITTER_MS * u64::from(spec.rate_hz) / 1000 } else { 0 };
        Ok(Self {
            container,
            format,
            seekable,
            spec,
            origin: start_of(&track) + delay as i64,
            track,
            position: 0,
            first: 0,
            end: span.and(frames).map_or(i64::MAX, |frames| frames as i64),
            anchors: 1,
            failed_frames: 0,
            samples: Vec::new(),
            padding_frames: 0,
            silence_frames: 0,
            held: Vec::new(),
            faults: Faults { slack_frames, ..Faults::default() },
        })
    }

    fn next_packet(&mut self) -> Result<Option<Packet>, Cause> {
        loop {
            match self.format.next_packet() {
                Ok(Some(packet)) if packet.track_id != self.track.id => {}
                Ok(packet) => return Ok(packet),
                Err(Error::IoError(error)) if error.kind() == ErrorKind::UnexpectedEof => {
                    // Only Ogg marks its last page. The others' stated length shows whether anything is missing.
                    self.faults.cut_off = self.container == Container::Ogg;
                    return Ok(None);
                }
                Err(Error::ResetRequired) => self.start_next_link()?,
                Err(error) => return Err(cause(error)),
            }
        }
    }

    /// Ogg files may be joined end to end.
    fn start_next_link(&mut self) -> Result<(), Cause> {
        self.track = Track::new(&*self.format, self.container)?;
        if (self.track.spec.rate_hz, self.track.spec.channels) != (self.spec.rate_hz, self.spec.channels) {
            return Err(Cause::Unsupported("chained streams with different rates or channels".into()));
        }
        self.position -= (self.held.len() / self.spec.channels) as i64;
        self.held.clear();
        self.first = self.first.max(self.position);
        self.origin = start_of(&self.track) - self.position;
        (self.anchors, self.seekable) = (1, false);
        Ok(())
    }

    /// Decodes a packet, and works out how much silence must come before it.
    fn decode(&mut self, packet: Packet) -> Result<(), Cause> {
        let stated = self.track.frames(packet.pts.get()) - self.origin;
        let stated_frames = self.track.frames(packet.block_dur().get() as i64).max(0);
        self.padding_frames = packet.trim_end.get() as usize;
        if self.anchors > 0 {
            self.anchors -= 1;
            (self.position, self.failed_frames) = (stated.min(self.first), 0);
        }
        let good = self.track.decode(packet, &mut self.samples);
        // Timestamps in MP4 follow the recorder's clock, so a jump there is no loss.
        let jumped = self.container != Container::Mp4 && stated - self.position > self.faults.slack_frames as i64;
        let gap = if jumped { stated - self.position } else { self.failed_frames };
        if gap > MAX_GAP_S * i64::from(self.spec.rate_hz) {
            return Err(Cause::Damaged(format!("more than {MAX_GAP_S} s of it in a row cannot be decoded")));
        }
        (self.silence_frames, self.failed_frames) = if good { (gap, 0) } else { (0, gap + stated_frames) };
        if !good {
            self.samples.clear();
        }
        Ok(())
    }

    /// Moves on by `frames`, and gives the range of them that belongs to the recording.
    fn advance(&mut self, frames: i64) -> std::ops::Range<usize> {
        let offset = |position: i64| position.saturating_sub(self.position).clamp(0, frames) as usize;
        let kept = offset(self.first)..offset(self.end.max(self.first));
        self.position += frames;
        kept
    }
}

/// The time in a track, in frames, at which its recording starts. Vorbis and MP3 put their delay below 0.
fn start_of(track: &Track) -> i64 {
    track.frames(track.start.get()).max(0) + track.pre_skip as i64
}

fn demuxer(container: Container, input: Input) -> Result<Box<dyn FormatReader>, Error> {
    let mut stream = MediaSourceStream::new(Box::new(input), Default::default());
    let options = FormatOptions::default();
    Ok(match container {
        Container::Flac => Box::new(FlacReader::try_new(stream, options)?),
        Container::Ogg => Box::new(OggReader::try_new(stream, options)?),
        Container::Mp3 => Box::new(MpaReader::try_new(stream, options)?),
        Container::Adts => Box::new(AdtsReader::try_new(stream, options)?),
        Container::Mp4 => {
            // This reader expects to stand at the name of the first box.
            stream.ignore_bytes(4)?;
            Box::new(IsoMp4Reader::try_new(stream, options)?)
        }
    })
}

impl Decoder for Compressed {
    fn spec(&self) -> Spec {
        self.spec
    }

    fn read(&mut self, block: &mut Vec<f32>) -> Result<bool, Cause> {
        let channels = self.spec.channels;
        if self.silence_frames == 0 && self.samples.is_empty() {
            match if self.position < self.end { self.next_packet()? } else { None } {
                Some(packet) => self.decode(packet)?,
                None if self.failed_frames > 0 && self.first == 0 && self.position <= 0 => {
                    return Err(Cause::damaged("none of its packets can be decoded"));
                }
                None => return Ok(false),
            }
        }
        if self.silence_frames > 0 {
            let frames = self.silence_frames.min(SILENCE_BLOCK_FRAMES);
            self.silence_frames -= frames;
            let kept = self.advance(frames).len();
            self.faults.lost_frames += kept as u64;
            block.append(&mut self.held);
            block.resize(block.len() + kept * channels, 0.0);
            return Ok(true);
        }
        let frames = self.samples.len() / channels;
        let kept = self.advance(frames as i64);
        let padding_start = frames.saturating_sub(self.padding_frames).clamp(kept.start, kept.end);
        if padding_start > kept.start || self.held.len() > MAX_PADDING_FRAMES * channels {
            block.append(&mut self.held);
        }
        block.extend_from_slice(&self.samples[kept.start * channels..padding_start * channels]);
        self.held.extend_from_slice(&self.samples[padding_start * channels..kept.end * channels]);
        self.samples.clear();
        Ok(true)
    }

    fn seek(&mut self, frame: u64) -> Result<Option<u64>, Cause> {
        let pre_roll = PRE_ROLL_S * i64::from(self.spec.rate_hz);
        // Staying inside the stated length leaves joined files, which go on beyond it, to be read through.
        let last = self.spec.frames.map_or(i64::MAX / 2, |frames| frames as i64 - pre_roll);
        let target = i64::try_from(frame).unwrap_or(i64::MAX).min(last);
        if !self.seekable || self.container == Container::Adts || target - self.position < 2 * pre_roll {
            return Ok(None);
        }
        let to =
            SeekTo::Timestamp { ts: self.track.timestamp(target + self.origin - pre_roll), track_id: self.track.id };
        match self.format.seek(SeekMode::Accurate, to) {
            Ok(_) => {}
            Err(Error::SeekError(SeekErrorKind::OutOfRange)) => self.end = i64::MIN,
            Err(Error::IoError(error)) if error.kind() == ErrorKind::UnexpectedEof => self.end = i64::MIN,
            Err(error) => return Err(cause(error)),
        }
        self.track.decoder.reset();
        self.samples.clear();
        self.held.clear();
        // The first Vorbis packet after a jump has no predecessor, and so not its true length.
        (self.first, self.anchors, self.silence_frames) = (target, 2, 0);
        Ok(Some(target as u64))
    }

    fn faults(&self) -> Faults {
        self.faults
    }
}
