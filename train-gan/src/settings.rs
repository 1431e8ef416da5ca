//! The recipe's `[gan]` section. keys.txt explains each key.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use auricle_mixing::MixSettings;
use auricle_model::WEIGHTS_FILE;
use auricle_nets::discriminator::TrunkKind;
use auricle_nets::mimic::Matching;
use auricle_stage::settings::{Checks, Settings};
use auricle_stage::{cache, usage};
use auricle_trainer::{OptimizerKind, OptimizerSettings, Section, TrainSettings};
use serde::{Deserialize, Serialize};

use crate::network::Network;
use crate::regression::LossWeights;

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

/// These count only with a critic.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MimicSettings {
    pub weight: f64,
    #[serde(flatten)]
    pub matching: Matching,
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
            network: Network::default(),
            loss: LossWeights::default(),
            mimic: MimicSettings { weight: 0.15, matching: Matching::default() },
            phases: Phases { regression_steps: 450, gan_steps: 0, adversarial_weight: 0.2, regression_weight: 1.0 },
            discriminator: DiscriminatorSettings { trunk: TrunkKind::Whisper, weights: None },
            optimizers: Optimizers {
                regression: OptimizerSettings {
                    kind: Some(OptimizerKind::Muon),
                    weight_decay: 0.04,
                    ..OptimizerSettings::plateau(5e-3)
                },
                generator: OptimizerSettings::plateau(5e-4),
                discriminator: OptimizerSettings::constant(3e-3),
            },
            mix: MixSettings::default(),
        }
    }
}

impl Section for GanSettings {
    const STAGE: &str = "train-gan";
    const NAME: &str = "gan";
    const KEYS: &[&str] = &[include_str!("../keys.txt"), auricle_mixing::KEYS];

    fn train_mut(&mut self) -> &mut TrainSettings {
        &mut self.train
    }

    fn first_defaults(mut self) -> Self {
        self.optimizers.regression = self.optimizers.regression.first_defaults();
        self.optimizers.generator = self.optimizers.generator.first_defaults();
        self.network.passes = 1;
        self.network.axis_rate = 0;
        self.loss.loudness = 0.0;
        self.loss.snr = 0.001;
        self.mix = self.mix.first_defaults();
        self
    }

    fn without_paths(mut self) -> Self {
        self.discriminator.weights = None;
        self
    }
}

impl Settings for GanSettings {
    fn check(&self, checks: &mut Checks) {
        let Self { network, loss, phases, optimizers, .. } = self;
        self.train.check(checks);
        checks.range("valid_utterances", self.valid_utterances, 1..=10_000);
        checks.table("network", |checks| network.check(checks));
        checks.table("loss", |checks| loss.check(checks));
        checks.range("mimic.weight", self.mimic.weight, 0.0..);
        checks.table("mimic", |checks| self.mimic.matching.check(checks));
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
