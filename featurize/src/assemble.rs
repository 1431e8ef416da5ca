//! Putting staged rows into the dataset's shards.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use auricle_corpus::container::Format;
use auricle_corpus::index::{self, IndexRow, IndexWriter};
use auricle_corpus::shard::ShardReader;
use auricle_corpus::{Part, PartSummary, Sound, SpanKind, Utterance};
use auricle_stage::atomic::{self, AtomicFile, write_error};
use auricle_stage::fingerprint::Fingerprint;
use auricle_stage::{Output, signals};

use crate::key::Key;
use crate::mixtures::Mixer;
use crate::output::ShardFile;
use crate::qualities::Qualities;
use crate::settings::Settings;
use crate::work::{StagedFile, StagedRow};

/// A shard that is written here ends once it has this many samples: an hour at 16 kHz.
const SHARD_SAMPLES: usize = 57_600_000;

/// A row's key and its part; `None` for a row that is left out.
pub type Fate = Option<(Key, Part)>;

pub struct Assembler<'a> {
    out: &'a Path,
    settings: &'a Settings,
    mixers: BTreeMap<Part, Mixer>,
    index: IndexWriter,
    growing: BTreeMap<Part, Growing>,
    named: BTreeMap<Part, usize>,
    totals: Totals,
}

struct Growing {
    name: String,
    file: ShardFile,
    samples: usize,
}

/// What was assembled.
#[derive(Default)]
pub struct Totals {
    pub outputs: BTreeMap<String, Output>,
    pub parts: BTreeMap<Part, PartSummary>,
    pub span_kinds: Vec<SpanKind>,
    pub qualities: Qualities,
    samples: BTreeMap<Part, u64>,
    speakers: BTreeMap<Part, HashSet<u64>>,
    /// A sum does not depend on the order in which rows come.
    digests: BTreeMap<Part, u128>,
}

impl Totals {
    pub fn fingerprint(&self, sample_rate: u32) -> String {
        let mut all = Fingerprint::default();
        all.add(sample_rate.to_le_bytes());
        for (part, sum) in &self.digests {
            all.add(part.name()).add(sum.to_le_bytes());
        }
        all.finish()
    }

    pub fn speakers(&self) -> usize {
        let speech = self.speakers.iter().filter(|(part, _)| part.sound() == Sound::Speech);
        speech.flat_map(|(_, speakers)| speakers).collect::<HashSet<_>>().len()
    }
}

impl<'a> Assembler<'a> {
    pub fn new(out: &'a Path, settings: &'a Settings, mixers: BTreeMap<Part, Mixer>) -> Result<Self> {
        for folder in Part::ALL.map(|part| part.location().0).into_iter().collect::<BTreeSet<_>>() {
            atomic::remove_leftovers(&out.join(folder));
        }
        let (growing, named, totals) = Default::default();
        Ok(Self { out, settings, mixers, index: IndexWriter::create(out)?, growing, named, totals })
    }

    /// Links a staged file into place if it can be a shard as it is, and else copies its rows to their parts.
    pub fn add(&mut self, path: &Path, staged: &StagedFile, fates: &[Fate]) -> Result<()> {
        let parts: BTreeSet<Option<Part>> = fates.iter().map(|fate| fate.map(|(_, part)| part)).collect();
        let rows = staged.rows.iter().zip(fates).filter_map(|(row, fate)| Some((row, (*fate)?)));
        if let (Some(&Some(part)), 1, false) = (parts.first(), parts.len(), staged.has_dead_rows)
            && !self.mixers.contains_key(&part)
        {
            let name = self.next_name(part);
            link(path, &self.out.join(&name))?;
            self.totals.outputs.insert(name.clone(), staged.output.clone());
            return rows.into_iter().try_for_each(|(row, fate)| self.count(row, fate, &name));
        }
        let reader = ShardReader::open(path)?;
        let mut group: Option<(u64, Vec<Utterance>)> = None;
        for (row, fate) in rows {
            signals::check()?;
            if group.as_ref().is_none_or(|(number, _)| *number != row.address.group) {
                group = Some((row.address.group, reader.read_group(row.address.group)?));
            }
            let found = group.as_mut().and_then(|(_, rows)| rows.get_mut(row.address.row as usize));
            let utterance =
                found.map(std::mem::take).with_context(|| format!("{} lacks {}", path.display(), row.id))?;
            self.copy(row, fate, utterance)?;
        }
        Ok(())
    }

