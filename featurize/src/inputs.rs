//! Everything that is known of the inputs before any audio is read.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use auricle_corpus::Sound;
use auricle_lists::{Entries, Entry, Listing, Options, SpeakerRule};
use auricle_stage::fingerprint::Fingerprint;
use auricle_stage::{Identity, usage};

use crate::args::Args;
use crate::holds::Holds;
use crate::item::{Item, NoisySide};
use crate::judge::Doubt;
use crate::labels::{LabelFiles, Labeller};
use crate::report;
use crate::settings::Settings;
use crate::source::{self, Source};
use crate::work::{self, Fault, Plan};

/// Its units are those of the speech, then those of the noise, then those of the rooms.
#[derive(Default)]
pub struct Inputs<'a> {
    /// By role. They cover everything but the audio files' content, which is in the units' stamps.
    pub fingerprints: BTreeMap<String, String>,
    speech: Source,
    noisy: Option<Entries>,
    noise: Source,
    rooms: Source,
    labeller: Labeller<'a>,
    speakers_from: String,
    speakers_doubt: Option<String>,
    rejected: Vec<Fault>,
    warnings: Vec<String>,
}

impl<'a> Inputs<'a> {
    pub fn list(speech: &Path, args: &Args, labels: &'a LabelFiles, settings: &Settings) -> Result<Self> {
        let mut inputs = Self::default();
        let plain = Options {
            allow_commands: args.allow_commands,
            headerless: args.raw.headerless(),
            kinds: true,
            ..Options::default()
        };
        let (speaker_pattern, speaker_column) = (settings.speaker_pattern.clone(), settings.speaker_column.clone());
        let options = Options { speaker_pattern, speaker_column, kinds: false, ..plain.clone() };
        let (speech, rule) = inputs.source(if args.noisy.is_some() { "clean" } else { "speech" }, speech, &options)?;
        inputs.speakers_from = rule.to_string();
        if let SpeakerRule::Guess(guess) = &rule {
            inputs.speakers_doubt = Some(report::guessed_speakers(guess));
        }
        inputs.labeller = labels.matched(&speech, settings.channel, &mut inputs.warnings)?;
        if args.text.is_some() || args.rttm.is_some() || args.ctm.is_some() {
            inputs.fingerprint_labels(&speech)?;
        }
        if let Some(noisy) = &args.noisy {
            let noisy = inputs.source("noisy", noisy, &plain)?.0;
            inputs.reject_unpaired(&speech, &noisy, "noisy");
            inputs.reject_unpaired(&noisy, &speech, "clean");
            inputs.noisy = Some(noisy);
        }
        let is_whole = |id: &str| inputs.noisy.as_ref().is_none_or(|noisy| noisy.find(id).is_some());
        inputs.speech = Source::new(speech, Sound::Speech, is_whole, settings);
        if let Some(noise) = &args.noise {
            inputs.noise = Source::new(inputs.source("noise", noise, &plain)?.0, Sound::Noise, |_| true, settings);
        }
        if let Some(rooms) = &args.rooms {
            inputs.rooms = Source::new(inputs.source("rooms", rooms, &plain)?.0, Sound::Room, |_| true, settings);
        }
        Ok(inputs)
    }

    fn source(&mut self, role: &str, path: &Path, options: &Options) -> Result<(Entries, SpeakerRule)> {
        use auricle_lists::Error::{CommandNotPermitted, Pattern};
        let Listing { entries, rejected, strays, speakers, .. } = match auricle_lists::list_packed(path, options) {
            Err(error @ (CommandNotPermitted { .. } | Pattern { .. })) => return Err(usage(error.to_string())),
            listing => listing?,
        };
        let mut listed = Fingerprint::default();
        for entry in entries.iter() {
            let Entry { id, speaker, location, recording, start_s, duration_s, channel, text, .. } = &entry;
            let audio = (source::file(&entry).is_none().then(|| location.to_string()), source::file_bytes(&entry));
            listed.add(serde_json::to_vec(&(id, speaker, recording, start_s, duration_s, channel, text, audio))?);
        }
        if let Some(headerless) = options.headerless {
            listed.add(serde_json::to_vec(&headerless)?);
        }
        for unlisted in rejected {
            listed.add(&unlisted.id).add(unlisted.reason);
            let doubt = Doubt::new(unlisted.reason, unlisted.detail);
            self.rejected.push(Fault { id: unlisted.id, path: unlisted.place, doubt });
        }
        self.fingerprints.insert(role.into(), listed.finish());
        if let Some(first) = strays.first() {
            let (count, path, id, detail) = (strays.len(), path.display(), &first.id, &first.detail);
            self.warnings.push(format!("{count} item(s) in {path} were passed over, such as {id}: {detail}."));
        }
        Ok((entries, speakers))
    }

