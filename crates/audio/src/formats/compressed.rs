//! Compressed formats. Symphonia gives packets and decodes them; this puts each at its place in time, so that the
//! encoder's delay and padding go and a lost packet shifts nothing.

use symphonia::core::packet::Packet;

use super::container::{Container, Span};
use super::packets::{Next, Packets};
use super::track::Track;
use super::{Decoder, Faults, Spec};
use crate::Cause;
use crate::input::Input;

/// Lossy decoders need earlier packets to settle. MP3's bit reservoir reaches back half a second.
const PRE_ROLL_S: i64 = 1;
/// Muxers copy the wobble of their source's timestamps into Ogg. Only more than this is a loss; a page holds more.
const OGG_JITTER_MS: u64 = 15;
/// A recorder's clock wobbles more.
const CLOCK_JITTER_MS: u64 = 50;
/// More undecodable audio in a row is not bridged.
const MAX_GAP_S: i64 = 30;
/// A recorder may wait or pause for this long in all.
const MAX_PAUSES_S: u64 = 3600;
/// No encoder pads by more. Where more follows the stated end, the header was wrong, as where more was joined on.
const MAX_PADDING_FRAMES: usize = 8192;
const SILENCE_BLOCK_FRAMES: i64 = 4096;

/// Positions are frames of the recording, so the encoder's delay lies below 0.
pub(super) struct Compressed {
    container: Container,
    packets: Packets,
    track: Track,
    spec: Spec,
    origin: i64,
    /// Of a video: the silence before the recording, and how much of it is still to be given.
    wait_frames: Option<u64>,
    wait_left: u64,
    /// The position of the next frame to be decoded. Frames outside `first..end` are dropped.
    position: i64,
    first: i64,
    end: i64,
    /// For this many more packets, the position is taken from the timestamp and not counted.
    anchors: u8,
    packets_seen: u64,
    /// How far the recorder's clock has crept ahead of the count. A video's sound must follow the clock, and has none.
    drift_frames: i64,
    /// Frames of packets that failed since the last good one.
    failed_frames: i64,
    /// A decoded packet that waits for the silence before it to be given, and how many of its frames are padding.
    samples: Vec<f32>,
    padding_frames: usize,
    silence_frames: i64,
    silence_is_loss: bool,
    /// What was marked as padding. It is dropped if the file ends here.
    held: Vec<f32>,
    faults: Faults,
}

impl Compressed {
    pub(super) fn new(container: Container, packets: Packets, track: Track, span: Span) -> Result<Self, Cause> {
        let spec = Spec { frames: span.frames, has_picture: span.after_picture.is_some(), ..track.spec }.checked()?;
        let rate_hz = u64::from(spec.rate_hz);
        let wait_left = span.after_picture.unwrap_or(0);
        if wait_left > MAX_PAUSES_S * rate_hz {
            let wait_s = wait_left / rate_hz;
            return Err(Cause::AbsurdHeader(format!("a start at {wait_s} s; the limit is {MAX_PAUSES_S} s")));
        }
        let slack_frames = match container {
            Container::Ogg => OGG_JITTER_MS * rate_hz / 1000,
            // ffmpeg counts a short last packet as a whole one.
            Container::Caf => MAX_PADDING_FRAMES as u64,
            _ if container.has_clock() => CLOCK_JITTER_MS * rate_hz / 1000,
            _ => 0,
        };
        Ok(Self {
            container,
            packets,
            track,
            spec,
            origin: span.origin,
            wait_frames: span.after_picture,
            wait_left,
            position: 0,
            first: 0,
            end: span.frames.filter(|_| container == Container::Mp4).map_or(i64::MAX, |frames| frames as i64),
            anchors: 1,
            packets_seen: 0,
            drift_frames: 0,
            failed_frames: 0,
            samples: Vec::new(),
            padding_frames: 0,
            silence_frames: 0,
            silence_is_loss: true,
            held: Vec::new(),
            faults: Faults { slack_frames, ..Faults::default() },
        })
    }

    /// Ogg files may be joined end to end, each with its own rate and channels.
    fn start_next_link(&mut self) -> Result<(), Cause> {
        self.track = Track::new(self.packets.format(), self.container, None)?;
        self.packets.follow(self.track.id);
        self.position -= (self.held.len() / self.spec.channels) as i64;
        self.held.clear();
        self.spec = Spec { frames: self.spec.frames, ..self.track.spec };
        self.first = self.first.max(self.position);
        self.origin = self.track.origin() - self.position;
        self.anchors = 1;
        Ok(())
    }

