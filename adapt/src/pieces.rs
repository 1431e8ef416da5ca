//! A source of audio as pieces of a few seconds, and which of them are held apart.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use auricle_audio::{Channel, Location};
use auricle_lists::{Entry, Options};
use auricle_signal::random;
use auricle_stage::fingerprint::{self, Fingerprint};
use auricle_stage::{note, signals, usage};

/// DNSMOS rates a piece of this length in one window.
pub const PIECE_S: usize = 10;
const SHORTEST_PIECE_S: usize = 1;

/// One part in this many is held apart.
const HELD_EVERY: usize = 5;
/// With fewer recordings than [`HELD_EVERY`], stretches of this many pieces are held apart instead.
const STRETCH_PIECES: usize = 3;

pub struct Piece {
    /// Its recording's id, and its time there.
    pub name: String,
    pub samples: Vec<f32>,
    pub is_held_out: bool,
}

pub struct Source {
    pub path: PathBuf,
    /// In a random order, so that the first ones stand for all.
    entries: Vec<Entry>,
    /// Each one's number in that order, by its [`origin`]. The segments and the channels of one file are one recording.
    recordings: BTreeMap<String, usize>,
}

impl Source {
    pub fn list(path: &Path, options: &Options) -> Result<Self> {
        let listing = auricle_lists::list(path, options)?;
        listing.rejected.iter().for_each(|fault| note!("passing over {}: {}", fault.place, fault.detail));
        let mut entries = listing.entries;
        entries.sort_by_cached_key(|entry| random::hash(0, "order", &entry.id));
        let mut recordings = BTreeMap::new();
        for entry in &entries {
            let number = recordings.len();
            recordings.entry(origin(entry)).or_insert(number);
        }
        Ok(Self { path: path.into(), entries, recordings })
    }

    pub fn fingerprint(&self) -> String {
        let mut all = Fingerprint::default();
        for recording in self.recordings.keys() {
            // A command stands for its own output, and a file that cannot be read is reported when its turn comes.
            all.add(fingerprint::of_file(Path::new(recording)).unwrap_or_else(|_| recording.clone()));
        }
        for Entry { id, start_s, duration_s, channel, headerless, .. } in &self.entries {
            all.add(serde_json::json!([id, start_s, duration_s, channel, headerless]).to_string());
        }
        all.finish()
    }

    /// Calls `visit` with about `most_minutes` of pieces at `rate_hz`, or all there are. Each entry gets an even share.
    pub fn each_piece(
        &self,
        rate_hz: u32,
        most_minutes: usize,
        mut visit: impl FnMut(Piece) -> Result<()>,
    ) -> Result<()> {
        let mut samples_left = most_minutes * 60 * rate_hz as usize;
        let (mut pieces, mut faults) = (0, Vec::new());
        for (done, entry) in self.entries.iter().enumerate() {
            if samples_left == 0 {
                break;
            }
            let share = samples_left.div_ceil(self.entries.len() - done).div_ceil(PIECE_S * rate_hz as usize);
            let recording = self.recordings[&origin(entry)];
            let mut cutter = Cutter::open(entry, rate_hz);
            for number in 0..share {
                signals::check()?;
                let samples = match cutter.as_mut().map_err(|error| error.to_string()).and_then(Cutter::next_piece) {
                    Ok(samples) if samples.len() >= SHORTEST_PIECE_S * rate_hz as usize => samples,
                    Ok(_) => break,
                    Err(fault) => {
                        faults.push(fault);
                        break;
                    }
                };
                let part = if self.recordings.len() >= HELD_EVERY { recording } else { pieces / STRETCH_PIECES };
                pieces += 1;
                samples_left = samples_left.saturating_sub(samples.len());
                let name = format!("{}-{:05}s", auricle_lists::safe_path(&entry.id).display(), number * PIECE_S);
                visit(Piece { name, samples, is_held_out: part % HELD_EVERY == 1 })?;
            }
        }
        match faults.first() {
            Some(fault) if pieces == 0 => {
                return Err(usage(format!("nothing in {} can be read: {fault}", self.path.display())));
            }
            _ => faults.iter().for_each(|fault| note!("passing over {fault}")),
        }
        Ok(())
    }
}

fn origin(entry: &Entry) -> String {
    match &entry.location {
        Location::File(path) => path.to_string_lossy().into_owned(),
        Location::Command { line, .. } => line.clone(),
    }
}

/// Takes each piece from the next channel in turn, since a model hears each alone, as it does the two sides of a call.
struct Cutter {
    /// Each with the samples that it has given beyond the last piece.
    channels: Vec<(auricle_audio::MonoReader, Vec<f32>)>,
    piece_samples: usize,
}

impl Cutter {
    const MOST_CHANNELS: usize = 2;

    fn open(entry: &Entry, rate_hz: u32) -> Result<Self, auricle_audio::Error> {
        let first = entry.open(rate_hz, Channel::Only(0))?;
        let count = if entry.channel.is_some() { 1 } else { first.reader().channels().min(Self::MOST_CHANNELS) };
        let readers =
            [Ok(first)].into_iter().chain((1..count).map(|channel| entry.open(rate_hz, Channel::Only(channel))));
        let channels = readers.map(|reader| Ok((reader?, Vec::new()))).collect::<Result<_, auricle_audio::Error>>()?;
        Ok(Self { channels, piece_samples: PIECE_S * rate_hz as usize })
    }

    /// It is short at the recording's end, and empty after that.
    fn next_piece(&mut self) -> Result<Vec<f32>, String> {
        let mut piece = Vec::new();
        for (reader, samples) in &mut self.channels {
            while samples.len() < self.piece_samples
                && let Some(block) = reader.next_block().map_err(|error| error.to_string())?
            {
                samples.extend_from_slice(block);
            }
            piece = samples.drain(..self.piece_samples.min(samples.len())).collect();
        }
        self.channels.rotate_left(1);
        Ok(piece)
    }
}