    fn copy(&mut self, row: &StagedRow, (key, part): (Key, Part), mut utterance: Utterance) -> Result<()> {
        let mut row = row.clone();
        if let Some(mixer) = self.mixers.get(&part) {
            mixer.mix(key.id, &mut utterance)?;
            row.digest = utterance.digest();
        }
        let mut shard = match self.growing.remove(&part) {
            Some(shard) => shard,
            None => {
                let name = self.next_name(part);
                Growing { file: ShardFile::create(&self.out.join(&name), self.settings)?, name, samples: 0 }
            }
        };
        shard.samples += utterance.samples.len();
        let (address, checksums) = shard.file.write(utterance)?;
        self.count(&StagedRow { address, checksums: Some(checksums), ..row }, (key, part), &shard.name)?;
        if shard.samples >= SHARD_SAMPLES {
            self.totals.outputs.insert(shard.name, shard.file.commit()?);
        } else {
            self.growing.insert(part, shard);
        }
        Ok(())
    }

    fn next_name(&mut self, part: Part) -> String {
        let number = *self.named.entry(part).and_modify(|last| *last += 1).or_default();
        shard_name(part, number, self.settings.format)
    }

    /// Enters a row in the index and in the totals.
    fn count(&mut self, row: &StagedRow, fate: (Key, Part), shard: &str) -> Result<()> {
        let ((key, part), totals) = (fate, &mut self.totals);
        let sum = totals.digests.entry(part).or_default();
        *sum = sum.wrapping_add(u128::from_le_bytes(row.digest));
        let (speakers, samples) = (totals.speakers.entry(part).or_default(), totals.samples.entry(part).or_default());
        speakers.extend(key.known_speaker());
        *samples += u64::from(row.num_samples);
        let summary = totals.parts.entry(part).or_default();
        summary.rows += 1;
        summary.seconds = self.settings.seconds(*samples);
        summary.speakers = speakers.len();
        summary.with_text += usize::from(row.text.is_some());
        summary.with_spans += usize::from(row.span_kinds.is_some());
        for kind in row.span_kinds.iter().flatten() {
            if !totals.span_kinds.contains(kind) {
                totals.span_kinds.push(*kind);
            }
        }
        totals.qualities.extend(row.quality);
        self.index.push(&IndexRow {
            part,
            id: row.id.clone(),
            speaker: row.speaker.clone(),
            num_samples: row.num_samples,
            shard: shard.into(),
            address: row.address,
            quality: row.quality,
            audio: row.audio,
            checksums: row.checksums,
        })
    }

    /// Closes the last shards and the index.
    pub fn finish(mut self) -> Result<Totals> {
        for shard in self.growing.into_values() {
            self.totals.outputs.insert(shard.name, shard.file.commit()?);
        }
        self.index.commit()?;
        self.totals.outputs.insert(index::FILE.into(), Output::of(&self.out.join(index::FILE))?);
        for folder in self.named.keys().map(|part| part.location().0) {
            // The links must be on disk before the manifest is. Some network file systems cannot sync a folder.
            let _ = fs::File::open(self.out.join(folder)).and_then(|folder| folder.sync_all());
        }
        Ok(self.totals)
    }
}

/// A shard's path within the dataset's directory.
pub fn shard_name(part: Part, number: usize, format: Format) -> String {
    let (folder, prefix) = part.location();
    format!("{folder}/{prefix}-{number:05}.{}", format.extension())
}

/// The staged file stays until the manifest is written, so that an interrupted `--finish` can simply start again.
pub fn link(staged: &Path, shard: &Path) -> Result<()> {
    // If either of these fails, so does the link, and the copy then says why.
    let _ = (shard.parent().map(fs::create_dir_all), fs::remove_file(shard));
    if fs::hard_link(staged, shard).is_ok() {
        return Ok(());
    }
    let mut copy = AtomicFile::create(shard)?;
    let copied = fs::File::open(staged).and_then(|mut from| std::io::copy(&mut from, &mut copy));
    copied.map_err(|error| write_error(shard, error))?;
    copy.commit()
}
