//! The recogniser's batches: whole, augmented utterances of similar length.

use std::ops::Range;

use anyhow::Result;
use auricle_corpus::Table;
use auricle_nets::ppg::{RecognizerConfig, ctc_targets};
use auricle_signal::random::stream;
use auricle_trainer::{Examples, batch};
use tch::Tensor;

use super::augment::{Augment, BandCentres, factor};
use super::settings::RecognizerSettings;
use super::transcripts::{Transcribed, feature_frames_needed};
use crate::frames::{self, Buckets, MelReader};

batch! {
    pub struct Speech {
        /// `[batch, frames, bands]`.
        features,
        /// Masks of `[batch, 1, bands]` and `[batch, frames, 1]`.
        kept_bands,
        kept_frames,
        /// CTC's targets.
        labels;
        label_counts,
        /// Each example's length.
        frames,
    }
}

pub struct Utterances<'a> {
    table: &'a Table,
    rows: Vec<Transcribed>,
    config: RecognizerConfig,
    augment: Augment,
    reader: MelReader,
    centres: BandCentres,
    order: Buckets,
}

struct Example<'a> {
    transcribed: &'a Transcribed,
    features: Vec<f32>,
    kept_bands: Vec<f32>,
    kept_frames: Vec<f32>,
}

impl<'a> Utterances<'a> {
    pub fn new(table: &'a Table, rows: Vec<Transcribed>, config: &RecognizerConfig, all: &RecognizerSettings) -> Self {
        let order = Buckets::new(table, rows.iter().map(|each| each.row), &all.train);
        Self {
            table,
            rows,
            config: config.clone(),
            augment: all.augment.clone(),
            reader: MelReader::new(config.features),
            centres: BandCentres::new(&config.features.mel),
            order,
        }
    }

    /// The utterance at a position of the shuffle, and its frames after the change of tempo.
    fn drawn(&self, source: u64) -> (&Transcribed, usize) {
        let transcribed = &self.rows[self.order.shuffle.at(source)];
        let frames = self.config.features.mel.stft.frames(self.table.entry(transcribed.row).length_samples);
        let stretched = frames as f32 * factor(&mut stream(self.order.seed, "tempo", source), self.augment.stretch);
        (transcribed, (stretched.round() as usize).max(feature_frames_needed(&transcribed.tokens, &self.config)))
    }

    /// The example that serves `source` at `position`.
    fn example(&self, position: u64, source: u64) -> Result<Example<'_>> {
        let (transcribed, frames) = self.drawn(source);
        let (mel, mut rng) = (&self.config.features.mel, stream(self.order.seed, "augment", position));
        let mut features = frames::stretch(&self.reader.read(self.table, transcribed.row)?, mel.bands, frames);
        frames::warp(&mut features, &self.centres.sources(factor(&mut rng, self.augment.warp)));
        let [kept_bands, kept_frames] = self.augment.masks(&mut rng, mel, frames);
        Ok(Example { transcribed, features, kept_bands, kept_frames })
    }
}

impl Examples for Utterances<'_> {
    type Batch = Speech;

    fn batch(&self, positions: Range<u64>) -> Result<Speech> {
        let sources = self.order.sources(positions.clone(), |source| self.drawn(source).1);
        let all = positions
            .zip(sources)
            .map(|(position, source)| self.example(position, source))
            .collect::<Result<Vec<_>>>()?;
        let bands = self.config.features.mel.bands;
        let tokens: Vec<_> = all.iter().map(|e| &e.transcribed.tokens[..]).collect();
        let (labels, label_counts) = ctc_targets(&tokens, self.config.alphabet.classes());
        let lengths: Vec<_> = all.iter().map(|e| e.kept_frames.len() as i64).collect();
        let kept_bands: Vec<_> = all.iter().map(|e| &e.kept_bands).collect();
        Ok(Speech {
            ids: all.iter().map(|e| self.table.entry(e.transcribed.row).id.into()).collect(),
            features: frames::padded(all.iter().map(|e| &e.features[..]), bands).into(),
            frames: Tensor::from_slice(&lengths).into(),
            kept_bands: Tensor::from_slice2(&kept_bands).unsqueeze(1).into(),
            kept_frames: frames::padded(all.iter().map(|e| &e.kept_frames[..]), 1).into(),
            labels: labels.into(),
            label_counts: label_counts.into(),
        })
    }

    fn epoch_len(&self) -> u64 {
        self.order.shuffle.epoch_len()
    }
}