    /// Of what the files say and not of their bytes: they may be pipes, which can be read only once.
    fn fingerprint_labels(&mut self, speech: &Entries) -> Result<()> {
        let mut labels = Fingerprint::default();
        for entry in speech.iter() {
            labels.add(serde_json::to_vec(&(self.labeller.text(&entry), self.labeller.spans(&entry)))?);
        }
        self.fingerprints.insert("labels".into(), labels.finish());
        Ok(())
    }

    fn reject_unpaired(&mut self, side: &Entries, other: &Entries, missing: &str) {
        let doubt = Doubt::new("missing-side", format!("it has no {missing} side"));
        let alone = side.iter().filter(|entry| other.find(&entry.id).is_none());
        self.rejected.extend(alone.map(|entry| Fault {
            path: entry.location.to_string(),
            id: entry.id,
            doubt: doubt.clone(),
        }));
    }

    fn sources(&self) -> [&Source; 3] {
        [&self.speech, &self.noise, &self.rooms]
    }

    pub fn units(&self) -> usize {
        self.sources().map(Source::units).iter().sum()
    }

    /// A unit's recordings, in id order.
    pub fn items(&self, unit: usize) -> impl Iterator<Item = Item> {
        let (source, unit) = match unit.checked_sub(self.speech.units()) {
            None => (&self.speech, unit),
            Some(unit) if unit < self.noise.units() => (&self.noise, unit),
            Some(unit) => (&self.rooms, unit - self.noise.units()),
        };
        source.unit(unit).map(move |(entry, likely_part)| {
            let (speaker, recording) = source.groups(&entry);
            let labeller = (source.sound == Sound::Speech).then_some(&self.labeller);
            Item {
                noisy: labeller.and(self.noisy.as_ref()).and_then(|noisy| noisy.find(&entry.id)).map(NoisySide),
                sound: source.sound,
                speaker: speaker.into(),
                recording: recording.into(),
                text: labeller.and_then(|labeller| labeller.text(&entry)),
                spans: labeller.and_then(|labeller| labeller.spans(&entry)),
                likely_part,
                entry,
            }
        })
    }

    /// The files that a unit reads.
    pub fn files(&self, unit: usize) -> Vec<PathBuf> {
        self.items(unit).flat_map(|item| item.files()).collect()
    }

    /// What the dataset will hold, unless its audio is rejected.
    pub fn holds(&self, args: &Args) -> Holds {
        let mut speech = (0..self.speech.units()).flat_map(|unit| self.speech.unit(unit));
        Holds {
            noise: args.noise.is_some() || args.noisy.is_some(),
            transcripts: speech.any(|(entry, _)| self.labeller.text(&entry).is_some()),
            rttm: args.rttm.is_some(),
            ctm: args.ctm.is_some(),
            rooms: args.rooms.is_some(),
        }
    }

    pub fn plan(&self, identity: Identity, settings: &Settings, shards: usize) -> Plan {
        Plan {
            format_version: work::VERSION,
            identity,
            settings: settings.clone(),
            speech_units: self.speech.units(),
            room_units: self.rooms.units(),
            units: self.units(),
            shards,
            recordings: self.sources().map(Source::recordings).iter().sum::<usize>() + self.rejected.len(),
            paired: self.noisy.is_some(),
            speakers_from: self.speakers_from.clone(),
            speakers_doubt: self.speakers_doubt.clone(),
            rejected: self.rejected.clone(),
            warnings: self.warnings.clone(),
        }
    }
}
