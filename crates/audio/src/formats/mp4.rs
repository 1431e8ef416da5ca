//! Which track of an MP4 file is the recording, and which part of it. Symphonia reads neither the tracks' flags, nor edit
//! lists, nor Apple's `iTunSMPB` tag, which is where encoders state their delay.

use std::io::{Seek, SeekFrom};

use super::chunks::Fields;
use super::container::Span;
use crate::Cause;
use crate::input::Input;

const BODY_BYTES: u64 = 256;
const MAX_DEPTH: usize = 6;

#[derive(Default)]
struct Track {
    /// Where the name of its box lies in the file.
    name_position: u64,
    id: u64,
    handler: [u8; 4],
    is_default: bool,
    ticks_per_s: u64,
    duration_ticks: u64,
    /// How long the movie runs before the track starts, in the movie's ticks.
    wait_ticks: u64,
    /// Where each edit starts, in the track's ticks, and how long it is, in the movie's.
    edits: Vec<(u64, u64)>,
}

/// What a file's boxes say about its tracks and their times.
#[derive(Default)]
pub(super) struct Movie {
    ticks_per_s: u64,
    fragmented: bool,
    tracks: Vec<Track>,
    itunes: Option<Span>,
}

impl Movie {
    /// Reads it from a file, and rewinds it.
    pub(super) fn read(input: &mut Input) -> Result<Self, Cause> {
        let mut movie = Self::default();
        movie.read_boxes(input, 0, input.left().unwrap_or(0), 0)?;
        input.rewind()?;
        if movie.tracks.is_empty() {
            return Err(Cause::damaged("it has no index (`moov`), as happens when a recording is cut off"));
        }
        Ok(movie)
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
            if &kind == b"trak" {
                self.tracks.push(Track { name_position: start + 4, ..Track::default() });
            }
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
        match (kind, self.tracks.last_mut()) {
            (b"mvex", _) => self.fragmented = true,
            (b"mvhd", _) => self.ticks_per_s = fields.number(past_dates, 4)?,
            (b"tkhd", Some(track)) => {
                track.id = fields.number(past_dates, 4)?;
                track.is_default = fields.number(3, 1)? & 1 == 1;
            }
            (b"hdlr", Some(track)) if track.handler == [0; 4] => {
                track.handler = (fields.number(8, 4)? as u32).to_be_bytes();
            }
            (b"mdhd", Some(track)) => {
                track.ticks_per_s = fields.number(past_dates, 4)?;
                track.duration_ticks = fields.number(past_dates + 4, wide)?;
            }
            (b"elst", Some(track)) => {
                for at in (0..fields.number(4, 4)?.min(8) as usize).map(|index| 8 + index * (2 * wide + 4)) {
                    let (Ok(duration), Ok(start)) = (fields.number(at, wide), fields.number(at + wide, wide)) else {
                        break;
                    };
                    // An edit that starts at -1 is empty.
                    if start >> (8 * wide - 1) == 0 {
                        track.edits.push((start, duration));
                    } else if track.edits.is_empty() {
                        track.wait_ticks = track.wait_ticks.saturating_add(duration);
                    }
                }
            }
            (b"----", _) => self.itunes = self.itunes.or(itunes_span(&String::from_utf8_lossy(&fields.bytes))),
            _ => {}
        }
        Ok(())
    }

    /// The sound track that a player would choose.
    fn sound(&self) -> Result<&Track, Cause> {
        let sounds = self.tracks.iter().filter(|track| &track.handler == b"soun");
        sounds.min_by_key(|track| !track.is_default).ok_or(Cause::NoSound)
    }

    pub(super) fn sound_id(&self) -> Result<u32, Cause> {
        Ok(self.sound()?.id as u32)
    }

    /// Spoils the names of the other tracks' boxes, so that Symphonia passes them over. It would read every picture, and
    /// take quadratic time where their rate varies. Fragments refer to all tracks, so there they stay.
    pub(super) fn hide_other_tracks(&self, input: &mut Input) -> Result<(), Cause> {
        let id = self.sound()?.id;
        let others = self.tracks.iter().filter(|track| track.id != id && !self.fragmented);
        input.blank_out(others.map(|track| track.name_position).collect());
        Ok(())
    }

    pub(super) fn span(&self, rate_hz: u32) -> Result<Span, Cause> {
        let track = self.sound()?;
        let frames = |ticks: u64, per_s: u64| (ticks as f64 * f64::from(rate_hz) / per_s.max(1) as f64).round() as u64;
        let has_picture = self.tracks.iter().any(|track| &track.handler == b"vide");
        let after_picture = has_picture.then(|| frames(track.wait_ticks, self.ticks_per_s));
        let (start, duration) = match track.edits[..] {
            [] => (0, 0),
            [edit] => edit,
            _ => return Err(Cause::Unsupported("an edit list with cuts".into())),
        };
        if let Some(span) = self.itunes.filter(|_| start == 0) {
            return Ok(Span { after_picture, ..span });
        }
        let rest = frames(track.duration_ticks.saturating_sub(start), track.ticks_per_s);
        let edited = frames(duration, self.ticks_per_s);
        // The movie's ticks are often milliseconds. Where the edit just runs to the track's end, that end is more exact.
        let to_the_end = duration == 0 || edited.saturating_add(frames(1, self.ticks_per_s)) >= rest;
        let length = Some(if to_the_end { rest } else { edited }).filter(|&length| length > 0 && !self.fragmented);
        Ok(Span { origin: frames(start, track.ticks_per_s).min(1 << 62) as i64, frames: length, after_picture })
    }
}

/// The tag's text is hexadecimal numbers: 0, the delay, the padding and the length.
fn itunes_span(tag: &str) -> Option<Span> {
    let (_, value) = tag.split_once("iTunSMPB")?.1.split_once("data")?;
    let words = value.split([' ', '\0']).filter(|word| word.len() >= 8);
    let numbers: Vec<u64> = words.map_while(|word| u64::from_str_radix(word, 16).ok()).collect();
    let &[_, delay, _, frames, ..] = &numbers[..] else { return None };
    let origin = u32::try_from(delay).ok()?.into();
    Some(Span { origin, frames: Some(frames).filter(|&frames| frames > 0), after_picture: None })
}
