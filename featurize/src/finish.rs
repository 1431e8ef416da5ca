//! What needs the whole corpus: repeated ids, splits, mixtures and the manifest.
//!
//! The units' records are read several times over rather than kept, so that a row costs only its [`Key`] in memory.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Result, bail, ensure};
use auricle_corpus::{Dataset, NoiseSplit, Part, Sound, SplitRule, Summary};
use auricle_stage::{Manifest, Progress};

use crate::array::Shard;
use crate::assemble::{Assembler, Fate};
use crate::copies;
use crate::judge::Doubt;
use crate::key::{Key, sorted_by};
use crate::mixtures::{Mixer, NoisePiece};
use crate::patches;
use crate::report::{self, Faults};
use crate::settings::{Layout, Settings};
use crate::split;
use crate::stamp::{self, Stamp};
use crate::words::Words;
use crate::work::{Fault, Plan, StagedFile, Work};

/// The manifest's name for the fingerprint of the audio files' content.
pub const AUDIO_INPUT: &str = "audio";

/// The rows of speech, of noise or of rooms, in the order of the units' records.
#[derive(Default)]
struct Rows {
    /// Of the rows that are kept.
    keys: Vec<Key>,
    parts: Vec<Part>,
    /// The numbers, among all rows, of those whose id an earlier row has.
    repeated: BTreeSet<u32>,
}

impl Rows {
    /// Ids are unique in a listing, but the id of a piece may be that of another recording.
    fn drop_repeated(&mut self) {
        let by_id = sorted_by(&self.keys, |key| key.id);
        let repeats = by_id.windows(2).filter(|pair| self.keys[pair[0] as usize].id == self.keys[pair[1] as usize].id);
        self.repeated = repeats.map(|pair| pair[1]).collect();
        let mut numbers = 0..;
        self.keys.retain(|_| numbers.next().is_some_and(|number| !self.repeated.contains(&number)));
    }

    fn fates(&self) -> impl Iterator<Item = Fate> {
        let mut kept = self.keys.iter().copied().zip(self.parts.iter().copied());
        (0..self.keys.len() + self.repeated.len())
            .map(move |number| if self.repeated.contains(&(number as u32)) { None } else { kept.next() })
    }
}

struct Finisher<'a> {
    out: &'a Path,
    plan: &'a Plan,
    work: &'a Work,
    settings: &'a Settings,
    speech: Rows,
    noise: Rows,
    rooms: Rows,
}

/// Completes the dataset in `out`, and prints its summary.
pub fn finish(out: &Path, plan: &Plan, work: &Work, settings: &Settings, mut words: Words) -> Result<()> {
    let (speech, noise, rooms) = Default::default();
    let mut finisher = Finisher { out, plan, work, settings, speech, noise, rooms };
    let (mut faults, stamps) = finisher.gather()?;
    let (split_by, noise_split_by) = finisher.split();
    let spared = copies::keep_in_one_split(&finisher.speech.keys, &mut finisher.speech.parts);
    let mixers = finisher.mixers(noise_split_by, &mut faults)?;
    let reports = faults.write(out)?;
    finisher.check_rejects(&faults)?;

    let for_patches = (settings.layout == Layout::VadPatches).then(|| work.dataset_dir());
    let mut assembler = Assembler::new(for_patches.as_deref().unwrap_or(out), settings, mixers)?;
    let progress = Progress::new("rows", finisher.sources().iter().map(|rows| rows.keys.len() as u64).sum());
    finisher.for_each_file(|path, file, fates| {
        assembler.add(path, file, fates)?;
        file.rows
            .iter()
            .zip(fates)
            .filter_map(|(row, fate)| fate.and(row.text.as_deref()))
            .for_each(|text| words.add(text));
        progress.advance(fates.len() as u64);
        Ok(())
    })?;
    let mut totals = assembler.finish()?;
    drop(progress);

    let mut summary = Summary {
        sample_rate: settings.sample_rate,
        fingerprint: totals.fingerprint(settings.sample_rate),
        paired: plan.paired,
        split_by,
        noise_split_by,
        speakers_from: plan.speakers_from.clone(),
        speakers: totals.speakers(),
        quality: totals.qualities.summary(),
        span_kinds: totals.span_kinds,
        parts: totals.parts,
        rejected: report::by_reason(&faults.rejected),
        mended: report::by_reason(&faults.mended),
        warnings: Vec::new(),
    };
    summary.warnings = report::warnings(&summary, plan, settings, spared);
    if let Some(dir) = &for_patches {
        Manifest::new(plan.identity.clone(), totals.outputs, &summary)?.write(dir)?;
        totals.outputs = patches::write(&Dataset::open(dir)?, out, settings)?;
    }
    let patch_files = for_patches.map(|_| patches::in_words(&totals.outputs));
    totals.outputs.extend(reports);
    let identity = plan.identity.clone().input(AUDIO_INPUT, stamp::combined(&stamps));
    stamp::keep(out, stamps)?;
    let manifest = Manifest::new(identity, totals.outputs, &summary)?;
    manifest.write(out)?;
    work.remove()?;
    stamp::vouch_for_outputs(out, &manifest);
    report::print(out, &summary, words.in_words().into_iter().chain(patch_files), plan);
    Ok(())
}

