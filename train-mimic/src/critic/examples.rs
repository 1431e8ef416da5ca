//! The critic's batches: frames from all over an utterance, each with its context. There is no padding.

use std::f32::consts::{LN_10, PI};
use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use auricle_corpus::{Cache, Shuffle};
use auricle_labeller::Classes;
use auricle_nets::mimic::context_rows;
use auricle_signal::random::{RngExt, Stream, between, stream};
use auricle_trainer::{Examples, batch};
use tch::Tensor;

use super::settings::CriticSettings;
use crate::labels::Labels;
use crate::source::{CACHE_BYTES, Row, Source, Store};

batch! {
    pub struct Frames {
        /// `[batch, frames, window, width]`.
        windows,
        /// `[batch, frames]`; −1 is none.
        labels,
    }
}

pub struct Windows<'a> {
    source: &'a Source,
    labels: (&'a Labels, &'a Classes),
    settings: &'a CriticSettings,
    rows: Vec<Row>,
    order: Shuffle,
    /// An utterance is aligned when it is first needed, so that a run starts and resumes at once.
    held: Cache<Row, Labelled>,
}

struct Labelled {
    features: Vec<f32>,
    /// Each frame that has a label, and that label.
    targets: Vec<(u32, u32)>,
}

impl<'a> Windows<'a> {
    pub fn new(source: &'a Source, labels: (&'a Labels, &'a Classes), rows: Vec<Row>, all: &'a CriticSettings) -> Self {
        let order = source.shuffle(&rows, all.example_frames, all.train.seed);
        Self { source, labels, settings: all, rows, order, held: Cache::new(CACHE_BYTES) }
    }

    fn labelled(&self, row: Row) -> Result<Arc<Labelled>> {
        self.held.get_or_load(row, || {
            let (features, labels) = (self.source.clean(row)?, self.labels.0.read(self.source, row, self.labels.1)?);
            let targets: Vec<_> = (0..).zip(labels).filter_map(|(frame, label)| Some((frame, label?))).collect();
            let bytes = size_of_val(&features[..]) + size_of_val(&targets[..]);
            Ok((Arc::new(Labelled { features, targets }), bytes))
        })
    }

    /// What to add to each frame of an example. Another program's features could be anything, so they get nothing.
    fn colouring(&self, rng: &mut Stream) -> Vec<f32> {
        let (width, augment) = (self.source.features.width, self.settings.augment);
        let Store::Audio(audio) = &self.source.store else { return vec![0.0; width] };
        let per_db = LN_10 / if audio.mel.power { 10.0 } else { 20.0 };
        let limits_db = [augment.gain_db, augment.equalizer_db, augment.equalizer_db, augment.equalizer_db];
        let gains = limits_db.map(|limit_db| per_db * between(rng, [-limit_db, limit_db]));
        let curve = |place: f32| (0..).zip(gains).map(|(order, gain)| gain * (PI * order as f32 * place).cos()).sum();
        (0..width).map(|band| curve((band as f32 + 0.5) / width as f32)).collect()
    }
}

impl Examples for Windows<'_> {
    type Batch = Frames;

    fn batch(&self, positions: Range<u64>) -> Result<Frames> {
        let CriticSettings { example_frames, network, train, .. } = self.settings;
        let (width, count) = (self.source.features.width, positions.clone().count() * example_frames);
        let (mut ids, mut labels) = (Vec::new(), Vec::with_capacity(count));
        let mut windows = Vec::with_capacity(count * network.window_frames() * width);
        for position in positions {
            let (row, rng) = (self.rows[self.order.at(position)], &mut stream(train.seed, "frames", position));
            let (utterance, colouring) = (self.labelled(row)?, self.colouring(rng));
            let Labelled { features, targets } = &*utterance;
            for _ in 0..*example_frames {
                let drawn = targets.get(rng.random_range(0..targets.len().max(1)));
                let (frame, label) = drawn.map_or((0, -1), |&(frame, label)| (frame as usize, i64::from(label)));
                for near in context_rows(frame, network.context as usize, features.len() / width) {
                    windows.extend(features[near * width..][..width].iter().zip(&colouring).map(|(a, b)| a + b));
                }
                labels.push(label);
            }
            ids.push(self.source.id(row).to_owned());
        }
        let shape = [ids.len(), *example_frames, network.window_frames(), width].map(|size| size as i64);
        let windows = Tensor::from_slice(&windows).view(shape).into();
        Ok(Frames { ids, windows, labels: Tensor::from_slice(&labels).view([shape[0], -1]).into() })
    }

    fn epoch_len(&self) -> u64 {
        self.order.epoch_len()
    }
}
