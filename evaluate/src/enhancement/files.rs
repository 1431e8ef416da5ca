//! `evaluate enhance`: audio from files that any system wrote.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use auricle_audio::{Channel, Location, Note};
use auricle_lists::{Entry, Form, Listing, Options, Unlisted};
use auricle_stage::fingerprint::{self, Fingerprint};
use auricle_stage::{Identity, usage};
use rayon::prelude::*;

use super::{Case, Enhancement, Loader, Recording, Source, TestSet};
use crate::cli::EnhanceArgs;
use crate::conditions::{Condition, SPEAKER};
use crate::job::Job;
use crate::names::{self, CLEAN};
use crate::scores::{Listed, NOISY, Problem};
use crate::settings::Settings;

/// An utterance's place in one source, or why it has none.
type Slot = Result<Entry, Problem>;

struct Files {
    rate: u32,
    clean: Vec<Slot>,
    /// Each system's name and outputs, in the order of `clean`.
    systems: Vec<(String, Vec<Slot>)>,
}

pub fn job(args: &EnhanceArgs) -> Result<Job> {
    let settings = Settings::load(&args.shared, &args.audio)?;
    let options = Options { allow_commands: args.allow_commands, ..Options::default() };
    let references = auricle_lists::list(&args.clean, &options)?;
    let mut clean: BTreeMap<String, Slot> = references.rejected.iter().map(rejected).collect();
    clean.extend(references.entries.iter().map(|entry| (entry.id.clone(), Ok(entry.clone()))));
    let (ids, clean): (Vec<String>, Vec<Slot>) = clean.into_iter().unzip();

    let mut sources = names::of_systems(&args.enhanced)?;
    sources.splice(..0, args.noisy.clone().map(|path| (NOISY.to_owned(), path)));
    let describe = |path: &Path, listing: &Listing| {
        format!("{} ({}; utterances: {})", path.display(), listing.form, listing.entries.len())
    };
    let mut facts = vec![("Clean references".to_owned(), describe(&args.clean, &references))];
    let (mut systems, mut unpaired) = (Vec::new(), Vec::new());
    for (name, path) in sources {
        let mut listing = auricle_lists::list(&path, &options)?;
        // Two single files are a pair whatever their names.
        if let (Form::File, Form::File, [output]) = (references.form, listing.form, &mut listing.entries[..]) {
            output.id.clone_from(&ids[0]);
        }
        facts.push((format!("System “{name}”"), describe(&path, &listing)));
        let (slots, spare) = pair(&references.entries, &ids, listing, &path)?;
        let problem = Problem::left_out("no-reference", "there is no clean file for it");
        unpaired.extend(spare.into_iter().map(|id| Listed { system: name.clone(), id, problem: problem.clone() }));
        systems.push((name, slots));
    }

    let listed = || clean.iter().map(|slot| slot.as_ref().ok());
    let set = TestSet {
        systems: systems.iter().map(|(name, _)| name.clone()).collect(),
        transcripts: match &args.text {
            Some(path) => transcripts(path, &ids)?,
            None => listed().map(|entry| entry?.text.clone()).collect(),
        },
        conditions: vec![Condition::new(SPEAKER, listed().map(|entry| entry?.speaker.as_ref()))],
        ids,
        unpaired,
        keep_audio: false,
        source: Box::new(Files { rate: settings.sample_rate, clean, systems }),
    };
    let family = Enhancement::new(set, &settings, &args.audio, &args.shared)?;
    Ok(Job {
        settings,
        families: vec![Box::new(family)],
        models: Vec::new(),
        facts,
        notes: Vec::new(),
        skipped: Vec::new(),
    })
}

fn rejected(unlisted: &Unlisted) -> (String, Slot) {
    (unlisted.id.clone(), Err(Problem::left_out(unlisted.reason, format!("{}: {}", unlisted.place, unlisted.detail))))
}

