//! An endless order of a table's rows that mixes well and still suits a bounded cache.
//!
//! Each epoch permutes all rows, cuts that order into windows that fit the page cache, and shuffles the visits within
//! each window. So a row is read from disk once an epoch, and a window is a uniform sample of the whole table.

use std::convert::Infallible;
use std::sync::Arc;

use auricle_signal::random::{SliceRandom, stream};

use crate::Table;
use crate::cache::Cache;

/// A window ends once it has this much audio: 21 minutes at 16 kHz.
const WINDOW_SAMPLES: usize = 20_000_000;

/// Batches that are made ahead may straddle the end of an epoch.
const EPOCHS_KEPT: usize = 3;

/// An order that is a pure function of the seed, the rows in id order and the position. Threads may share it.
pub struct Shuffle {
    seed: u64,
    rows: Vec<Weight>,
    epoch_len: u64,
    epochs: Cache<u64, [u32]>,
}

struct Weight {
    length_samples: u32,
    visits: u32,
}

impl Shuffle {
    /// An order in which each epoch has each row `visits(length_samples)` times. That may be zero.
    pub fn new(table: &Table, seed: u64, visits: impl Fn(usize) -> usize) -> Self {
        Self::of_lengths(table.entries().map(|entry| entry.length_samples), seed, visits)
    }

    /// The same for rows that are not in a [`Table`].
    pub fn of_lengths(lengths: impl IntoIterator<Item = usize>, seed: u64, visits: impl Fn(usize) -> usize) -> Self {
        let weigh = |length| Weight { length_samples: length as u32, visits: visits(length) as u32 };
        let rows: Vec<_> = lengths.into_iter().map(weigh).collect();
        let epoch_len = rows.iter().map(|row| u64::from(row.visits)).sum();
        Self { seed, rows, epoch_len, epochs: Cache::new(EPOCHS_KEPT) }
    }

    /// The positions in an epoch.
    pub fn epoch_len(&self) -> u64 {
        self.epoch_len
    }

    /// The row at a position.
    ///
    /// # Panics
    /// If [`epoch_len`](Self::epoch_len) is zero.
    pub fn at(&self, position: u64) -> usize {
        assert!(self.epoch_len > 0, "there are no rows to draw from");
        let epoch = position / self.epoch_len;
        let Ok(order) = self.epochs.get_or_load(epoch, || Ok::<_, Infallible>((self.order(epoch), 1)));
        order[(position % self.epoch_len) as usize] as usize
    }

    fn order(&self, epoch: u64) -> Arc<[u32]> {
        let mut rng = stream(self.seed, "shuffle", epoch);
        let mut rows: Vec<u32> = (0..self.rows.len() as u32).collect();
        rows.shuffle(&mut rng);
        let mut order = Vec::with_capacity(self.epoch_len as usize);
        let (mut window_start, mut window_samples) = (0, 0);
        for row in rows {
            let Weight { length_samples, visits } = self.rows[row as usize];
            order.extend(std::iter::repeat_n(row, visits as usize));
            window_samples += if visits > 0 { length_samples as usize } else { 0 };
            if window_samples >= WINDOW_SAMPLES {
                order[window_start..].shuffle(&mut rng);
                (window_start, window_samples) = (order.len(), 0);
            }
        }
        order[window_start..].shuffle(&mut rng);
        order.into()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    /// 1,000 rows of 0 to 20 s, each visited once for every 2 s.
    fn shuffle(seed: u64) -> (Vec<usize>, Shuffle) {
        let lengths: Vec<usize> = (0..1000).map(|row| 320 * (row * 37 % 1000) + 1).collect();
        (lengths.clone(), Shuffle::of_lengths(lengths, seed, |length| length / 32_000))
    }

    fn epoch(shuffle: &Shuffle, epoch: u64) -> Vec<usize> {
        (0..shuffle.epoch_len()).map(|position| shuffle.at(epoch * shuffle.epoch_len() + position)).collect()
    }

    #[test]
    fn every_epoch_has_every_visit() {
        let (lengths, shuffle) = shuffle(1);
        for number in [0, 1, 1 << 40] {
            let mut counts = vec![0; lengths.len()];
            epoch(&shuffle, number).into_iter().for_each(|row| counts[row] += 1);
            assert!(counts.iter().zip(&lengths).all(|(&count, length)| count == length / 32_000));
        }
    }

    #[test]
    fn the_order_depends_on_seed_and_position_alone() {
        let (used, fresh) = (shuffle(1).1, shuffle(1).1);
        let epochs: Vec<_> = (0..5).map(|number| epoch(&used, number)).collect();
        assert_eq!(epoch(&fresh, 4), epochs[4]);
        assert_eq!(epoch(&used, 0), epochs[0]);
        assert_ne!(epochs[0], epochs[1]);
        assert_ne!(epoch(&shuffle(2).1, 0), epochs[0]);
    }

    #[test]
    fn batches_are_varied_and_each_row_is_loaded_once() {
        let (lengths, shuffle) = shuffle(3);
        let order = epoch(&shuffle, 0);
        let distinct: usize = order.chunks(16).map(|batch| batch.iter().collect::<HashSet<_>>().len()).sum();
        assert!(distinct as f64 > 0.9 * order.len() as f64, "{distinct} of {}", order.len());
        // Neighbours in id order are usually one speaker's: a tenth of the table must not fill a batch.
        assert!(
            order.chunks_exact(16).all(|batch| batch.iter().map(|row| row / 100).collect::<HashSet<_>>().len() >= 4)
        );
        let (cache, mut loads) = (Cache::new(WINDOW_SAMPLES + 320_000), 0);
        for &row in &order {
            let load = || {
                loads += 1;
                Ok::<_, ()>((Arc::new(()), lengths[row]))
            };
            cache.get_or_load(row, load).unwrap();
        }
        assert_eq!(loads, order.iter().collect::<HashSet<_>>().len());
    }
}
