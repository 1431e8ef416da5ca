//! The rows of one part, in id order, read through a bounded cache.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use auricle_signal::quality::Quality;

use crate::cache::Cache;
use crate::index::IndexRow;
use crate::shard::{Address, ShardReader};
use crate::{Features, FrontEnd, Utterance};

/// The audio that a table keeps: four minutes at 16 kHz, enough for a batch and its babble. The rest of a
/// [`Shuffle`](crate::Shuffle)'s window is left to the system's page cache, which workers share and which can shrink.
const AUDIO_CACHE_BYTES: usize = 16 << 20;

/// The shard footers that a table keeps.
const FOOTER_CACHE_BYTES: usize = 32 << 20;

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
}

/// The rows of one part. Threads may share it. A row number from [`len`](Self::len) on is a bug, and panics.
pub struct Table {
    rows: Vec<Row>,
    shards: Vec<PathBuf>,
    readers: Cache<u32, ShardReader>,
    groups: Cache<(u32, u64), [Arc<Utterance>]>,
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
        let Row { id, length_samples, shard, address, .. } = &self.rows[row];
        let group = self.groups.get_or_load((*shard, address.group), || {
            let rows = self.reader(*shard)?.read_group(address.group)?;
            let bytes = rows.iter().map(Utterance::held_bytes).sum();
            anyhow::Ok((rows.into_iter().map(Arc::new).collect(), bytes))
        })?;
        let found = group.get(address.row as usize);
        let found = found.filter(|found| found.id == **id && found.samples.len() == *length_samples as usize);
        found.cloned().with_context(|| self.mismatch(row))
    }

    /// A row's transcript. From Parquet, no audio is read.
    pub fn transcript(&self, row: usize) -> Result<Option<String>> {
        let Row { id, shard, address, .. } = &self.rows[row];
        let found = self.reader(*shard)?.read_transcripts(address.group)?.into_iter().nth(address.row as usize);
        found.filter(|found| found.0 == **id).map(|found| found.1).with_context(|| self.mismatch(row))
    }

    /// The features of a row's clean samples: the stored column where its settings match, else computed.
    pub fn features(&self, row: usize, front_end: &FrontEnd) -> Result<Features> {
        let (Row { length_samples, shard, address, .. }, spec) = (&self.rows[row], front_end.spec());
        let Some(stored) = self.reader(*shard)?.read_features(*address, &spec)? else {
            return Ok(front_end.compute(&self.read(row)?.samples));
        };
        ensure!(stored.values.len() == spec.frames(*length_samples as usize) * spec.width(), self.mismatch(row));
        Ok(stored)
    }

    /// The measurements of a row of speech at this rate: the stored ones, else taken now.
    pub fn quality(&self, row: usize, sample_rate: u32) -> Result<Quality> {
        self.rows[row].quality.map_or_else(|| Ok(Quality::of(&self.read(row)?.samples, sample_rate)), Ok)
    }

    fn reader(&self, shard: u32) -> Result<Arc<ShardReader>> {
        self.readers.get_or_load(shard, || {
            let reader = ShardReader::open(&self.shards[shard as usize])?;
            let bytes = reader.held_bytes();
            Ok((Arc::new(reader), bytes))
        })
    }

    fn mismatch(&self, row: usize) -> String {
        let Row { id, shard, .. } = &self.rows[row];
        format!("{} does not hold {id} as the dataset's index says", self.shards[*shard as usize].display())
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
        }
    }
}
