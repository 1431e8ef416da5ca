//! Streaming one recording, or both sides of a pair, as rows of bounded length.

use auricle_audio::MonoReader;
use auricle_corpus::{Sound, Utterance};
use auricle_lists::{Entry, transcript_fits};
use auricle_signal::mix::{power, scale};

use crate::item::Item;
use crate::judge::{self, Doubt, Use};
use crate::labels;
use crate::pair::{self, Alignment};
use crate::settings::Settings;

/// The length over which loudness is compared, in looking for a pause to cut at.
const PAUSE_S: f64 = 0.1;

/// One signal, decoded only as far as it is needed.
struct Side {
    reader: MonoReader,
    buffer: Vec<f32>,
    decoded: u64,
    ended: bool,
}

impl Side {
    fn open(entry: &Entry, settings: &Settings) -> Result<Self, Doubt> {
        let reader = entry.open(settings.sample_rate, settings.channel())?;
        check_length(reader.expected_samples().unwrap_or(0), settings)?;
        Ok(Self { reader, buffer: Vec::new(), decoded: 0, ended: false })
    }

    /// Decodes until more than `samples` are at hand, or the recording ends.
    fn fill(&mut self, samples: usize, settings: &Settings) -> Result<(), Doubt> {
        let left = self.reader.expected_samples().unwrap_or(0).saturating_sub(self.decoded);
        self.buffer.reserve((left as usize).min(samples.saturating_sub(self.buffer.len())));
        while !self.ended && self.buffer.len() <= samples {
            let block = self.reader.next_block()?.unwrap_or_default();
            judge::level(block)?;
            self.buffer.extend_from_slice(block);
            self.decoded += block.len() as u64;
            self.ended = block.is_empty();
        }
        check_length(self.decoded, settings)
    }

    fn take(&mut self, samples: usize) -> Vec<f32> {
        let rest = self.buffer.split_off(samples.min(self.buffer.len()));
        std::mem::replace(&mut self.buffer, rest)
    }

    /// Decodes and drops the rest, to learn its length and its faults.
    fn drain(&mut self, settings: &Settings) -> Result<(), Doubt> {
        while !self.ended {
            self.buffer.clear();
            self.fill(0, settings)?;
        }
        Ok(())
    }
}

fn check_length(samples: u64, settings: &Settings) -> Result<(), Doubt> {
    let limit = settings.max_recording_hours;
    if settings.seconds(samples) > limit * 3600.0 {
        return Err(Doubt::new("too-long", format!("it is longer than featurize.max_recording_hours ({limit})")));
    }
    Ok(())
}

fn on_noisy_side(item: &Item, doubt: Doubt) -> Doubt {
    let place = item.noisy.as_ref().map(|noisy| noisy.0.location.to_string()).unwrap_or_default();
    Doubt { detail: format!("its noisy side, {place}: {}", doubt.detail), ..doubt }
}

/// The rows of one recording. An `Err` rejects the recording, with any rows that it has given already.
pub struct Pieces<'a> {
    item: &'a Item,
    settings: &'a Settings,
    clean: Side,
    noisy: Option<Side>,
    alignment: Alignment,
    text: Option<String>,
    max_samples: usize,
    /// Where the next piece starts in the clean side, and its number.
    start: u64,
    number: u32,
    silent: u32,
    ended: bool,
    /// What was mended or tolerated. It is complete after the last piece.
    pub doubts: Vec<Doubt>,
}

impl<'a> Pieces<'a> {
    pub fn open(item: &'a Item, settings: &'a Settings) -> Result<Self, Doubt> {
        let clean = Side::open(&item.entry, settings)?;
        let noisy = item.noisy.as_ref().map(|noisy| Side::open(&noisy.0, settings)).transpose();
        let mut pieces = Self {
            item,
            settings,
            clean,
            noisy: noisy.map_err(|doubt| on_noisy_side(item, doubt))?,
            alignment: Alignment::default(),
            text: item.text.clone(),
            max_samples: settings.samples(match item.sound {
                Sound::Speech => settings.max_piece_s,
                Sound::Noise => settings.max_noise_piece_s,
                Sound::Room => judge::LONGEST_RESPONSE_S,
            }),
            start: 0,
            number: 0,
            silent: 0,
            ended: false,
            doubts: Vec::new(),
        };
        pieces.keep_transcript_whole()?;
        pieces.align()?;
        Ok(pieces)
    }

    /// Nothing says where a transcript could be cut, so its audio stays whole, or else loses the transcript.
    fn keep_transcript_whole(&mut self) -> Result<(), Doubt> {
        let Some(text) = &self.item.text else { return Ok(()) };
        let limit = self.max_samples.max(self.settings.samples(self.settings.max_transcribed_s));
        self.fill(limit)?;
        let seconds = self.settings.seconds(self.clean.buffer.len() as u64);
        let doubt = if self.clean.buffer.len() > limit {
            let detail = "it is longer than featurize.max_transcribed_s, so its pieces have no transcript";
            Doubt::new("transcript-dropped", detail)
        } else if !transcript_fits(text, seconds) {
            let words = text.split_whitespace().count();
            let detail = format!("nobody says these {words} words in {seconds:.1} s, so it has no transcript");
            Doubt::new("transcript-too-long", detail)
        } else {
            self.max_samples = limit;
            return Ok(());
        };
        self.text = None;
        self.doubts.push(doubt);
        Ok(())
    }

