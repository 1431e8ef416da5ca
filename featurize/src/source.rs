//! The recordings of speech, of noise or of rooms, cut into units of work.

use std::ops::Range;
use std::path::Path;

use auricle_audio::Location;
use auricle_corpus::{Part, Sound};
use auricle_lists::{Entries, Entry};

use crate::key::{Key, UNKNOWN_SPEAKER, runs, sorted_by};
use crate::settings::Settings;
use crate::split;

/// Even a small corpus has this many units, to keep threads and shards busy.
const MIN_UNITS: usize = 32;

/// A unit ends at this many recordings or bytes. That bounds a shard's footer, and what a stop throws away.
const MAX_UNIT_ENTRIES: usize = 256;
const MAX_UNIT_BYTES: u64 = 64 << 20;

/// A file of this size is likely to be cut into pieces.
const LONG_FILE_BYTES: u64 = 4 << 20;

#[derive(Default)]
pub struct Source {
    pub sound: Sound,
    entries: Entries,
    /// The entries that are used, each with the part that it is likely to end in.
    used: Vec<(u32, Part)>,
    /// Ranges of `used`: neighbours that one thread encodes into the same files. They depend on the corpus alone.
    units: Vec<Range<usize>>,
}

impl Source {
    pub fn new(entries: Entries, sound: Sound, keep: impl Fn(&str) -> bool, settings: &Settings) -> Self {
        let used = entries.ids().zip(0..).filter(|(id, _)| keep(id)).map(|(_, index)| (index, Part::Train)).collect();
        let mut source = Self { sound, entries, used, units: Vec::new() };
        source.cut();
        source.guess_parts(settings);
        source
    }

    pub fn recordings(&self) -> usize {
        self.used.len()
    }

    pub fn units(&self) -> usize {
        self.units.len()
    }

    /// A unit's entries in id order, each with the part that it is likely to end in.
    pub fn unit(&self, unit: usize) -> impl Iterator<Item = (Entry, Part)> {
        self.units[unit].clone().map(|row| (self.entry(row), self.used[row].1))
    }

    /// An entry's speaker, and what keeps its rows together in a split that is not by speaker.
    /// The "speaker" of noise or of a room is its kind: its folder, else its name.
    pub fn groups<'a>(&self, entry: &'a Entry) -> (&'a str, &'a str) {
        let speaker = entry.speaker.as_deref().filter(|speaker| !speaker.is_empty());
        if self.sound == Sound::Speech {
            return (speaker.unwrap_or(UNKNOWN_SPEAKER), &entry.id);
        }
        let recording = entry.recording.as_deref().unwrap_or(&entry.id);
        (speaker.or_else(|| recording.rsplit('/').nth(1)).unwrap_or(recording), recording)
    }

    fn entry(&self, row: usize) -> Entry {
        self.entries.get(self.used[row].0 as usize).expect("`used` was made from the entries")
    }

    fn cut(&mut self) {
        let most = self.used.len().div_ceil(MIN_UNITS).min(MAX_UNIT_ENTRIES);
        let (mut start, mut unit_bytes) = (0, 0);
        for end in 1..=self.used.len() {
            unit_bytes += own_bytes(&self.entry(end - 1));
            if end - start == most || unit_bytes >= MAX_UNIT_BYTES || end == self.used.len() {
                self.units.push(start..end);
                (start, unit_bytes) = (end, 0);
            }
        }
    }

    /// Splits the listing as if every recording gave one row. `--finish` splits the real rows, mostly alike.
    fn guess_parts(&mut self, settings: &Settings) {
        let key = |entry: Entry| {
            let (speaker, recording) = self.groups(&entry);
            Key::new(settings.seed, &entry.id, speaker, recording, 0)
        };
        let keys: Vec<Key> = (0..self.used.len()).map(|row| key(self.entry(row))).collect();
        let parts = match self.sound {
            Sound::Speech => split::speech(&keys, settings).0,
            sound => split::by_recording(&keys, sound, settings).0,
        };
        self.used.iter_mut().zip(parts).for_each(|((_, likely), part)| *likely = part);
        // A speaker with a few long recordings keeps aside the first pieces of one.
        for rows in runs(&keys, &sorted_by(&keys, |key| *key), |key| key.speaker) {
            let first =
                rows.iter().map(|&row| row as usize).find(|&row| matches!(self.used[row].1, Part::Train | Part::Aside));
            if let Some(first) = first.filter(|&row| own_bytes(&self.entry(row)) > LONG_FILE_BYTES) {
                self.used[first].1 = Part::Aside;
            }
        }
    }
}

pub fn file(entry: &Entry) -> Option<&Path> {
    match &entry.location {
        Location::File(path) => Some(path),
        Location::Command { .. } => None,
    }
}

pub fn file_bytes(entry: &Entry) -> u64 {
    file(entry).and_then(|path| path.metadata().ok()).map_or(0, |found| found.len())
}

/// A segment is a small part of its file, so it counts as what it would take in 16-bit samples at 16 kHz.
fn own_bytes(entry: &Entry) -> u64 {
    entry
        .duration_s
        .map_or_else(|| file_bytes(entry), |duration_s| ((duration_s * 32_000.0) as u64).min(MAX_UNIT_BYTES))
}
