//! The recipe's `[vad]` section. keys.txt explains each key.

use auricle_mixing::{MixSettings, SceneSettings};
use auricle_nets::layers::arrangements;
use auricle_nets::vad::{CausalConfig, Initializer};
use auricle_signal::mel::MelConfig;
use auricle_signal::patch::PatchConfig;
use auricle_signal::stft::{Padding, StftConfig, Window};
use auricle_stage::settings::{Checks, Settings};
use auricle_trainer::{OptimizerKind, OptimizerSettings, Section, TrainSettings};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct VadSettings {
    #[serde(flatten)]
    pub train: TrainSettings,
    pub network: NetworkKind,
    /// The most utterances of a dataset whose scenes a validation scores. Patch files are scored whole.
    pub valid_utterances: usize,
    /// The patches that a validation scores at once.
    pub valid_batch_size: usize,
    /// The weight of ½ Σ weight² in the loss; biases are left out.
    pub l2: f64,
    pub causal: Causal,
    pub cnn: Cnn,
    pub front_end: FrontEnd,
    pub optimizer: OptimizerSettings,
    pub scenes: SceneSettings,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NetworkKind {
    Causal,
    Cnn,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Causal {
    pub window_ms: f32,
    pub hop_ms: f32,
    pub look_ahead_ms: f32,
    pub mel_bands: usize,
    /// How far back the running mean of each band reaches; 0 gives the layers no contrast.
    pub contrast_ms: f32,
    pub width: u32,
    pub lstm_layers: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cnn {
    pub channels: u8,
    pub dropout: f64,
    pub initializer: Initializer,
}

/// How audio becomes the CNN's patches.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FrontEnd {
    /// Setting it states that another program's patches were made this way.
    pub sample_rate: Option<u32>,
    pub window_samples: usize,
    pub hop_samples: usize,
    pub window: Window,
    pub power: bool,
}

impl VadSettings {
    /// The CNN's are those of recipes/reference/vad.toml.
    pub fn defaults(network: NetworkKind) -> Self {
        let PatchConfig { window_samples, hop_samples, window, power, .. } = PatchConfig::reference(16_000);
        let mut settings = Self {
            train: TrainSettings { steps: 30_000, average_decay: 0.995, ..TrainSettings::default() },
            network,
            valid_utterances: 48,
            valid_batch_size: 500,
            l2: 0.0,
            causal: Causal {
                window_ms: 48.0,
                hop_ms: 32.0,
                look_ahead_ms: 32.0,
                mel_bands: 80,
                contrast_ms: 1000.0,
                width: 96,
                lstm_layers: 2,
            },
            cnn: Cnn { channels: 2, dropout: 0.5, initializer: Initializer::Xavier },
            front_end: FrontEnd { sample_rate: None, window_samples, hop_samples, window, power },
            optimizer: OptimizerSettings {
                kind: Some(OptimizerKind::Muon),
                weight_decay: 0.04,
                ..OptimizerSettings::plateau(4e-3)
            },
            scenes: SceneSettings::default(),
        };
        if network == NetworkKind::Cnn {
            let train = &mut settings.train;
            (train.epochs, train.batch_size, train.clip_norm, train.average_decay) = (10, 10, 0.0, 0.0);
            let intervals = &mut train.intervals;
            intervals.each_epoch = true;
            // A validation reads every patch, so it is left to the ends of epochs.
            (intervals.valid_steps, intervals.metric_steps, intervals.save_steps) = (1_000_000, 1_000_000, 2000);
            settings.l2 = 0.01;
            settings.optimizer = OptimizerSettings::constant(1e-4);
            // A scene gives one patch, so a longer one is wasted work.
            settings.scenes.mix.length_s = 2.0;
        }
        settings
    }
}

impl Default for VadSettings {
    fn default() -> Self {
        Self::defaults(NetworkKind::Causal)
    }
}

impl Section for VadSettings {
    const STAGE: &str = "train-vad";
    const NAME: &str = "vad";
    const KEYS: &[&str] = &[include_str!("../keys.txt"), auricle_mixing::KEYS];

    fn train_mut(&mut self) -> &mut TrainSettings {
        &mut self.train
    }

    fn first_defaults(mut self) -> Self {
        self.optimizer = self.optimizer.first_defaults();
        self.scenes.mix = MixSettings { room_share: 0.15, telephone_share: 0.1, ..self.scenes.mix.without_channels() };
        self
    }
}

impl Settings for VadSettings {
    fn check(&self, checks: &mut Checks) {
        let Self { causal, cnn, front_end, .. } = self;
        self.train.check(checks);
        checks.range("valid_utterances", self.valid_utterances, 1..=10_000);
        checks.range("valid_batch_size", self.valid_batch_size, 1..=10_000);
        checks.range("l2", self.l2, 0.0..);
        checks.table("causal", |checks| {
            checks.range("window_ms", causal.window_ms, 4.0..=100.0);
            checks.range("hop_ms", causal.hop_ms, (causal.window_ms / 32.0).max(1.0)..=causal.window_ms);
            checks.range("look_ahead_ms", causal.look_ahead_ms, 0.0..=causal.window_ms);
            checks.range("mel_bands", causal.mel_bands, 1..=512);
            checks.range("contrast_ms", causal.contrast_ms, 0.0..=60_000.0);
            checks.range("width", causal.width, 1..=8192);
            checks.range("lstm_layers", causal.lstm_layers, 1..=16);
        });
        checks.range("cnn.channels", cnn.channels, 1..=2);
        checks.range("cnn.dropout", cnn.dropout, 0.0..1.0);
        checks.table("front_end", |checks| {
            front_end.sample_rate.into_iter().for_each(|rate| checks.range("sample_rate", rate, 4_000..=192_000));
            checks.range("window_samples", front_end.window_samples, 16..=PatchConfig::FFT_SAMPLES);
            checks.range("hop_samples", front_end.hop_samples, 1..=4096);
        });
        checks.table("optimizer", |checks| self.optimizer.check(checks));
        checks.table("scenes", |checks| self.scenes.check(checks));
    }
}

impl Causal {
    pub fn describe(&self, sample_rate: u32) -> CausalConfig {
        // Rounding down keeps the hop and the look-ahead within their limits at every rate.
        let samples = |ms: f32| (f64::from(ms) * f64::from(sample_rate) / 1000.0) as usize;
        let (window_samples, hop_samples) = (samples(self.window_ms), samples(self.hop_ms));
        let fft_samples = window_samples.next_power_of_two();
        let stft =
            StftConfig { fft_samples, window_samples, hop_samples, window: Window::Hann, padding: Padding::None };
        let contrast = (self.contrast_ms > 0.0).then(|| arrangements::contrast(self.contrast_ms / self.hop_ms));
        let layers =
            contrast.into_iter().chain(arrangements::residual_lstms(self.width, self.lstm_layers, 1)).collect();
        CausalConfig {
            // The offset is at the level of 16-bit rounding, so that digital silence is not far from all else.
            mel: MelConfig { stft, bands: self.mel_bands, offset: 1e-9, ..MelConfig::standard(sample_rate) },
            look_ahead_samples: samples(self.look_ahead_ms),
            input_mean: -9.0,
            input_spread: 4.0,
            layers,
        }
    }
}

impl FrontEnd {
    pub fn describe(&self, sample_rate: u32) -> PatchConfig {
        let Self { window_samples, hop_samples, window, power, .. } = *self;
        PatchConfig { sample_rate, window_samples, hop_samples, window, power }
    }
}
