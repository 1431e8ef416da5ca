//! The critic: a classifier of frames, trained on clean speech.

use std::path::Path;

use anyhow::{Result, ensure};
use auricle_model::{Description, WEIGHTS_FILE};
use auricle_stage::catch_panic;
use auricle_stage::fingerprint::Fingerprint;
use auricle_tensors::{Backend, Init, Weights};
use serde::{Deserialize, Serialize};
use tch::Tensor;

use super::context::windows;
use super::features::Scaler;
use super::perceptron::Perceptron;
use super::{FrameFeatures, Pass, PerceptronConfig};

/// Where a critic's directory keeps the recogniser that made its labels, if one did.
pub const ALIGNER_DIR: &str = "aligner";

/// A critic's description.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CriticConfig {
    /// Its input.
    pub features: FrameFeatures,
    /// Its sizes.
    pub network: PerceptronConfig,
    /// Whether each hidden layer has batch norm before its activation.
    pub batch_norm: bool,
    /// The name of each class. Those of Kaldi's alignments are their numbers.
    pub labels: Vec<String>,
}

/// The network.
pub struct Critic {
    config: CriticConfig,
    scaler: Scaler,
    perceptron: Perceptron,
}

impl Critic {
    /// The family's name in `model.json`, and what its tensors' names start with.
    pub const FAMILY: &str = "critic";

    /// Builds it.
    pub fn new(config: CriticConfig, weights: &mut Weights) -> Self {
        let (mut scope, sizes) = (weights.scope(Self::FAMILY), [config.features.width, config.labels.len()]);
        let init = Init::by_fan_in(config.network.width.into());
        let perceptron = Perceptron::new(&mut scope, &config.network, sizes, config.batch_norm, init);
        Self { scaler: Scaler::new(&mut scope, config.features.width), perceptron, config }
    }

    /// Loads a trained one from its directory alone. It takes no gradient, and has no statistics left that could move.
    pub fn load(dir: &Path, backend: impl Into<Backend>) -> Result<Self> {
        Ok(Self::load_with_weights(dir, backend)?.0)
    }

    pub(super) fn load_with_weights(dir: &Path, backend: impl Into<Backend>) -> Result<(Self, Weights)> {
        let config: CriticConfig = Description::network(dir, Self::FAMILY)?;
        let whole = config.features.width > 0 && !config.labels.is_empty();
        ensure!(whole, "{} describes a critic without features or without labels", dir.display());
        let (mut critic, weights) =
            Weights::frozen(&dir.join(WEIGHTS_FILE), backend, |weights| Self::new(config, weights))?;
        critic.perceptron.fold_norms();
        Ok((critic, weights))
    }

    /// Of its description, and of the `weights` that it was loaded with, as they are now.
    pub(super) fn fingerprint(&self, weights: &Weights) -> String {
        let description = serde_json::to_vec(&self.config).expect("a description has only names and numbers");
        Fingerprint::default().add(description).add(weights.fingerprint()).finish()
    }

    /// Its description.
    pub fn config(&self) -> &CriticConfig {
        &self.config
    }

    /// Sets the scaling of its input from a sample, whose last axis is a frame.
    pub fn fit_scale(&self, sample: &Tensor) {
        self.scaler.fit(sample);
    }

    /// The `[rows, classes]` logits of `[rows, window, width]` features.
    pub fn forward(&self, windows: &Tensor, pass: Pass) -> Tensor {
        self.perceptron.activations(&self.scaler.forward(windows).flatten(1, 2), pass).1
    }

    /// Its hidden layers and its logits, each `[batch × frames, width]`, for `[batch, frames, width]` features.
    pub fn activations(&self, features: &Tensor, lengths: &Tensor) -> (Vec<Tensor>, Tensor) {
        let windows = windows(&self.scaler.forward(features), lengths, self.config.network.context);
        self.perceptron.activations(&windows, Pass::Frozen)
    }

    /// The likeliest class of each frame of one utterance's `frames × width` features.
    pub fn classify(&self, features: &[f32]) -> Result<Vec<u32>> {
        if features.is_empty() {
            return Ok(Vec::new());
        }
        let _no_grad = tch::no_grad_guard();
        let (features, lengths) = self.config.features.single(features, self.scaler.mean.device());
        let best = catch_panic(|| self.activations(&features, &lengths).1.argmax(1, false))?;
        Ok(Vec::<i64>::try_from(best)?.into_iter().map(|class| class as u32).collect())
    }

    /// ½ Σ weight², over its dense layers' matrices.
    pub fn l2(&self) -> Tensor {
        self.perceptron.l2()
    }
}
