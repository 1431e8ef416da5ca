//! The synthesiser's batches: whole utterances of the voice, as the recogniser hears them and as they should sound.

use std::ops::Range;

use anyhow::Result;
use auricle_corpus::{Table, Utterance};
use auricle_nets::ppg::{
    MelFeatures, PROSODY_CHANNELS, Prosody, RecognizerConfig, Synthesizer, SynthesizerConfig, ctc_targets,
};
use auricle_phones::{Speller, Token, UnknownWords};
use auricle_signal::random::stream;
use auricle_trainer::{Examples, batch};
use tch::Tensor;

use super::settings::SynthesizerSettings;
use crate::frames::{self, Buckets};
use crate::recognizer::augment::{BandCentres, factor};
use crate::recognizer::transcripts::feature_frames_needed;

batch! {
    /// The first four are `[batch, frames, width]`.
    pub struct Speech {
        /// The recogniser's input.
        heard,
        prosody,
        /// The targets.
        mel,
        linear,
        /// CTC's targets, for the loop loss.
        labels;
        label_counts,
        /// Each example's length.
        frames,
    }
}

/// Turns utterances into batches.
pub struct Preparer {
    recognizer: RecognizerConfig,
    synthesizer: SynthesizerConfig,
    speller: Speller,
    features: MelFeatures,
    prosody: Prosody,
    centres: BandCentres,
}

pub struct Example {
    id: String,
    heard: Vec<f32>,
    prosody: Vec<f32>,
    mel: Vec<f32>,
    linear: Vec<f32>,
    tokens: Vec<Token>,
}

impl Preparer {
    pub fn new(synthesizer: &Synthesizer, speller: Speller) -> Self {
        let recognizer = synthesizer.recognizer().config().clone();
        Self {
            synthesizer: synthesizer.config().clone(),
            speller,
            features: MelFeatures::new(recognizer.features),
            prosody: Prosody::new(recognizer.features),
            centres: BandCentres::new(&recognizer.features.mel),
            recognizer,
        }
    }

    /// The tokens for the loop loss: none if the utterance has no transcript that CTC can use.
    pub fn tokens(&self, utterance: &Utterance) -> Vec<Token> {
        let spelling = self.speller.spell(utterance.text.as_deref().unwrap_or_default());
        let tokens = self.recognizer.alphabet.tokens(&spelling);
        let frames = self.recognizer.features.mel.stft.frames(utterance.samples.len());
        let fits = frames >= feature_frames_needed(&tokens, &self.recognizer);
        if fits && spelling.is_usable(UnknownWords::Wildcard) { tokens } else { Vec::new() }
    }

    /// The recogniser hears the utterance with its frequencies multiplied by `warp`.
    pub fn example(&self, utterance: &Utterance, warp: f32) -> Example {
        let (samples, mel) = (&utterance.samples, self.features.compute(&utterance.samples));
        let mut heard = mel.clone();
        frames::warp(&mut heard, &self.centres.sources(warp));
        Example {
            id: utterance.id.clone(),
            heard,
            prosody: self.prosody.measure(samples, &mel, self.synthesizer.pitch_hz),
            mel,
            linear: self.synthesizer.linear_target(samples, self.recognizer.features.preemphasis),
            tokens: self.tokens(utterance),
        }
    }

    pub fn batch(&self, all: &[Example]) -> Speech {
        let (bands, bins) = (self.recognizer.features.mel.bands, self.synthesizer.stft.bins());
        let padded = |side: fn(&Example) -> &[f32], width| frames::padded(all.iter().map(side), width).into();
        let tokens: Vec<_> = all.iter().map(|e| &e.tokens[..]).collect();
        let (labels, label_counts) = ctc_targets(&tokens, self.recognizer.alphabet.classes());
        let lengths: Vec<_> = all.iter().map(|e| (e.mel.len() / bands) as i64).collect();
        Speech {
            ids: all.iter().map(|e| e.id.clone()).collect(),
            heard: padded(|e| &e.heard, bands),
            prosody: padded(|e| &e.prosody, PROSODY_CHANNELS),
            mel: padded(|e| &e.mel, bands),
            linear: padded(|e| &e.linear, bins),
            frames: Tensor::from_slice(&lengths).into(),
            labels: labels.into(),
            label_counts: label_counts.into(),
        }
    }
}

pub struct Utterances<'a> {
    table: &'a Table,
    rows: &'a [usize],
    preparer: &'a Preparer,
    warp: f32,
    order: Buckets,
}

impl<'a> Utterances<'a> {
    pub fn new(table: &'a Table, rows: &'a [usize], preparer: &'a Preparer, settings: &SynthesizerSettings) -> Self {
        let order = Buckets::new(table, rows.iter().copied(), &settings.train);
        Self { table, rows, preparer, warp: settings.warp, order }
    }
}

impl Examples for Utterances<'_> {
    type Batch = Speech;

    fn batch(&self, positions: Range<u64>) -> Result<Speech> {
        let row = |source| self.rows[self.order.shuffle.at(source)];
        let sources = self.order.sources(positions.clone(), |source| self.table.entry(row(source)).length_samples);
        let example = |(position, source)| {
            let warp = factor(&mut stream(self.order.seed, "warp", position), self.warp);
            Ok(self.preparer.example(&*self.table.read(row(source))?, warp))
        };
        Ok(self.preparer.batch(&positions.zip(sources).map(example).collect::<Result<Vec<_>>>()?))
    }

    fn epoch_len(&self) -> u64 {
        self.order.shuffle.epoch_len()
    }
}
