//! Which part of an MP4 track is the recording. Symphonia reads neither edit lists nor Apple's `iTunSMPB` tag, which is
//! where encoders state their delay.

use std::collections::HashMap;
use std::io::{Seek, SeekFrom};

use super::chunks::Fields;
use crate::Cause;
use crate::input::Input;

const BODY_BYTES: u64 = 256;
const MAX_DEPTH: usize = 6;

/// The frames of a track that are not the encoder's delay or padding.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Span {
    pub(super) delay: u64,
    pub(super) frames: Option<u64>,
}

#[derive(Default)]
struct TrackTimes {
    ticks_per_s: u64,
    duration_ticks: u64,
    /// Where the edit starts, in the track's ticks, and how long it is, in the movie's.
    edit: Option<(u64, u64)>,
}

/// What a file's boxes say about time.
#[derive(Default)]
pub(super) struct Times {
    movie_ticks_per_s: u64,
    fragmented: bool,
    tracks: HashMap<u64, TrackTimes>,
    current_track: u64,
    itunes: Option<Span>,
}

impl Times {
    /// Reads them from a file, and rewinds it.
    pub(super) fn read(input: &mut Input) -> Result<Self, Cause> {
        let mut times = Self::default();
        times.read_boxes(input, 0, input.left().unwrap_or(0), 0)?;
        input.rewind()?;
        if times.tracks.is_empty() {
            return Err(Cause::damaged("it has no index (`moov`), as happens when a recording is cut off"));
        }
        Ok(times)
    }

    fn read_boxes(&mut self, input: &mut Input, mut start: u64, end: u64, depth: usize) -> Result<(), Cause> {
        while start + 8 <= end && depth < MAX_DEPTH {
            input.seek(SeekFrom::Start(start))?;
            let mut fields =
                Fields { bytes: input.peek(BODY_BYTES.min(end - start) as usize)?.to_vec(), big_endian: true };
            let kind = (fields.number(4, 4)? as u32).to_be_bytes();
            let (header, size) = match fields.number(0, 4)? {
                0 => (8, end - start),
                1 => (16, fields.number(8, 8)?),
                size => (8, size),
            };
            if size < header {
                break;
            }
            let (body, next) = (start + header, start.saturating_add(size).min(end));
            fields.bytes.truncate((next - start).min(BODY_BYTES) as usize);
            fields.bytes.drain(..header as usize);
            match &kind {
                b"moov" if depth == 0 => return self.read_boxes(input, body, next, 1),
                b"trak" | b"edts" | b"mdia" | b"udta" | b"ilst" => self.read_boxes(input, body, next, depth + 1)?,
                b"meta" => self.read_boxes(input, body + 4, next, depth + 1)?,
                _ => self.take(&kind, &fields)?,
            }
            start = next;
        }
        Ok(())
    }

    fn take(&mut self, kind: &[u8; 4], fields: &Fields) -> Result<(), Cause> {
        // Version 1 of a box has times of 8 bytes. The three headers start with a version and two dates.
        let wide = if fields.bytes.first() == Some(&1) { 8 } else { 4 };
        let past_dates = 4 + 2 * wide;
        match kind {
            b"mvex" => self.fragmented = true,
            b"mvhd" => self.movie_ticks_per_s = fields.number(past_dates, 4)?,
            b"tkhd" => self.current_track = fields.number(past_dates, 4)?,
            b"mdhd" => {
                let track = self.tracks.entry(self.current_track).or_default();
                track.ticks_per_s = fields.number(past_dates, 4)?;
                track.duration_ticks = fields.number(past_dates + 4, wide)?;
            }
            b"elst" => {
                let offsets = (0..fields.number(4, 4)?.min(8) as usize).map(|index| 8 + index * (2 * wide + 4));
                let edits =
                    offsets.map_while(|at| fields.number(at + wide, wide).ok().zip(fields.number(at, wide).ok()));
                // An edit that starts at -1 is empty: it only places the track against a video.
                let edits: Vec<_> = edits.filter(|(start, _)| start >> (8 * wide - 1) == 0).collect();
                let edit = edits.first().map(|&(start, duration)| (start, if edits.len() == 1 { duration } else { 0 }));
                self.tracks.entry(self.current_track).or_default().edit = edit;
            }
            b"----" => self.itunes = self.itunes.or(itunes_span(&String::from_utf8_lossy(&fields.bytes))),
            _ => {}
        }
        Ok(())
    }

    pub(super) fn span(&self, track_id: u32, rate_hz: u32) -> Span {
        let Some(track) = self.tracks.get(&u64::from(track_id)) else { return Span::default() };
        let frames = |ticks: u64, per_s: u64| (ticks as f64 * f64::from(rate_hz) / per_s.max(1) as f64).round() as u64;
        let (start, duration) = track.edit.unwrap_or_default();
        if let Some(span) = self.itunes.filter(|_| start == 0) {
            return span;
        }
        let rest = frames(track.duration_ticks.saturating_sub(start), track.ticks_per_s);
        let edited = frames(duration, self.movie_ticks_per_s);
        // The movie's ticks are often milliseconds. Where the edit just runs to the track's end, that end is more exact.
        let to_the_end = duration == 0 || edited.saturating_add(frames(1, self.movie_ticks_per_s)) >= rest;
        let length = Some(if to_the_end { rest } else { edited }).filter(|&length| length > 0 && !self.fragmented);
        Span { delay: frames(start, track.ticks_per_s), frames: length }
    }
}

/// The tag's text is hexadecimal numbers: 0, the delay, the padding and the length.
fn itunes_span(tag: &str) -> Option<Span> {
    let (_, value) = tag.split_once("iTunSMPB")?.1.split_once("data")?;
    let words = value.split([' ', '\0']).filter(|word| word.len() >= 8);
    let numbers: Vec<u64> = words.map_while(|word| u64::from_str_radix(word, 16).ok()).collect();
    let &[_, delay, _, frames, ..] = &numbers[..] else { return None };
    Some(Span { delay, frames: Some(frames).filter(|&frames| frames > 0) })
}