impl Finisher<'_> {
    fn sources(&self) -> [&Rows; 3] {
        [&self.speech, &self.noise, &self.rooms]
    }

    /// Reads every row's key, and fails if a shard has not done its part.
    fn gather(&mut self) -> Result<(Faults, Vec<Stamp>)> {
        let mut faults = Faults { rejected: self.plan.rejected.clone(), mended: Vec::new() };
        // Most recordings give one row, and growing by doubling would take up to three times the memory.
        self.speech.keys.reserve_exact(self.plan.recordings);
        let (mut stamps, mut missing) = (Vec::new(), BTreeSet::new());
        for unit in 0..self.plan.units {
            let Some(record) = self.work.done(unit, self.settings.format) else {
                missing.insert(Shard::of_unit(unit, self.plan.shards).index);
                continue;
            };
            let rows = match unit {
                _ if unit < self.plan.speech_units => &mut self.speech,
                _ if unit < self.plan.units - self.plan.room_units => &mut self.noise,
                _ => &mut self.rooms,
            };
            let staged = record.files.iter().flat_map(|file| &file.rows);
            rows.keys.extend(staged.map(|row| {
                let key = Key::new(self.settings.seed, &row.id, &row.speaker, &row.recording, row.piece);
                row.audio.map_or(key, |audio| Key { audio: audio.0, ..key })
            }));
            faults.rejected.extend(record.rejected);
            faults.mended.extend(record.mended);
            stamps.push(record.stamp);
        }
        let names: Vec<_> =
            missing.into_iter().map(|index| Shard { index, count: self.plan.shards }.to_string()).collect();
        ensure!(
            names.is_empty(),
            "{} cannot be finished, since these shards are missing or unfinished: {}. Run each with --shard, then --finish again.",
            self.out.display(),
            names.join(", ")
        );
        Ok((faults, stamps))
    }

    fn split(&mut self) -> (SplitRule, Option<NoiseSplit>) {
        let (speech_rule, noise_rule);
        self.speech.drop_repeated();
        self.noise.drop_repeated();
        (self.speech.parts, speech_rule) = split::speech(&self.speech.keys, self.settings);
        (self.noise.parts, noise_rule) = split::by_recording(&self.noise.keys, Sound::Noise, self.settings);
        self.rooms.parts = split::by_recording(&self.rooms.keys, Sound::Room, self.settings).0;
        (speech_rule, (!self.noise.keys.is_empty()).then_some(noise_rule))
    }

    fn for_each_file(&self, mut visit: impl FnMut(&Path, &StagedFile, &[Fate]) -> Result<()>) -> Result<()> {
        let mut fates = self.sources().into_iter().flat_map(Rows::fates);
        for unit in 0..self.plan.units {
            for file in self.work.record(unit)?.files {
                let fates: Vec<Fate> = fates.by_ref().take(file.rows.len()).collect();
                visit(&self.work.file(unit, file.lane, self.settings.format), &file, &fates)?;
            }
        }
        Ok(())
    }

    /// Finds each split's noise. The same pass learns the names of the repeated ids.
    fn mixers(&self, rule: Option<NoiseSplit>, faults: &mut Faults) -> Result<BTreeMap<Part, Mixer>> {
        let splits = [
            (Part::Valid, Part::ValidNoise, &self.settings.valid_snr_db),
            (Part::Test, Part::TestNoise, &self.settings.test_snr_db),
        ];
        let mut noise: [BTreeMap<u64, Vec<NoisePiece>>; 2] = Default::default();
        self.for_each_file(|path, file, fates| {
            for (row, fate) in file.rows.iter().zip(fates) {
                let Some((key, part)) = fate else {
                    let doubt = Doubt::new("repeated-id", "a recording and a piece of another have this id");
                    faults.rejected.push(Fault { id: row.id.clone(), path: row.recording.clone(), doubt });
                    continue;
                };
                let shared = *part == Part::Noise && rule == Some(NoiseSplit::Shared);
                for (_, pieces) in splits.iter().zip(&mut noise).filter(|((_, own, _), _)| shared || own == part) {
                    pieces
                        .entry(key.recording)
                        .or_default()
                        .push(NoisePiece { file: path.into(), address: row.address });
                }
            }
            Ok(())
        })?;
        let mixers = splits.into_iter().zip(noise).filter_map(|((part, _, snr_db), noise)| {
            let ids = self.speech.fates().flatten().filter(|fate| fate.1 == part).map(|(key, _)| key.id);
            Some((part, Mixer::new(self.settings.seed, ids.collect(), noise, snr_db)?))
        });
        Ok(mixers.collect())
    }

    fn check_rejects(&self, faults: &Faults) -> Result<()> {
        let (rejected, listed) = (faults.rejected.len(), self.plan.recordings);
        let limit = self.settings.max_rejected_share;
        let (fault, remedy) = if self.speech.keys.is_empty() {
            ("no speech is left".into(), "")
        } else if self.noise.keys.is_empty() && self.plan.identity.inputs.contains_key("noise") {
            ("no noise is left".into(), "")
        } else if self.rooms.keys.is_empty() && self.plan.identity.inputs.contains_key("rooms") {
            ("no room is left".into(), "")
        } else if rejected as f64 > limit * listed as f64 {
            (format!("that is more than featurize.max_rejected_share ({limit})"), ", or raise that setting")
        } else {
            return Ok(());
        };
        bail!(
            "{rejected} of {listed} recordings were rejected ({}), and {fault}. Mend those that {} lists{remedy}.",
            report::in_words(&report::by_reason(&faults.rejected)),
            self.out.join(report::REJECTED).display()
        )
    }
}