/// A system's output for each of `ids`, and the ids of its outputs that have no reference.
fn pair(references: &[Entry], ids: &[String], outputs: Listing, path: &Path) -> Result<(Vec<Slot>, Vec<String>)> {
    let pairing = auricle_lists::pair(references.to_vec(), outputs.entries);
    if pairing.pairs.is_empty() {
        let example = |entries: &[Entry]| entries.first().map_or("none".to_owned(), |entry| format!("`{}`", entry.id));
        return Err(usage(format!(
            "nothing in {} pairs with a clean file. Files pair by their relative path without the extension: \
             its first is {}, and the first clean one is {}.",
            path.display(),
            example(&pairing.only_second),
            example(references)
        )));
    }
    let mut found: BTreeMap<String, Slot> = outputs.rejected.iter().map(rejected).collect();
    found.extend(pairing.pairs.into_iter().map(|(clean, output)| (clean.id, Ok(output))));
    let missing = || Err(Problem::left_out("missing", "there is no output"));
    let slots = ids.iter().map(|id| found.remove(id).unwrap_or_else(missing)).collect();
    Ok((slots, pairing.only_second.into_iter().map(|entry| entry.id).chain(found.into_keys()).collect()))
}

fn transcripts(path: &Path, ids: &[String]) -> Result<Vec<Option<String>>> {
    let labels = auricle_lists::read_transcripts(path)?;
    let matcher = labels.matcher(ids.iter().map(String::as_str));
    let texts: Vec<Option<String>> = ids.iter().map(|id| matcher.get(id).cloned()).collect();
    if texts.iter().all(Option::is_none) {
        return Err(usage(format!("{} has none of the utterances' ids, such as {}", path.display(), ids[0])));
    }
    Ok(texts)
}

impl Files {
    fn read(&self, slot: &Slot) -> Result<Recording, Problem> {
        let audio = slot.as_ref().map_err(Problem::clone)?.open(self.rate, Channel::default());
        let audio =
            audio.and_then(|reader| reader.read_to_end()).map_err(|error| Problem::left_out(error.reason(), error))?;
        // The reader has put zeros in their place, and scoring those would hide that a system blew up.
        if let Some(note) = audio.notes.iter().find(|note| matches!(note, Note::NonFinite { .. })) {
            return Err(Problem::left_out(note.reason(), "some of its samples are not finite"));
        }
        let remarks = audio.notes.iter().map(|note| Problem::remark(note.reason(), note)).collect();
        Ok(Recording { samples: audio.samples, remarks })
    }
}

impl Source for Files {
    fn identify(&self, identity: Identity) -> Result<Identity> {
        let sources = self.systems.iter().map(|(name, slots)| (name.as_str(), slots)).chain([(CLEAN, &self.clean)]);
        Ok(sources
            .fold(identity, |identity, (name, slots)| identity.input(&format!("audio of {name}"), content(slots))))
    }

    fn loader(&self) -> Result<Loader<'_>> {
        Ok(Box::new(|utterance| {
            let outputs = self.systems.iter().map(|(_, slots)| self.read(&slots[utterance])).collect();
            Ok(Case { clean: self.read(&self.clean[utterance]), outputs })
        }))
    }
}

/// A fingerprint of a source. A recording with many segments is read once.
fn content(slots: &[Slot]) -> String {
    let paths = slots.iter().flatten().filter_map(|entry| match &entry.location {
        Location::File(path) => Some(path),
        Location::Command { .. } => None,
    });
    // A file that cannot be read is listed as a problem when its turn comes.
    let of_file = |path| (path, fingerprint::of_file(Path::new(path)).unwrap_or_default());
    let files: BTreeMap<_, String> = paths.collect::<BTreeSet<_>>().into_par_iter().map(of_file).collect();
    let mut all = Fingerprint::default();
    for slot in slots {
        match slot {
            Ok(Entry { location, start_s, duration_s, channel, .. }) => {
                all.add(match location {
                    Location::File(path) => &files[path],
                    Location::Command { line, .. } => line,
                });
                all.add(format!("{start_s} {duration_s:?} {channel:?}"))
            }
            Err(problem) => all.add(&problem.reason),
        };
    }
    all.finish()
}
