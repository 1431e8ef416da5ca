//! The recipe's `[gan]` section. docs/denoiser.md explains each key.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use auricle_corpus::examples::MixSettings;
use auricle_model::WEIGHTS_FILE;
use auricle_nets::discriminator::TrunkKind;
use auricle_nets::layers::LayerConfig;
use auricle_nets::{DenoiserConfig, Mapping};
use auricle_signal::stft::{Padding, StftConfig, Window};
use auricle_stage::settings::{Checks, Settings};
use auricle_stage::{cache, usage};
use auricle_trainer::{OptimizerKind, OptimizerSettings, TrainSettings};
use serde::{Deserialize, Serialize};

/// How far back a mask network's running mean of each level reaches.
const CONTRAST_MS: f32 = 1000.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GanSettings {
    #[serde(flatten)]
    pub train: TrainSettings,
    /// The most utterances that a validation scores.
    pub valid_utterances: usize,
    pub network: Network,
    pub loss: LossWeights,
    pub mimic: MimicSettings,
    pub phases: Phases,
    pub discriminator: DiscriminatorSettings,
    pub optimizers: Optimizers,
    pub mix: MixSettings,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Network {
    pub window_ms: f32,
    pub hop_ms: f32,
    pub window: Window,
    pub mapping: Mapping,
    pub width: u32,
    pub lstm_layers: usize,
    /// A mask's resolution, and how many bands share those points.
    pub points: u32,
    pub bands: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LossWeights {
    /// The power to which spectral magnitudes are raised.
    pub compression: f64,
    pub complex: f64,
    pub magnitude: f64,
    /// At 1, the waveform's MSE equals the spectral terms on unprocessed input.
    pub waveform: f64,
    /// For each decibel of error.
    pub snr: f64,
    /// For one minus the correlation of the band envelopes.
    pub envelope: f64,
}

/// These count only with a critic.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MimicSettings {
    pub weight: f64,
    /// Whether the critic's hidden layers count beside its logits.
    pub match_all: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Phases {
    pub regression_steps: u64,
    /// The discriminator and the generator take these by turns; 0 turns the GAN phases off.
    pub gan_steps: u64,
    /// The generator's two terms in a GAN phase.
    pub adversarial_weight: f64,
    pub regression_weight: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DiscriminatorSettings {
    pub trunk: TrunkKind,
    /// The trunk's safetensors file. Whisper's comes from the cache by default.
    pub weights: Option<PathBuf>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Optimizers {
    pub regression: OptimizerSettings,
    pub generator: OptimizerSettings,
    pub discriminator: OptimizerSettings,
}

impl Default for GanSettings {
    fn default() -> Self {
        Self {
            train: TrainSettings { steps: 50_000, average_decay: 0.995, ..TrainSettings::default() },
            valid_utterances: 48,
            network: Network {
                window_ms: 32.0,
                hop_ms: 16.0,
                window: Window::SqrtHann,
                mapping: Mapping::Mask,
                width: 64,
                lstm_layers: 2,
                points: 128,
                bands: 8,
            },
            loss: LossWeights {
                compression: 0.3,
                complex: 0.3,
                magnitude: 0.7,
                waveform: 0.0,
                snr: 0.001,
                envelope: 0.2,
            },
            mimic: MimicSettings { weight: 0.15, match_all: false },
            phases: Phases { regression_steps: 450, gan_steps: 0, adversarial_weight: 0.2, regression_weight: 1.0 },
            discriminator: DiscriminatorSettings { trunk: TrunkKind::Whisper, weights: None },
            optimizers: Optimizers {
                regression: OptimizerSettings {
                    kind: Some(OptimizerKind::Muon),
                    weight_decay: 0.04,
                    ..OptimizerSettings::cosine(5e-3)
                },
                generator: OptimizerSettings::cosine(5e-4),
                discriminator: OptimizerSettings::constant(3e-3),
            },
            mix: MixSettings::default(),
        }
    }
}

impl Settings for GanSettings {
    fn check(&self, checks: &mut Checks) {
        let Self { network, loss, phases, optimizers, .. } = self;
        self.train.check(checks);
        checks.range("valid_utterances", self.valid_utterances, 1..=10_000);
        checks.table("network", |checks| {
            checks.range("window_ms", network.window_ms, 2.0..=256.0);
            // With less overlap the inverse transform divides by almost nothing.
            checks.range("hop_ms", network.hop_ms, 1.0..=network.window_ms / 2.0);
            checks.range("width", network.width, 1..=8192);
            checks.range("lstm_layers", network.lstm_layers, 1..=16);
            checks.range("points", network.points, 8..);
            checks.require("bands", network.points.is_multiple_of(network.bands), "must divide points");
        });
        checks.table("loss", |checks| {
            checks.range("compression", loss.compression, 0.05..=1.0);
            let weights = [
                ("complex", loss.complex),
                ("magnitude", loss.magnitude),
                ("waveform", loss.waveform),
                ("snr", loss.snr),
                ("envelope", loss.envelope),
            ];
            weights.into_iter().for_each(|(key, weight)| checks.range(key, weight, 0.0..));
            checks.require("complex", loss.complex + loss.magnitude > 0.0, "or magnitude must be above 0");
        });
        checks.range("mimic.weight", self.mimic.weight, 0.0..);
        checks.table("phases", |checks| {
            checks.require("gan_steps", phases.gan_steps != 1, "must be 0, or at least 2: a step for each network");
            checks.require(
                "regression_steps",
                phases.regression_steps + phases.gan_steps > 0,
                "or gan_steps must be above 0",
            );
            checks.range("adversarial_weight", phases.adversarial_weight, 0.0..);
            checks.range("regression_weight", phases.regression_weight, 0.0..);
        });
        checks.table("optimizers.regression", |checks| optimizers.regression.check(checks));
        checks.table("optimizers.generator", |checks| optimizers.generator.check(checks));
        checks.table("optimizers.discriminator", |checks| optimizers.discriminator.check(checks));
        checks.table("mix", |checks| self.mix.check(checks));
    }
}

impl Network {
    /// The generator's description.
    pub fn describe(&self, sample_rate: u32) -> Result<DenoiserConfig> {
        let samples = |ms: f32| (ms * sample_rate as f32 / 1000.0).round() as usize;
        let (window_samples, hop_samples) = (2 * samples(self.window_ms / 2.0), samples(self.hop_ms));
        let stft = StftConfig {
            fft_samples: window_samples,
            window_samples,
            hop_samples,
            window: self.window,
            padding: Padding::Zeros,
        };
        let (channels, layers) = match self.mapping {
            Mapping::Mask if self.points as usize > stft.bins() => {
                return Err(usage(format!(
                    "gan.network.points is {}, but a window of {} ms has only {} bins at {sample_rate} Hz",
                    self.points,
                    self.window_ms,
                    stft.bins()
                )));
            }
            Mapping::Mask => (
                self.points,
                LayerConfig::band_lstms(
                    self.width,
                    self.lstm_layers,
                    self.bands,
                    self.points,
                    CONTRAST_MS / self.hop_ms,
                ),
            ),
            Mapping::Spectrum => {
                let (width, lstms) =
                    (2 * stft.bins() as u32, vec![LayerConfig::Lstm { width: self.width }; self.lstm_layers]);
                (width, [lstms, vec![LayerConfig::Dense { width }]].concat())
            }
        };
        Ok(DenoiserConfig { sample_rate, stft, mapping: self.mapping, channels: channels as usize, layers })
    }
}

impl DiscriminatorSettings {
    /// The trunk's file. There is no falling back on random weights.
    pub fn file(&self) -> Result<PathBuf> {
        match (&self.weights, self.trunk) {
            (Some(path), _) => Ok(path.clone()),
            (None, TrunkKind::Vggish) => Err(usage(
                "the VGGish trunk needs its pretrained weights: pass --set discriminator.weights=vggish.safetensors \
                 (docs/denoiser.md says how to make that file), or --set discriminator.trunk=whisper",
            )),
            (None, TrunkKind::Whisper) => {
                let path = cache::model_dir("openai/whisper-tiny").join(WEIGHTS_FILE);
                ensure!(
                    path.exists(),
                    "the discriminator's pretrained weights are not at {}. Run `make setup`, or point AURICLE_CACHE at a cache that has them.",
                    path.display()
                );
                Ok(path)
            }
        }
    }
}
