//! The listed recordings, cut into units of work.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use auricle_audio::Location;
use auricle_corpus::{Part, Span, SpanKind};
use auricle_lists::{Entry, Listing, Options, SpeakerRule};
use auricle_stage::fingerprint::{self, Fingerprint};
use auricle_stage::{Identity, usage};

use crate::args::Args;
use crate::judge::Doubt;
use crate::labels;
use crate::settings::Settings;
use crate::split::{self, Key, UNKNOWN_SPEAKER};
use crate::work::{self, Fault, Plan};

/// Even a small corpus has this many units, to keep threads and shards busy.
const MIN_UNITS: usize = 32;

/// A unit ends at this many recordings or bytes. That bounds a shard's footer, and what a stop throws away.
const MAX_UNIT_ENTRIES: usize = 256;
const MAX_UNIT_BYTES: u64 = 64 << 20;

/// A file of this size is likely to be cut into pieces.
const LONG_FILE_BYTES: u64 = 4 << 20;

/// Neighbouring recordings that one thread encodes into the same files.
pub struct Unit {
    is_noise: bool,
    pub entries: Range<usize>,
}

/// One recording, with all that is known of it before it is decoded.
pub struct Item<'a> {
    pub entry: &'a Entry,
    pub noisy: Option<&'a Entry>,
    pub is_noise: bool,
    /// For noise, its kind.
    pub speaker: &'a str,
    /// What keeps rows together in a split that is not by speaker.
    pub recording: &'a str,
    pub text: Option<&'a str>,
    pub spans: Option<&'a [Span]>,
    /// How many of its first pieces are likely to be held out.
    pub held_pieces: u32,
}

#[derive(Default)]
pub struct Inputs {
    pub units: Vec<Unit>,
    /// By role. They cover everything but the audio files' content, which is in the units' stamps.
    pub fingerprints: BTreeMap<String, String>,
    speech: Vec<Entry>,
    /// These two are as long as `speech`, or empty.
    noisy: Vec<Entry>,
    spans: Vec<Option<Vec<Span>>>,
    noise: Vec<Entry>,
    /// For speech, then for noise.
    held_pieces: [Vec<u32>; 2],
    speakers_from: String,
    paired: bool,
    rejected: Vec<Fault>,
    warnings: Vec<String>,
}

impl Inputs {
    /// Lists every source. No audio is read.
    pub fn list(speech: &Path, args: &Args, settings: &Settings) -> Result<Self> {
        let mut inputs = Self { paired: args.noisy.is_some(), ..Self::default() };
        let plain = Options { allow_commands: args.allow_commands, ..Options::default() };
        let (speaker_pattern, speaker_column) = (settings.speaker_pattern.clone(), settings.speaker_column.clone());
        let options = Options { speaker_pattern, speaker_column, ..plain.clone() };
        let (entries, rule) =
            inputs.source(if inputs.paired { "clean" } else { "speech" }, speech, &options, &args.out)?;
        (inputs.speech, inputs.speakers_from) = (entries, rule.to_string());
        if let Some(noisy) = &args.noisy {
            let entries = inputs.source("noisy", noisy, &plain, &args.out)?.0;
            inputs.pair(entries);
        }
        if let Some(noise) = &args.noise {
            inputs.noise = inputs.source("noise", noise, &plain, &args.out)?.0;
        }
        inputs.label(args)?;
        for is_noise in [false, true] {
            inputs.units.extend(cut(inputs.entries(is_noise)).into_iter().map(|entries| Unit { is_noise, entries }));
            inputs.held_pieces[usize::from(is_noise)] = inputs.guess_held(is_noise, settings);
        }
        Ok(inputs)
    }

    fn source(&mut self, role: &str, path: &Path, options: &Options, out: &Path) -> Result<(Vec<Entry>, SpeakerRule)> {
        if !path.exists() {
            bail!(usage(format!("--{role}: there is no file or folder {}", path.display())));
        }
        let Listing { entries, rejected, mut strays, speakers, .. } = auricle_lists::list(path, options)?;
        ensure!(!entries.is_empty() || !rejected.is_empty(), "--{role}: there is no audio in {}", path.display());
        let mut listed = Fingerprint::default();
        for entry in &entries {
            let Entry { id, speaker, location, recording, start_s, duration_s, channel, text } = entry;
            let command = file(entry).is_none().then(|| location.to_string());
            listed.add(serde_json::to_vec(&(
                id,
                speaker,
                recording,
                start_s,
                duration_s,
                channel,
                text,
                command,
                bytes(entry),
            ))?);
        }
        for unlisted in rejected {
            listed.add(&unlisted.id).add(unlisted.reason);
            self.rejected.push(Fault {
                id: unlisted.id,
                path: unlisted.place,
                doubt: Doubt::new(unlisted.reason, unlisted.detail),
            });
        }
        self.fingerprints.insert(role.into(), listed.finish());
        strays.retain(|stray| !Path::new(&stray.place).starts_with(out));
        if let Some(first) = strays.first() {
            let (count, path) = (strays.len(), path.display());
            self.warnings
                .push(format!("{count} item(s) in {path} were passed over, such as {}: {}.", first.id, first.detail));
        }
        Ok((entries, speakers))
    }

    fn pair(&mut self, noisy: Vec<Entry>) {
        let pairing = auricle_lists::pair(std::mem::take(&mut self.speech), noisy);
        (self.speech, self.noisy) = pairing.pairs.into_iter().unzip();
        for (alone, missing) in [(pairing.only_first, "noisy"), (pairing.only_second, "clean")] {
            let doubt = Doubt::new("missing-side", format!("it has no {missing} side"));
            let fault = |entry: Entry| Fault { path: entry.location.to_string(), id: entry.id, doubt: doubt.clone() };
            self.rejected.extend(alone.into_iter().map(fault));
        }
    }

