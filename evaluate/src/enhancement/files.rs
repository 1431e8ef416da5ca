//! `evaluate enhance`: audio from files that any system wrote.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use auricle_lists::{Entry, Form, Listing, Options};
use auricle_stage::{Identity, usage};

use super::Enhancement;
use super::test_set::{Case, Loader, Source, TestSet};
use crate::audio_files::{self, Slot, describe, rejected};
use crate::cli::EnhanceArgs;
use crate::conditions::{Condition, SPEAKER};
use crate::job::Job;
use crate::names;
use crate::scores::{CLEAN, Listed, NOISY, Problem};
use crate::settings::Settings;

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
    let (ids, clean) = audio_files::slots(&references);

    let mut sources = names::of_systems(&args.enhanced)?;
    sources.splice(..0, args.noisy.clone().map(|path| (NOISY.to_owned(), path)));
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
    Ok(Job::of_files(settings, family, facts))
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

impl Source for Files {
    fn identify(&self, identity: Identity) -> Result<Identity> {
        let sources = self.systems.iter().map(|(name, slots)| (name.as_str(), slots)).chain([(CLEAN, &self.clean)]);
        Ok(sources.fold(identity, |identity, (name, slots)| {
            identity.input(&format!("audio of {name}"), audio_files::fingerprint(slots))
        }))
    }

    fn loader(&self) -> Result<Loader<'_>> {
        Ok(Box::new(|utterance| {
            let read = |slots: &[Slot]| audio_files::read(&slots[utterance], self.rate);
            let outputs = self.systems.iter().map(|(_, slots)| read(slots)).collect();
            Ok(Case { clean: read(&self.clean), outputs })
        }))
    }
}
