//! The recipe's `[synthesizer]` section. keys.txt explains each key.

use auricle_nets::ppg::{DbRange, EncoderConfig, EncoderKind, SynthesizerConfig};
use auricle_signal::mel::MelConfig;
use auricle_stage::settings::{Checks, Settings};
use auricle_trainer::{OptimizerSettings, Section, TrainSettings};
use serde::{Deserialize, Serialize};

use crate::recognizer::settings::{check_range_db, stft};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SynthesizerSettings {
    #[serde(flatten)]
    pub train: TrainSettings,
    /// Whose voice to learn. By default, the transcribed speaker with the most speech.
    pub speaker: Option<String>,
    /// The most utterances that a validation scores.
    pub valid_utterances: usize,
    pub dropout: f64,
    /// The weight of the frozen recogniser's CTC loss on the synthesised mel.
    pub loop_weight: f64,
    /// The recogniser hears the voice with its frequencies changed by up to this share, as if it were another's.
    pub warp: f32,
    pub input: Input,
    pub spectrogram: Spectrogram,
    pub mel: EncoderConfig,
    pub linear: EncoderConfig,
    pub optimizer: OptimizerSettings,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Input {
    pub temperature: f64,
    pub log_posteriors: bool,
    pub hidden_block: u32,
    pub prosody: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Spectrogram {
    pub window_ms: f32,
    pub range_db: DbRange,
}

impl Default for SynthesizerSettings {
    fn default() -> Self {
        let blocks = |layers| EncoderConfig { kind: EncoderKind::Blocks, width: 256, layers, kernel: 5 };
        Self {
            train: TrainSettings { steps: 5000, batch_size: 4, average_decay: 0.99, ..TrainSettings::default() },
            speaker: None,
            valid_utterances: 8,
            dropout: 0.1,
            loop_weight: 0.001,
            warp: 0.2,
            input: Input { temperature: 3.0, log_posteriors: true, hidden_block: 4, prosody: true },
            spectrogram: Spectrogram { window_ms: 40.0, range_db: DbRange(-60.0, 40.0) },
            mel: blocks(4),
            linear: blocks(1),
            optimizer: OptimizerSettings { weight_decay: 0.05, ..OptimizerSettings::plateau(2e-3) },
        }
    }
}

impl Section for SynthesizerSettings {
    const STAGE: &str = "train-ppg synthesizer";
    const NAME: &str = "synthesizer";
    const KEYS: &[&str] = &[include_str!("../../keys.txt")];

    fn train_mut(&mut self) -> &mut TrainSettings {
        &mut self.train
    }

    fn first_defaults(mut self) -> Self {
        self.optimizer = self.optimizer.first_defaults();
        self
    }
}

impl Settings for SynthesizerSettings {
    fn check(&self, checks: &mut Checks) {
        self.train.check(checks);
        checks.range("valid_utterances", self.valid_utterances, 1..=10_000);
        checks.range("dropout", self.dropout, 0.0..1.0);
        checks.range("loop_weight", self.loop_weight, 0.0..);
        checks.range("warp", self.warp, 0.0..=1.0);
        checks.range("input.temperature", self.input.temperature, 0.01..=100.0);
        checks.table("spectrogram", |checks| {
            checks.range("window_ms", self.spectrogram.window_ms, 4.0..=256.0);
            check_range_db(self.spectrogram.range_db, checks);
        });
        checks.table("mel", |checks| self.mel.check(checks));
        checks.table("linear", |checks| self.linear.check(checks));
        checks.table("optimizer", |checks| self.optimizer.check(checks));
    }
}

impl SynthesizerSettings {
    /// For a recogniser with the features `mel`.
    pub fn describe(&self, speaker: &str, pitch_hz: Option<f32>, mel: &MelConfig) -> SynthesizerConfig {
        SynthesizerConfig {
            speaker: speaker.into(),
            temperature: self.input.temperature,
            log_posteriors: self.input.log_posteriors,
            hidden_block: self.input.hidden_block,
            pitch_hz,
            mel: self.mel,
            linear: self.linear,
            stft: stft(self.spectrogram.window_ms, mel.stft.hop_samples, mel.sample_rate),
            range_db: self.spectrogram.range_db,
        }
    }
}
