//! The rows of one part, in id order, read through a bounded cache.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use auricle_signal::quality::Quality;

use crate::cache::Cache;
use crate::container::Address;
use crate::excerpt::{Excerpt, Outline};
use crate::index::IndexRow;
use crate::shard::ShardReader;
use crate::{AudioId, Checksums, Features, FrontEnd, Utterance};

/// The audio that a table keeps: four minutes at 16 kHz, enough for a batch. The rest of a
/// [`Shuffle`](crate::Shuffle)'s window is left to the system's page cache, which workers share and which can shrink.
const AUDIO_CACHE_BYTES: usize = 16 << 20;

/// The outlines that a table keeps: those of about a hundred hours at 16 kHz.
const OUTLINE_CACHE_BYTES: usize = 16 << 20;

/// The shard footers that a table keeps.
const FOOTER_CACHE_BYTES: usize = 32 << 20;

/// `featurize` reads a shard again only if its times have changed, and a failing disk changes none.
const REMEDY: &str = "To remake a damaged shard, remove it and run featurize again.";

/// What is known of a row without reading it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry<'a> {
    /// The utterance's id.
    pub id: &'a str,
    /// Its speaker; for noise, its kind.
    pub speaker: &'a str,
    /// Its length, never zero.
    pub length_samples: usize,
}

struct Row {
    id: Box<str>,
    speaker: Arc<str>,
    length_samples: u32,
    shard: u32,
    address: Address,
    quality: Option<Quality>,
    audio: Option<AudioId>,
    checksums: Option<Checksums>,
}

/// The rows of one part. Threads may share it. A row number from [`len`](Self::len) on is a bug, and panics.
pub struct Table {
    rows: Vec<Row>,
    shards: Vec<PathBuf>,
    readers: Cache<u32, ShardReader>,
    groups: Cache<(u32, u64), [Arc<Utterance>]>,
    outlines: Cache<usize, Outline>,
}

