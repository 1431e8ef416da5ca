//! The denoiser's batches: crops of clean and noisy speech, padded to one length.

use std::ops::Range;

use anyhow::Result;
use auricle_corpus::Dataset;
use auricle_mixing::{Band, Example, Mixer};
use auricle_nets::padded::Waves;
use auricle_tensors::padded_rows;
use auricle_trainer::{Examples, batch};
use tch::Tensor;

use crate::settings::GanSettings;

batch! {
    pub struct Pairs {
        /// `[batch, samples]`, as is `noisy`.
        clean,
        noisy,
        /// In samples.
        lengths,
        /// The sample rate that each example sounds as if it had, in Hz.
        rates,
    }
}

pub struct Crops<'a>(Mixer<'a>);

impl<'a> Crops<'a> {
    pub fn new(dataset: &'a Dataset, settings: &GanSettings) -> Result<Self> {
        Mixer::new(dataset, &settings.mix, settings.train.seed).map(Self)
    }

    pub fn band(&self) -> Band {
        self.0.band()
    }
}

impl Examples for Crops<'_> {
    type Batch = Pairs;

    fn batch(&self, positions: Range<u64>) -> Result<Pairs> {
        let examples = positions.map(|position| self.0.example(position)).collect::<Result<Vec<_>>>()?;
        Ok(padded_batch(&examples, self.0.length_samples()))
    }

    fn epoch_len(&self) -> u64 {
        self.0.epoch_len()
    }
}

/// `width` is at least the longest example's length.
pub fn padded_batch(examples: &[Example], width: usize) -> Pairs {
    let side = |samples: fn(&Example) -> &[f32]| padded_rows(examples.iter().map(samples), width);
    let lengths: Vec<_> = examples.iter().map(|example| example.clean.len() as i64).collect();
    let rates: Vec<_> = examples.iter().map(|example| i64::from(example.rate_hz)).collect();
    Pairs {
        ids: examples.iter().map(|example| example.id.clone()).collect(),
        clean: side(|example| &example.clean).into(),
        noisy: side(|example| &example.noisy).into(),
        lengths: Tensor::from_slice(&lengths).into(),
        rates: Tensor::from_slice(&rates).into(),
    }
}

/// A batch's clean and noisy sides.
pub fn sides(batch: &Pairs) -> [Waves; 2] {
    [&batch.clean, &batch.noisy].map(|side| Waves::new(side, &batch.lengths))
}