    fn align(&mut self) -> Result<(), Doubt> {
        self.fill(self.max_samples + 2 * self.settings.samples(self.settings.max_pair_delay_s))?;
        let Some(noisy) = &mut self.noisy else { return Ok(()) };
        if judge::is_silent(&self.clean.buffer) {
            return Ok(());
        }
        if noisy.ended && judge::is_silent(&noisy.buffer) {
            return Err(on_noisy_side(self.item, Doubt::new("silent", "it holds no sound")));
        }
        self.alignment = pair::align(&self.clean.buffer, &noisy.buffer, self.settings, &mut self.doubts);
        let shift = self.alignment.delay_samples;
        noisy.take(shift.max(0).unsigned_abs());
        self.start = self.clean.take(shift.min(0).unsigned_abs()).len() as u64;
        Ok(())
    }

    fn fill(&mut self, samples: usize) -> Result<(), Doubt> {
        self.clean.fill(samples, self.settings)?;
        let noisy = self.noisy.iter_mut().try_for_each(|noisy| noisy.fill(samples, self.settings));
        noisy.map_err(|doubt| on_noisy_side(self.item, doubt))
    }

    /// The next row and its number within the recording. Silent pieces are left out.
    pub fn next(&mut self) -> Result<Option<(Utterance, u32)>, Doubt> {
        while !self.ended {
            self.fill(self.max_samples)?;
            let at_hand = self.noisy.iter().fold(self.clean.buffer.len(), |least, noisy| least.min(noisy.buffer.len()));
            self.ended = at_hand <= self.max_samples;
            let length = if self.ended { at_hand } else { self.pause() };
            let (row, number) = (self.take(length), self.number);
            self.start += length as u64;
            self.number += 1;
            let silent = judge::is_silent(&row.samples);
            self.silent += u32::from(silent);
            if self.ended {
                self.conclude()?;
            }
            if !silent {
                if self.item.sound == Sound::Room {
                    judge::response(&row.samples, self.ended)?;
                }
                return Ok(Some((row, number)));
            }
        }
        Ok(None)
    }

    /// The quietest place from half to three quarters of the longest piece. What follows is then never a scrap.
    fn pause(&self) -> usize {
        let width = self.settings.samples(PAUSE_S);
        let places = (self.max_samples / 2..=self.max_samples * 3 / 4).step_by(width / 2);
        let loudness = places.map(|place| (power(&self.clean.buffer[place - width / 2..place + width / 2]), place));
        loudness.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(self.max_samples, |(_, place)| place)
    }

    fn take(&mut self, length: usize) -> Utterance {
        let id = &self.item.entry.id;
        let mut noisy = self.noisy.as_mut().map(|noisy| noisy.take(length));
        noisy.iter_mut().filter(|_| self.alignment.inverted).for_each(|noisy| scale(noisy, -1.0));
        let (start_s, length_s) = (self.settings.seconds(self.start), self.settings.seconds(length as u64));
        Utterance {
            id: if self.ended && self.number == 0 { id.clone() } else { format!("{id}#{:05}", self.number) },
            speaker: self.item.speaker.clone(),
            samples: self.clean.take(length),
            noisy,
            noise: (self.item.sound == Sound::Noise).then(|| self.item.speaker.clone()),
            text: self.text.clone(),
            spans: self.item.spans.as_ref().map(|spans| labels::within(spans, start_s, length_s)),
            ..Utterance::default()
        }
    }

    /// The verdict on the whole recording.
    fn conclude(&mut self) -> Result<(), Doubt> {
        let (item, settings) = (self.item, self.settings);
        self.clean.drain(settings)?;
        let usage = Use { clean: item.sound == Sound::Speech, whole: self.text.is_some() || self.noisy.is_some() };
        self.doubts.extend(judge::notes(&self.clean.reader.notes(), usage, settings)?);
        if let Some(noisy) = &mut self.noisy {
            let notes = noisy
                .drain(settings)
                .and_then(|()| judge::notes(&noisy.reader.notes(), Use { clean: false, ..usage }, settings));
            let notes = notes.map_err(|doubt| on_noisy_side(item, doubt))?;
            self.doubts.extend(notes.into_iter().map(|doubt| on_noisy_side(item, doubt)));
            self.doubts.extend(pair::lengths(self.clean.decoded, noisy.decoded, self.alignment, settings)?);
        }
        if self.silent == self.number {
            return Err(Doubt::new("silent", "it holds no sound"));
        }
        if self.silent > 0 {
            let detail = format!("{} of its {} pieces hold no sound, and were left out", self.silent, self.number);
            self.doubts.push(Doubt::new("silent-pieces", detail));
        }
        Ok(())
    }
}
