//! Matrices of `frames × width` on the host: reading them, warping them, and batching those of similar length.

use std::ops::Range;

use anyhow::Result;
use auricle_corpus::{FeatureSpec, FrontEnd, Shuffle, Table};
use auricle_nets::ppg::{MelFeatures, MelFeaturesConfig};
use auricle_signal::mel::MelConfig;
use auricle_signal::random::{SliceRandom, stream};
use auricle_tensors::padded_rows;
use auricle_trainer::TrainSettings;
use tch::Tensor;

/// Batches are padded to a multiple of this many frames: oneDNN and cuDNN plan anew for each size.
const PADDING_FRAMES: usize = 48;

/// Examples are sorted by length within pools of this many batches.
const POOL_BATCHES: u64 = 24;

/// Enough to keep a core's matrix products efficient. More only pushes the activations out of its cache.
const PIECE_FRAMES: usize = 1500;

/// How many of these rows, at their mean length, one core should take at a time.
pub fn piece_size(table: &Table, rows: impl ExactSizeIterator<Item = usize>, mel: &MelConfig) -> usize {
    let count = rows.len();
    PIECE_FRAMES * count / rows.map(|row| mel.stft.frames(table.entry(row).length_samples)).sum::<usize>().max(1)
}

/// Gives rows' features, from the dataset's own column where that fits.
pub struct MelReader {
    features: MelFeatures,
    stored: FrontEnd,
}

impl MelReader {
    pub fn new(config: MelFeaturesConfig) -> Self {
        Self { features: MelFeatures::new(config), stored: FrontEnd::new(FeatureSpec::LogMel(config.mel)) }
    }

    pub fn read(&self, table: &Table, row: usize) -> Result<Vec<f32>> {
        let config = self.features.config();
        if config.preemphasis == 0.0 {
            Ok(config.scale(table.features(row, &self.stored)?.values))
        } else {
            Ok(self.features.compute(&table.read(row)?.samples))
        }
    }
}

/// The two neighbours of a place among `count` values, and the second one's share.
fn neighbours(place: f32, count: usize) -> (usize, usize, f32) {
    let below = (place as usize).min(count - 1);
    (below, (below + 1).min(count - 1), place.fract())
}

/// The same speech in `frames` frames, by linear interpolation.
pub fn stretch(values: &[f32], width: usize, frames: usize) -> Vec<f32> {
    let (given, mut stretched) = (values.len() / width, Vec::with_capacity(frames * width));
    let step = given as f32 / frames as f32;
    for (below, above, share) in (0..frames).map(|frame| neighbours(frame as f32 * step, given)) {
        let pairs = values[below * width..][..width].iter().zip(&values[above * width..]);
        stretched.extend(pairs.map(|(a, b)| a + share * (b - a)));
    }
    stretched
}

/// Replaces each frame's band `b` by its value at the fractional band `sources[b]`.
pub fn warp(values: &mut [f32], sources: &[f32]) {
    let taps: Vec<_> = sources.iter().map(|&place| neighbours(place, sources.len())).collect();
    let mut given = vec![0.0; sources.len()];
    for frame in values.chunks_exact_mut(sources.len()) {
        given.copy_from_slice(frame);
        for (value, &(below, above, share)) in frame.iter_mut().zip(&taps) {
            *value = given[below] + share * (given[above] - given[below]);
        }
    }
}

/// The matrices as `[batch, frames, width]`, padded with zeros.
pub fn padded<'a>(matrices: impl ExactSizeIterator<Item = &'a [f32]> + Clone, width: usize) -> Tensor {
    let frames = matrices.clone().map(|values| values.len() / width).fold(1, usize::max);
    let frames = frames.next_multiple_of(PADDING_FRAMES);
    padded_rows(matrices, frames * width).view([-1, frames as i64, width as i64])
}

/// A shuffle in which each batch has examples of similar length.
pub struct Buckets {
    pub shuffle: Shuffle,
    pub seed: u64,
    batch_size: u64,
}

impl Buckets {
    /// An order of indices into `rows`.
    pub fn new(table: &Table, rows: impl Iterator<Item = usize>, settings: &TrainSettings) -> Self {
        let shuffle = Shuffle::of_lengths(rows.map(|row| table.entry(row).length_samples), settings.seed, |_| 1);
        Self { shuffle, seed: settings.seed, batch_size: settings.batch_size }
    }

    /// The positions in the shuffle that are served at `positions`. `length` gives that of the example at one of those.
    pub fn sources(&self, positions: Range<u64>, length: impl Fn(u64) -> usize) -> Vec<u64> {
        // A pool that spanned several epochs would fill a batch with copies of one utterance.
        let size = self.batch_size * (self.shuffle.epoch_len() / self.batch_size).clamp(1, POOL_BATCHES);
        let served = (positions.start / size..positions.end.div_ceil(size)).flat_map(|pool| {
            let mut sources: Vec<_> = (pool * size..(pool + 1) * size).collect();
            sources.sort_by_cached_key(|&source| length(source));
            let mut batches: Vec<_> = sources.chunks(self.batch_size as usize).collect();
            batches.shuffle(&mut stream(self.seed, "batches of a pool", pool));
            batches.concat()
        });
        served.skip((positions.start % size) as usize).take(positions.count()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stretching_and_warping_interpolate() {
        assert_eq!(stretch(&[0.0, 10.0, 2.0, 30.0], 2, 4), [0.0, 10.0, 1.0, 20.0, 2.0, 30.0, 2.0, 30.0]);
        let mut values = [0.0, 4.0, 8.0, 1.0, 1.0, 3.0];
        warp(&mut values, &[0.25, 1.5, 2.0]);
        assert_eq!(values, [1.0, 6.0, 8.0, 1.0, 2.0, 3.0]);
    }

    #[test]
    fn buckets_serve_every_example_once_and_waste_little() {
        let lengths: Vec<usize> = (0..192).map(|row| 100 + row * 37 % 192 * 10).collect();
        let order = Buckets { shuffle: Shuffle::of_lengths(lengths.clone(), 1, |_| 1), seed: 1, batch_size: 4 };
        let length = |source| lengths[order.shuffle.at(source)];
        assert_eq!(order.sources(90..101, length), order.sources(0..192, length)[90..101]);
        let mut served: Vec<_> = order.sources(0..192, length).into_iter().map(length).collect();
        let longest: Vec<_> = served.chunks(4).map(|batch| *batch.iter().max().unwrap()).collect();
        assert!(!longest[..24].is_sorted());
        assert!(400 * longest.iter().sum::<usize>() < 105 * lengths.iter().sum::<usize>());
        served.sort_unstable();
        assert!(served.into_iter().eq((0..192).map(|rank| 100 + 10 * rank)));
    }
}
