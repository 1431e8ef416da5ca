//! `evaluate enhance`: audio from files that any system wrote, and from denoisers that are run on the input.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use auricle_engine::{Denoiser, ModelFile};
use auricle_lists::{Entry, Form, Listing, Options};
use auricle_stage::{Identity, usage};

use super::Enhancement;
use super::catalogue::WIDE_BAND_RATE;
use super::choice::Gain;
use super::test_set::{Case, Loader, Source, TestSet};
use crate::audio_files::{self, Recording, Slot, describe, rejected};
use crate::cli::EnhanceArgs;
use crate::conditions::{Condition, SPEAKER};
use crate::job::Job;
use crate::model::Model;
use crate::names;
use crate::scores::{CLEAN, Listed, NOISY, Problem};
use crate::settings::Settings;

const HIGHEST_RATE: u32 = 192_000;

struct Files {
    rate: u32,
    references: Vec<Slot>,
    /// Those of the references' files, where they are known.
    own_rates: Vec<Option<u32>>,
    /// Each system's name and outputs, in the order of `references`.
    systems: Vec<(String, Vec<Slot>)>,
    /// Further systems, which take the first one's outputs.
    denoisers: Vec<Denoiser>,
}

pub fn job(args: &EnhanceArgs) -> Result<Job> {
    let mut settings = Settings::load(&args.shared, &args.audio)?;
    let options = Options { allow_commands: args.allow_commands, ..Options::default() };
    let reference_path = args.clean.as_ref().or(args.noisy.as_ref()).expect("the command line requires one");
    let listing = auricle_lists::list(reference_path, &options)?;
    let (ids, references) = audio_files::slots(&listing);
    let own_rates = audio_files::rates(&references);
    if settings.sample_rate == 0 {
        settings.sample_rate =
            own_rates.iter().flatten().max().map_or(0, |&rate| rate).clamp(WIDE_BAND_RATE, HIGHEST_RATE);
    }

    let mut sources = names::of_systems(&[&args.enhanced[..], &args.model].concat())?;
    let models = sources.drain(args.enhanced.len()..).map(|(name, dir)| Model::open(name, dir));
    let models = models.collect::<Result<Vec<_>>>()?;
    let denoisers =
        models.iter().map(|model| Denoiser::new(&ModelFile::read(&model.dir)?)).collect::<Result<_, _>>()?;
    sources.splice(..0, args.noisy.clone().map(|path| (NOISY.to_owned(), path)));

    let mut facts =
        Vec::from_iter(args.clean.as_ref().map(|path| ("Clean references".into(), describe(path, &listing))));
    let (mut systems, mut unpaired) = (Vec::new(), Vec::new());
    for (name, path) in sources {
        let mut outputs = auricle_lists::list(&path, &options)?;
        // Two single files are a pair whatever their names.
        if let (Form::File, Form::File, [output]) = (listing.form, outputs.form, &mut outputs.entries[..]) {
            output.id.clone_from(&ids[0]);
        }
        facts.push((format!("System “{name}”"), describe(&path, &outputs)));
        let (slots, spare) = pair(&listing.entries, &ids, outputs, &path, reference_path)?;
        let problem = Problem::left_out("no-reference", format!("{} has no file for it", reference_path.display()));
        unpaired.extend(spare.into_iter().map(|id| Listed { system: name.clone(), id, problem: problem.clone() }));
        systems.push((name, slots));
    }
    facts.extend(models.iter().map(|model| (format!("System “{}”", model.name), model.dir.display().to_string())));

    let listed = || references.iter().map(|slot| slot.as_ref().ok());
    let names: Vec<_> =
        systems.iter().map(|(name, _)| name).chain(models.iter().map(|model| &model.name)).cloned().collect();
    let set = TestSet {
        gain: args.choose.as_ref().map(|report| Gain::read(report, &names)).transpose()?,
        systems: names,
        transcripts: match &args.text {
            Some(path) => transcripts(path, &ids)?,
            None => listed().map(|entry| entry?.text.clone()).collect(),
        },
        conditions: vec![Condition::new(SPEAKER, listed().map(|entry| entry?.speaker.as_ref()))],
        ids,
        unpaired,
        has_references: args.clean.is_some(),
        keep_audio: false,
        source: Box::new(Files { rate: settings.sample_rate, references, own_rates, systems, denoisers }),
    };
    let family = Enhancement::new(set, &settings, &args.audio, &args.shared)?;
    Ok(Job { models, ..Job::of_files(settings, family, facts) })
}

/// A system's output for each of `ids`, and the ids of its outputs that have no reference.
fn pair(
    references: &[Entry],
    ids: &[String],
    outputs: Listing,
    path: &Path,
    reference_path: &Path,
) -> Result<(Vec<Slot>, Vec<String>)> {
    let pairing = auricle_lists::pair(references.to_vec(), outputs.entries);
    if pairing.pairs.is_empty() {
        let example = |entries: &[Entry]| entries.first().map_or("none".to_owned(), |entry| format!("`{}`", entry.id));
        return Err(usage(format!(
            "nothing in {} pairs with a file of {}. Files pair by their relative path without the extension, \
             and the first of each are {} and {}.",
            path.display(),
            reference_path.display(),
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
        let sources =
            self.systems.iter().map(|(name, slots)| (name.as_str(), slots)).chain([(CLEAN, &self.references)]);
        Ok(sources.fold(identity, |identity, (name, slots)| {
            identity.input(&format!("audio of {name}"), audio_files::fingerprint(slots))
        }))
    }

    fn loader(&self) -> Result<Loader<'_>> {
        Ok(Box::new(|utterance| {
            let read = |slots: &[Slot]| audio_files::read(&slots[utterance], self.rate);
            let mut outputs: Vec<_> = self.systems.iter().map(|(_, slots)| read(slots)).collect();
            for denoiser in &self.denoisers {
                outputs.push(match &outputs[0] {
                    Ok(input) => {
                        Ok(Recording { samples: denoiser.enhance(&input.samples, self.rate, 1)?, remarks: Vec::new() })
                    }
                    Err(problem) => Err(problem.clone()),
                });
            }
            let has_high_band = self.own_rates[utterance].is_none_or(|rate| rate > WIDE_BAND_RATE);
            Ok(Case { reference: read(&self.references), has_high_band, outputs })
        }))
    }
}
