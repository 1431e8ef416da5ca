//! The actor: a mapper from noisy features to clean ones.

use std::path::Path;

use anyhow::{Result, ensure};
use auricle_model::{Description, WEIGHTS_FILE};
use auricle_stage::catch_panic;
use auricle_tensors::{Backend, Init, Weights};
use serde::{Deserialize, Serialize};
use tch::Tensor;

use super::context::windows;
use super::features::Scaler;
use super::perceptron::Perceptron;
use super::{FrameFeatures, Pass, PerceptronConfig};

/// An actor's description.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ActorConfig {
    /// Its input and its output.
    pub features: FrameFeatures,
    /// Its sizes.
    pub network: PerceptronConfig,
    /// Whether it gives a correction to the noisy frame, rather than the frame itself.
    pub residual: bool,
}

/// The network.
pub struct Actor {
    config: ActorConfig,
    scaler: Scaler,
    perceptron: Perceptron,
}

impl Actor {
    /// The family's name in `model.json`, and what its tensors' names start with, whichever loss trained it.
    pub const FAMILY: &str = "actor";

    /// Builds it. A residual one starts by changing nothing.
    pub fn new(config: ActorConfig, weights: &mut Weights) -> Self {
        let (mut scope, width) = (weights.scope(Self::FAMILY), config.features.width);
        let init = if config.residual { Init::Constant(0.0) } else { Init::by_fan_in(config.network.width.into()) };
        let perceptron = Perceptron::new(&mut scope, &config.network, [width; 2], false, init);
        Self { scaler: Scaler::new(&mut scope, width), perceptron, config }
    }

    /// The description in a trained one's directory.
    pub fn read_config(dir: &Path) -> Result<ActorConfig> {
        let config: ActorConfig = Description::network(dir, Self::FAMILY)?;
        ensure!(config.features.width > 0, "{} describes an actor without features", dir.display());
        Ok(config)
    }

    /// Loads a trained one from its directory alone. Its weights take no gradient.
    pub fn load(dir: &Path, backend: impl Into<Backend>) -> Result<Self> {
        let config = Self::read_config(dir)?;
        Ok(Weights::frozen(&dir.join(WEIGHTS_FILE), backend, |weights| Self::new(config, weights))?.0)
    }

    /// Its description.
    pub fn config(&self) -> &ActorConfig {
        &self.config
    }

    /// Sets the scaling of its input and its output from a sample, whose last axis is a frame.
    pub fn fit_scale(&self, sample: &Tensor) {
        self.scaler.fit(sample);
    }

    /// Cleans `[batch, frames, width]` features.
    pub fn forward(&self, noisy: &Tensor, lengths: &Tensor, pass: Pass) -> Tensor {
        let windows = windows(&self.scaler.forward(noisy), lengths, self.config.network.context);
        let output = self.perceptron.activations(&windows, pass).1.view_as(noisy);
        if self.config.residual { noisy } else { &self.scaler.mean }.addcmul(&output, &self.scaler.deviation)
    }

    /// Cleans one utterance's `frames × width` features.
    pub fn map(&self, noisy: &[f32]) -> Result<Vec<f32>> {
        if noisy.is_empty() {
            return Ok(Vec::new());
        }
        let _no_grad = tch::no_grad_guard();
        let (noisy, lengths) = self.config.features.single(noisy, self.scaler.mean.device());
        Ok(Vec::try_from(catch_panic(|| self.forward(&noisy, &lengths, Pass::Frozen).flatten(0, -1))?)?)
    }

    /// ½ Σ weight², over its dense layers' matrices.
    pub fn l2(&self) -> Tensor {
        self.perceptron.l2()
    }
}