    fn label(&mut self, args: &Args) -> Result<()> {
        for (role, path, kind) in [
            ("text", &args.text, None),
            ("rttm", &args.rttm, Some(SpanKind::Rttm)),
            ("ctm", &args.ctm, Some(SpanKind::Ctm)),
        ] {
            let Some(path) = path else { continue };
            self.fingerprints.insert(
                role.into(),
                fingerprint::of_file(path).map_err(|error| usage(format!("--{role}: {error:#}")))?,
            );
            let warning = if let Some(kind) = kind {
                self.spans.resize(self.speech.len(), None);
                labels::add_spans(path, kind, &self.speech, &mut self.spans)?
            } else {
                labels::add_text(path, &mut self.speech)?
            };
            self.warnings.extend(warning);
        }
        Ok(())
    }

    /// Splits the listing as if every recording gave one row. `--finish` splits the real rows, mostly alike.
    fn guess_held(&self, is_noise: bool, settings: &Settings) -> Vec<u32> {
        let key = |entry: &Entry| {
            let (speaker, recording) = groups(entry, is_noise);
            Key::new(settings.seed, &entry.id, speaker, recording, 0)
        };
        let entries = self.entries(is_noise);
        let keys: Vec<Key> = entries.iter().map(key).collect();
        let parts = if is_noise { split::noise(&keys, settings).0 } else { split::speech(&keys, settings).0 };
        let aside = u32::try_from(settings.aside_per_speaker).unwrap_or(u32::MAX);
        let guess = |part: &Part| match part {
            Part::Train | Part::Noise => 0,
            Part::Aside => aside,
            _ => u32::MAX,
        };
        let mut held: Vec<u32> = parts.iter().map(guess).collect();
        // A speaker with a few long recordings keeps aside the first pieces of one.
        for rows in split::runs(&keys, &split::sorted_by(&keys, |key| *key), |key| key.speaker) {
            let first = rows.iter().map(|&row| row as usize).find(|&row| held[row] != u32::MAX);
            if let Some(first) = first.filter(|&row| !is_noise && bytes(&entries[row]) > LONG_FILE_BYTES) {
                held[first] = aside;
            }
        }
        held
    }

    fn entries(&self, is_noise: bool) -> &[Entry] {
        if is_noise { &self.noise } else { &self.speech }
    }

    /// A unit's recordings, in id order.
    pub fn items(&self, unit: usize) -> impl Iterator<Item = Item<'_>> {
        let is_noise = self.units[unit].is_noise;
        self.units[unit].entries.clone().map(move |index| {
            let entry = &self.entries(is_noise)[index];
            let (speaker, recording) = groups(entry, is_noise);
            Item {
                entry,
                noisy: self.noisy.get(index),
                is_noise,
                speaker,
                recording,
                text: entry.text.as_deref().filter(|text| !is_noise && !text.is_empty()),
                spans: self.spans.get(index).and_then(Option::as_deref).filter(|_| !is_noise),
                held_pieces: self.held_pieces[usize::from(is_noise)][index],
            }
        })
    }

    /// The files that a unit reads.
    pub fn files(&self, unit: usize) -> Vec<&Path> {
        self.items(unit).flat_map(|item| [Some(item.entry), item.noisy]).flatten().filter_map(file).collect()
    }

    pub fn plan(&self, identity: Identity, settings: &Settings, shards: usize) -> Plan {
        Plan {
            format_version: work::VERSION,
            identity,
            settings: settings.clone(),
            speech_units: self.units.iter().filter(|unit| !unit.is_noise).count(),
            units: self.units.len(),
            shards,
            recordings: self.speech.len() + self.noise.len() + self.rejected.len(),
            paired: self.paired,
            speakers_from: self.speakers_from.clone(),
            rejected: self.rejected.clone(),
            warnings: self.warnings.clone(),
        }
    }
}

/// An entry's speaker and recording. The kind of a noise is its folder, else its name.
fn groups(entry: &Entry, is_noise: bool) -> (&str, &str) {
    let speaker = entry.speaker.as_deref().filter(|speaker| !speaker.is_empty());
    if !is_noise {
        return (speaker.unwrap_or(UNKNOWN_SPEAKER), &entry.id);
    }
    let recording = entry.recording.as_deref().unwrap_or(&entry.id);
    (speaker.or_else(|| recording.rsplit('/').nth(1)).unwrap_or(recording), recording)
}

fn file(entry: &Entry) -> Option<&Path> {
    match &entry.location {
        Location::File(path) => Some(path),
        Location::Command { .. } => None,
    }
}

fn bytes(entry: &Entry) -> u64 {
    file(entry).and_then(|path| path.metadata().ok()).map_or(0, |found| found.len())
}

/// The units' ranges. They depend on the corpus alone, and so do the shards that are made from them.
fn cut(entries: &[Entry]) -> Vec<Range<usize>> {
    let most = entries.len().div_ceil(MIN_UNITS).min(MAX_UNIT_ENTRIES);
    let (mut units, mut start, mut unit_bytes) = (Vec::new(), 0, 0);
    for (index, entry) in entries.iter().enumerate() {
        // A segment is a small part of its file.
        unit_bytes += if entry.duration_s.is_some() && entry.recording.is_some() { 0 } else { bytes(entry) };
        if index + 1 - start == most || unit_bytes >= MAX_UNIT_BYTES || index + 1 == entries.len() {
            units.push(start..index + 1);
            (start, unit_bytes) = (index + 1, 0);
        }
    }
    units
}
