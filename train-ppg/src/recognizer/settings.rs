//! The recipe's `[recognizer]` section. keys.txt explains each key.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use auricle_nets::ppg::{DbRange, EncoderConfig, EncoderKind, MelFeaturesConfig, RecognizerConfig};
use auricle_phones::{Alphabet, Lexicon, Speller, Units, UnknownWords};
use auricle_signal::mel::MelConfig;
use auricle_signal::stft::{Padding, StftConfig, Window};
use auricle_stage::settings::{Checks, Settings};
use auricle_trainer::{OptimizerSettings, Section, Select, TrainSettings};
use serde::{Deserialize, Serialize};

use super::augment::Augment;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RecognizerSettings {
    #[serde(flatten)]
    pub train: TrainSettings,
    /// The most utterances that a validation scores.
    pub valid_utterances: usize,
    pub dropout: f64,
    pub text: Text,
    pub features: Features,
    pub front: Front,
    pub network: EncoderConfig,
    pub augment: Augment,
    pub optimizer: OptimizerSettings,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Text {
    pub units: Units,
    /// CMUdict from the cache by default.
    pub lexicon: Option<PathBuf>,
    pub keep_stress: bool,
    pub unknown_words: UnknownWords,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Features {
    pub window_ms: f32,
    pub hop_ms: f32,
    pub bands: usize,
    /// Whether the bands sum power rather than magnitude.
    pub power: bool,
    pub preemphasis: f32,
    pub range_db: DbRange,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Front {
    pub standardise: bool,
    pub channels: u32,
    pub stride: u32,
}

impl Default for RecognizerSettings {
    fn default() -> Self {
        Self {
            train: TrainSettings {
                steps: 50_000,
                batch_size: 8,
                average_decay: 0.995,
                select: Select::Metric,
                ..TrainSettings::default()
            },
            valid_utterances: 100,
            dropout: 0.1,
            text: Text {
                units: Units::Phones,
                lexicon: None,
                keep_stress: false,
                unknown_words: UnknownWords::Wildcard,
            },
            features: Features {
                window_ms: 25.0,
                hop_ms: 10.0,
                bands: 80,
                power: true,
                preemphasis: 0.0,
                range_db: DbRange(-80.0, 30.0),
            },
            front: Front { standardise: true, channels: 32, stride: 3 },
            network: EncoderConfig { kind: EncoderKind::Blocks, width: 256, layers: 8, kernel: 9 },
            augment: Augment::default(),
            optimizer: OptimizerSettings { warmup_steps: 200, weight_decay: 0.1, ..OptimizerSettings::plateau(2.5e-3) },
        }
    }
}

impl Section for RecognizerSettings {
    const STAGE: &str = "train-ppg recognizer";
    const NAME: &str = "recognizer";
    const KEYS: &[&str] = &[include_str!("../../keys.txt")];

    fn train_mut(&mut self) -> &mut TrainSettings {
        &mut self.train
    }

    fn first_defaults(mut self) -> Self {
        self.optimizer = self.optimizer.first_defaults();
        self
    }

    fn without_paths(mut self) -> Self {
        self.text.lexicon = None;
        self
    }
}

impl Settings for RecognizerSettings {
    fn check(&self, checks: &mut Checks) {
        let Self { features, front, .. } = self;
        self.train.check(checks);
        checks.range("valid_utterances", self.valid_utterances, 1..=10_000);
        checks.range("dropout", self.dropout, 0.0..1.0);
        let needless = self.text.lexicon.is_some() && self.text.units == Units::Characters;
        checks.require("text.lexicon", !needless, "has no use with text.units = \"characters\"");
        checks.table("features", |checks| {
            checks.range("window_ms", features.window_ms, 4.0..=256.0);
            checks.range("hop_ms", features.hop_ms, (features.window_ms / 32.0).max(1.0)..=features.window_ms / 2.0);
            checks.range("bands", features.bands, 8..=512);
            checks.range("preemphasis", features.preemphasis, 0.0..1.0);
            check_range_db(features.range_db, checks);
        });
        checks.range("front.channels", front.channels, 0..=1024);
        checks.range("front.stride", front.stride, 1..=8);
        checks.table("network", |checks| self.network.check(checks));
        checks.table("augment", |checks| self.augment.check(checks));
        checks.table("optimizer", |checks| self.optimizer.check(checks));
    }
}

pub fn check_range_db(range: DbRange, checks: &mut Checks) {
    checks.require("range_db", (1.0..=400.0).contains(&range.span_db()), "must be a low level and then a higher one");
}

/// A centred Hann transform, with the window padded to a power of two.
pub fn stft(window_ms: f32, hop_samples: usize, sample_rate: u32) -> StftConfig {
    let window_samples = samples(window_ms, sample_rate).max(2 * hop_samples);
    let fft_samples = window_samples.next_power_of_two();
    StftConfig { fft_samples, window_samples, hop_samples, window: Window::Hann, padding: Padding::Zeros }
}

fn samples(duration_ms: f32, sample_rate: u32) -> usize {
    ((duration_ms * sample_rate as f32 / 1000.0).round() as usize).max(1)
}

impl RecognizerSettings {
    pub fn describe(&self, sample_rate: u32, alphabet: Alphabet) -> RecognizerConfig {
        let Features { window_ms, hop_ms, bands, power, preemphasis, range_db } = self.features;
        let stft = stft(window_ms, samples(hop_ms, sample_rate), sample_rate);
        let mel = MelConfig { stft, bands, power, ..MelConfig::standard(sample_rate) };
        RecognizerConfig {
            features: MelFeaturesConfig { mel, preemphasis, range_db },
            standardise: self.front.standardise,
            front_channels: self.front.channels,
            stride: self.front.stride,
            encoder: self.network,
            units: self.text.units,
            alphabet,
        }
    }
}

impl Text {
    pub fn speller(&self) -> Result<Speller> {
        if self.units == Units::Characters {
            return Ok(Speller::Characters);
        }
        let path = self.lexicon.clone().unwrap_or_else(Lexicon::default_path);
        ensure!(
            self.lexicon.is_some() || path.exists(),
            "CMUdict is not at {}. Run `make setup`, or pass --set text.lexicon=FILE or --set text.units=characters.",
            path.display()
        );
        let lexicon = Lexicon::read(&path)?;
        Ok(Speller::Phones(if self.keep_stress { lexicon } else { lexicon.without_stress() }))
    }
}
