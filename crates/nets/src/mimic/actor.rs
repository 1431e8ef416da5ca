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
use crate::onnx::Graph;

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

    /// The network as `model.onnx`: from one frame of `features` to the `mapped` one of the frame `context` before it.
    /// Training repeats an utterance's first and last frames, so a stream should feed each `context` times more.
    pub fn export(&self) -> Result<Vec<u8>> {
        let width = self.config.features.width as i64;
        let context = i64::from(self.config.network.context);
        let mut graph = Graph::default();
        let features = graph.input("features", [1, width]);
        let centred = graph.weighted("Sub", &features, &self.scaler.mean);
        let scaled = graph.weighted("Div", &centred, &self.scaler.deviation);
        let window = graph.history(&scaled, 2 * context + 1);
        let mut output = self.perceptron.export(&mut graph, &window);
        if self.config.residual {
            let middle = graph.narrow(&window, 1, context * width, width);
            output = graph.apply("Add", &[&output, &middle]);
        }
        let unscaled = graph.weighted("Mul", &output, &self.scaler.deviation);
        let mapped = graph.weighted("Add", &unscaled, &self.scaler.mean);
        graph.finish("mapped", &mapped, &Description::new(Self::FAMILY, &self.config)?)
    }

    /// ½ Σ weight², over its dense layers' matrices.
    pub fn l2(&self) -> Tensor {
        self.perceptron.l2()
    }
}