    /// Decodes a packet, and works out how much silence must come before it.
    fn decode(&mut self, packet: Packet) -> Result<(), Cause> {
        let stated = self.track.frames(packet.pts.get()) - self.origin;
        let stated_frames = self.track.frames(packet.block_dur().get() as i64).max(0);
        self.padding_frames = packet.trim_end.get() as usize;
        // A fragmented MP4 file places its sound against the picture by a long first packet.
        let is_late_start = self.container == Container::Mp4 && self.wait_frames.is_some() && self.packets_seen == 1;
        self.packets_seen += 1;
        let is_exact = is_late_start || (self.anchors > 0 && self.container.has_clock());
        let slack_frames = if is_exact { 0 } else { self.faults.slack_frames as i64 };
        if self.anchors > 0 {
            self.anchors -= 1;
            self.position = stated.min(self.first);
            (self.failed_frames, self.drift_frames) = (0, 0);
        }
        let good = self.track.decode(packet, &mut self.samples);
        let ahead = stated - self.position - self.drift_frames;
        let gap = if ahead > slack_frames { ahead } else { self.failed_frames };
        self.check_gap(gap)?;
        if !good {
            self.samples.clear();
            self.failed_frames = gap + stated_frames;
            return Ok(());
        }
        self.silence_is_loss = !is_late_start || self.failed_frames > 0;
        self.silence_frames = gap;
        self.failed_frames = 0;
        if self.container.has_clock() && self.wait_frames.is_none() {
            self.drift_frames = (stated - self.position - gap).max(0);
        }
        if let Some(frames) = self.spec.frames.filter(|_| !self.container.marks_padding()) {
            let end = self.position + gap + (self.samples.len() / self.spec.channels) as i64;
            self.padding_frames = (end - frames as i64).max(0) as usize;
        }
        Ok(())
    }

    fn check_gap(&self, frames: i64) -> Result<(), Cause> {
        let rate_hz = self.spec.rate_hz;
        let undecodable = if self.container.has_clock() { self.failed_frames } else { frames };
        if undecodable > MAX_GAP_S * i64::from(rate_hz) {
            return Err(Cause::Damaged(format!("more than {MAX_GAP_S} s of it in a row cannot be decoded")));
        }
        if self.faults.lost_frames + frames as u64 > MAX_PAUSES_S * u64::from(rate_hz) {
            return Err(Cause::Damaged(format!("its timestamps skip more than {MAX_PAUSES_S} s")));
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

impl Decoder for Compressed {
    fn spec(&self) -> Spec {
        Spec { frames: self.spec.frames.map(|frames| frames + self.wait_frames.unwrap_or(0)), ..self.spec }
    }

    fn read(&mut self, block: &mut Vec<f32>) -> Result<bool, Cause> {
        let channels = self.spec.channels;
        if self.wait_left > 0 {
            let frames = self.wait_left.min(SILENCE_BLOCK_FRAMES as u64);
            self.wait_left -= frames;
            block.resize(block.len() + frames as usize * channels, 0.0);
            return Ok(true);
        }
        if self.silence_frames == 0 && self.samples.is_empty() {
            match if self.position < self.end { self.packets.next()? } else { Next::End { early: false } } {
                Next::Packet(packet) => self.decode(packet)?,
                Next::Link => return self.start_next_link().map(|()| true),
                Next::End { .. } if self.failed_frames > 0 && self.first == 0 && self.position <= 0 => {
                    return Err(Cause::damaged("none of its packets can be decoded"));
                }
                Next::End { early } => {
                    self.faults.cut_off = early;
                    return Ok(false);
                }
            }
        }
        if self.silence_frames > 0 {
            let frames = self.silence_frames.min(SILENCE_BLOCK_FRAMES);
            self.silence_frames -= frames;
            let kept = self.advance(frames).len();
            if self.silence_is_loss {
                self.faults.lost_frames += kept as u64;
            }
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
        let wait_frames = self.wait_frames.unwrap_or(0);
        let target = i64::try_from(frame.saturating_sub(wait_frames)).unwrap_or(i64::MAX).min(last);
        if target - self.position < 2 * pre_roll
            || !self.packets.seek(self.track.timestamp(target + self.origin - pre_roll))?
        {
            return Ok(None);
        }
        self.track.decoder.reset();
        self.samples.clear();
        self.held.clear();
        // The first Vorbis packet after a jump has no predecessor, and so not its true length.
        (self.first, self.anchors, self.silence_frames) = (target, 2, 0);
        self.wait_left = 0;
        Ok(Some(target as u64 + wait_frames))
    }

    fn faults(&self) -> Faults {
        self.faults
    }

    fn next_part(&mut self) -> Result<Option<Input>, Cause> {
        Ok(self.packets.next_part())
    }
}