impl Table {
    /// The number of rows.
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// A row's id, speaker and length. Nothing is read.
    pub fn entry(&self, row: usize) -> Entry<'_> {
        let Row { id, speaker, length_samples, .. } = &self.rows[row];
        Entry { id, speaker, length_samples: *length_samples as usize }
    }

    /// Every row's entry, in id order.
    pub fn entries(&self) -> impl ExactSizeIterator<Item = Entry<'_>> {
        (0..self.len()).map(|row| self.entry(row))
    }

    /// The number of the row with this id.
    pub fn find(&self, id: &str) -> Option<usize> {
        self.rows.binary_search_by(|row| (*row.id).cmp(id)).ok()
    }

    /// A row's audio and labels.
    pub fn read(&self, row: usize) -> Result<Arc<Utterance>> {
        Ok(self.group_of(row)?[self.rows[row].address.row as usize].clone())
    }

    /// A stretch of a row's audio, which must lie within its length. From Parquet, only the first reads the whole row.
    pub fn excerpt(&self, row: usize, range: Range<usize>) -> Result<Excerpt> {
        let Row { shard, address, .. } = &self.rows[row];
        let outline = self.outlines.get_or_load(row, || {
            let onwards = &self.group_of(row)?[address.row as usize..];
            let samples_left = onwards.iter().map(|row| row.samples.len()).sum();
            let offsets = self.with_reader(*shard, |reader| Ok(reader.signal_offsets(address.group, samples_left)))?;
            let outline = Outline::of(&onwards[0], &offsets);
            let bytes = outline.held_bytes();
            anyhow::Ok((Arc::new(outline), bytes))
        })?;
        match outline.read(&self.shards[*shard as usize], range.clone()) {
            Some(excerpt) => Ok(excerpt),
            None => Ok(outline.cut(&*self.read(row)?, range)),
        }
    }

    /// The group in which a row lies, once that row is found to fit the index.
    fn group_of(&self, row: usize) -> Result<Arc<[Arc<Utterance>]>> {
        let Row { id, length_samples, shard, address, checksums, .. } = &self.rows[row];
        let group = self.groups.get_or_load((*shard, address.group), || {
            let rows = self.with_reader(*shard, |reader| reader.read_group(address.group))?;
            let bytes = rows.iter().map(Utterance::held_bytes).sum();
            anyhow::Ok((rows.into_iter().map(Arc::new).collect(), bytes))
        })?;
        let found = group.get(address.row as usize);
        let found = found.filter(|found| found.id == **id && found.samples.len() == *length_samples as usize);
        let found = found.filter(|found| checksums.is_none_or(|sums| sums.fit_row(found)));
        found.with_context(|| self.damaged(row, "row"))?;
        Ok(group)
    }

    /// A row's transcript. From Parquet, no audio is read.
    pub fn transcript(&self, row: usize) -> Result<Option<String>> {
        let Row { id, shard, address, checksums, .. } = &self.rows[row];
        let group = self.with_reader(*shard, |reader| reader.read_transcripts(address.group))?;
        let found = group.into_iter().nth(address.row as usize).filter(|found| found.0 == **id).map(|found| found.1);
        let found = found.filter(|text| checksums.is_none_or(|sums| sums.fit_text(text.as_deref())));
        found.with_context(|| self.damaged(row, "transcript"))
    }

    /// The features of a row's clean samples: the stored column where its settings match and it has a checksum, else
    /// computed.
    pub fn features(&self, row: usize, front_end: &FrontEnd) -> Result<Features> {
        let Row { shard, address, checksums, .. } = &self.rows[row];
        let spec = front_end.spec();
        if let Some(checksums) = checksums
            && let Some(stored) = self.with_reader(*shard, |reader| reader.read_features(*address, &spec))?
        {
            let stored = Some(stored).filter(|stored| checksums.fit_features(&spec, stored));
            return stored.with_context(|| self.damaged(row, spec.column()));
        }
        Ok(front_end.compute(&self.read(row)?.samples))
    }

    /// What a row's clean audio is known by in any dataset of this rate: the stored id, else computed.
    pub fn audio_id(&self, row: usize) -> Result<AudioId> {
        self.rows[row].audio.map_or_else(|| Ok(AudioId::of(&self.read(row)?.samples)), Ok)
    }

    /// The measurements of a row of speech at this rate: the stored ones, else taken now.
    pub fn quality(&self, row: usize, sample_rate: u32) -> Result<Quality> {
        self.rows[row].quality.map_or_else(|| Ok(Quality::of(&self.read(row)?.samples, sample_rate)), Ok)
    }

    fn with_reader<T>(&self, shard: u32, read: impl FnOnce(&ShardReader) -> Result<T>) -> Result<T> {
        let reader = self.readers.get_or_load(shard, || {
            let reader = ShardReader::open(&self.shards[shard as usize])?;
            let bytes = reader.held_bytes();
            anyhow::Ok((Arc::new(reader), bytes))
        });
        reader.and_then(|reader| read(&reader)).map_err(|error| anyhow!("{error:#}. {REMEDY}"))
    }

    fn damaged(&self, row: usize, what: &str) -> String {
        let Row { id, shard, .. } = &self.rows[row];
        let path = self.shards[*shard as usize].display();
        format!("{path} is damaged: the {what} of {id} does not match the dataset's index. {REMEDY}")
    }
}

/// Collects a [`Table`]'s rows in any order.
#[derive(Default)]
pub struct TableBuilder {
    rows: Vec<Row>,
    shards: HashMap<String, u32>,
    speakers: HashSet<Arc<str>>,
}

impl TableBuilder {
    /// Adds a row, whatever its part.
    pub fn push(&mut self, row: IndexRow) {
        let speaker = self.speakers.get(row.speaker.as_str()).cloned().unwrap_or_else(|| row.speaker.into());
        self.speakers.insert(speaker.clone());
        let next = self.shards.len() as u32;
        let shard = *self.shards.entry(row.shard).or_insert(next);
        self.rows.push(Row {
            id: row.id.into(),
            speaker,
            length_samples: row.num_samples,
            shard,
            address: row.address,
            quality: row.quality,
            audio: row.audio,
            checksums: row.checksums,
        });
    }

    /// The table of the dataset in `dir`.
    pub fn build(mut self, dir: &Path) -> Table {
        self.rows.sort_unstable_by(|a, b| a.id.cmp(&b.id));
        let mut shards = vec![PathBuf::new(); self.shards.len()];
        for (name, number) in self.shards {
            shards[number as usize] = dir.join(name);
        }
        Table {
            rows: self.rows,
            shards,
            readers: Cache::new(FOOTER_CACHE_BYTES),
            groups: Cache::new(AUDIO_CACHE_BYTES),
            outlines: Cache::new(OUTLINE_CACHE_BYTES),
        }
    }
}
