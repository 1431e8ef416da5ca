//! Reading a stretch of a row alone. An example is a fraction of its row, and a shard's checksum covers only the whole.
//! So a row is read whole once, and leaves an outline by which each later stretch is found and checked.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use auricle_signal::mix;
use crc32c::crc32c;

use crate::{Utterance, floats};

/// The samples under one checksum.
const BLOCK_SAMPLES: usize = 2048;

/// A stretch of a row's audio.
#[derive(Clone, Debug, PartialEq)]
pub struct Excerpt {
    /// Of the clean signal.
    pub samples: Vec<f32>,
    /// Of the noisy one, where the row has it.
    pub noisy: Option<Vec<f32>>,
    /// The mean square of all the row's clean samples.
    pub row_power: f32,
}

/// What is kept of a row that has passed its checksum.
pub(crate) struct Outline {
    /// The clean signal, then any noisy one. There are none if the container doesn't store them as plain floats.
    signals: Vec<Signal>,
    length_samples: usize,
    power: f32,
}

struct Signal {
    offset: u64,
    checksums: Vec<u32>,
}

impl Outline {
    /// `offsets` are where the row's signals start in its shard.
    pub(crate) fn of(row: &Utterance, offsets: &[u64]) -> Self {
        let signals = row.signals().zip(offsets).map(|(samples, &offset)| {
            let checksums = samples.chunks(BLOCK_SAMPLES).map(|block| crc32c(&floats::to_bytes(block)));
            Signal { offset, checksums: checksums.collect() }
        });
        Self { signals: signals.collect(), length_samples: row.samples.len(), power: mix::power(&row.samples) }
    }

    /// `None` on any fault. A reading of the whole row will name it.
    pub(crate) fn read(&self, shard: &Path, range: Range<usize>) -> Option<Excerpt> {
        let (clean, noisy) = self.signals.split_first()?;
        let file = File::open(shard).ok()?;
        let read = |signal| self.read_signal(&file, signal, range.clone());
        let noisy = if let Some(noisy) = noisy.first() { Some(read(noisy)?) } else { None };
        Some(Excerpt { samples: read(clean)?, noisy, row_power: self.power })
    }

    fn read_signal(&self, file: &File, signal: &Signal, range: Range<usize>) -> Option<Vec<f32>> {
        const FLOAT: usize = size_of::<f32>();
        let first_block = range.start / BLOCK_SAMPLES;
        let start = first_block * BLOCK_SAMPLES;
        let end = range.end.next_multiple_of(BLOCK_SAMPLES).min(self.length_samples);
        let mut bytes = vec![0; (end - start) * FLOAT];
        file.read_exact_at(&mut bytes, signal.offset + (start * FLOAT) as u64).ok()?;
        let mut blocks = bytes.chunks(BLOCK_SAMPLES * FLOAT).zip(&signal.checksums[first_block..]);
        let wanted = &bytes[(range.start - start) * FLOAT..][..range.len() * FLOAT];
        blocks.all(|(block, &checksum)| crc32c(block) == checksum).then(|| floats::from_bytes(wanted).collect())
    }

    /// The same stretch from the whole row.
    pub(crate) fn cut(&self, row: &Utterance, range: Range<usize>) -> Excerpt {
        let cut = |signal: &Vec<f32>| signal[range.clone()].to_vec();
        Excerpt { samples: cut(&row.samples), noisy: row.noisy.as_ref().map(cut), row_power: self.power }
    }

    /// Roughly the memory that it takes in a cache.
    pub(crate) fn held_bytes(&self) -> usize {
        256 + self.signals.iter().map(|signal| size_of_val(&signal.checksums[..])).sum::<usize>()
    }
}
