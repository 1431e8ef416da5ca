//! The denoiser's batches: crops of clean and noisy speech, padded to one length.

use std::ops::Range;

use anyhow::Result;
use auricle_corpus::Dataset;
use auricle_mixing::{Band, Example, MixSettings, Mixer};
use auricle_nets::padded::Waves;
use auricle_trainer::{Batch, Examples};
use tch::Tensor;

use crate::settings::GanSettings;

pub struct Crops<'a>(Mixer<'a>);

impl<'a> Crops<'a> {
    pub fn new(dataset: &'a Dataset, settings: &GanSettings) -> Result<Self> {
        settings.mix.refuse_for_pairs(dataset, &MixSettings::default(), "gan.mix")?;
        Mixer::new(dataset, &settings.mix, settings.train.seed).map(Self)
    }

    pub fn band(&self) -> Band {
        self.0.band()
    }
}

impl Examples for Crops<'_> {
    fn batch(&self, positions: Range<u64>) -> Result<Batch> {
        let examples = positions.map(|position| self.0.example(position)).collect::<Result<Vec<_>>>()?;
        Ok(padded_batch(&examples, self.0.length_samples()))
    }

    fn epoch_len(&self) -> u64 {
        self.0.epoch_len()
    }
}

/// `width` is at least the longest example's length.
pub fn padded_batch(examples: &[Example], width: usize) -> Batch {
    let side = |samples: fn(&Example) -> &[f32]| {
        let mut padded = vec![0.0; examples.len() * width];
        for (row, samples) in padded.chunks_mut(width).zip(examples.iter().map(samples)) {
            row[..samples.len()].copy_from_slice(samples);
        }
        Tensor::from_slice(&padded).view([-1, width as i64])
    };
    let lengths: Vec<_> = examples.iter().map(|example| example.clean.len() as i64).collect();
    let rates: Vec<_> = examples.iter().map(|example| i64::from(example.rate_hz)).collect();
    let tensors = [
        ("clean", side(|e| &e.clean)),
        ("noisy", side(|e| &e.noisy)),
        ("lengths", Tensor::from_slice(&lengths)),
        ("rates", Tensor::from_slice(&rates)),
    ];
    Batch::new(examples.iter().map(|example| example.id.clone()).collect(), tensors)
}

/// A batch's clean and noisy sides.
pub fn sides(batch: &Batch) -> [Waves; 2] {
    ["clean", "noisy"].map(|side| Waves::new(&batch[side], &batch["lengths"]))
}
