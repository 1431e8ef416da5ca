//! The actor: a mapper from noisy features to clean ones.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use auricle_model::{Description, WEIGHTS_FILE};
use auricle_stage::catch_panic;
use auricle_tensors::{Backend, Init, Weights};
use serde::{Deserialize, Serialize};
use tch::Tensor;

use super::context::{extended, windows};
use super::features::Scaler;
use super::masker::{Masker, MaskerConfig};
use super::perceptron::Perceptron;
use super::{FrameFeatures, Pass, PerceptronConfig};
use crate::layers::{self, State};
use crate::onnx::Graph;

/// An actor's description.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ActorConfig {
    /// Its input and its output.
    pub features: FrameFeatures,
    /// Its sizes.
    pub network: PerceptronConfig,
    /// Whether it gives a correction to the noisy frame, rather than the frame itself.
    pub residual: bool,
    /// For a recurrent one, which gives a gain for each band. Without this it is a perceptron.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub masker: Option<MaskerConfig>,
}

/// The network.
pub struct Actor {
    config: ActorConfig,
    scaler: Scaler,
    body: Body,
}

enum Body {
    Perceptron(Perceptron),
    Masker(Masker),
}

impl Actor {
    /// The family's name in `model.json`, and what its tensors' names start with, whichever loss trained it.
    pub const FAMILY: &str = "actor";

    /// Builds it. A residual one starts by changing nothing.
    pub fn new(config: ActorConfig, weights: &mut Weights) -> Self {
        let (mut scope, width) = (weights.scope(Self::FAMILY), config.features.width);
        let body = if let Some(masker) = &config.masker {
            Body::Masker(Masker::new(scope.scope("layers"), masker, config.network.window_frames(), width))
        } else {
            let init = if config.residual { Init::Constant(0.0) } else { Init::by_fan_in(config.network.width.into()) };
            Body::Perceptron(Perceptron::new(&mut scope, &config.network, [width; 2], false, init))
        };
        Self { scaler: Scaler::new(&mut scope, width), body, config }
    }

    /// The description in a trained one's directory.
    pub fn read_config(dir: &Path) -> Result<ActorConfig> {
        let config: ActorConfig = Description::network(dir, Self::FAMILY)?;
        let width = config.features.width;
        ensure!(width > 0, "{} describes an actor without features", dir.display());
        if let Some(masker) = &config.masker {
            layers::check(&masker.layers, config.network.window_frames() * width, width)
                .with_context(|| format!("{} describes layers that don't fit", dir.display()))?;
        }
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
        let (scaled, context) = (self.scaler.forward(noisy), self.config.network.context);
        match &self.body {
            Body::Masker(masker) => noisy + masker.log_gains(&extended(&scaled, lengths, context), &mut None, pass),
            Body::Perceptron(perceptron) => {
                let output = perceptron.activations(&windows(&scaled, lengths, context), pass).1.view_as(noisy);
                if self.config.residual { noisy } else { &self.scaler.mean }.addcmul(&output, &self.scaler.deviation)
            }
        }
    }

    /// Cleans those of a stream's frames that have their whole context in `noisy`. The stream starts with no `state`,
    /// and each later block starts with the last `2 × context` frames of the one before.
    pub fn map_block(&self, noisy: &[f32], state: &mut Option<State>) -> Result<Vec<f32>> {
        let _no_grad = tch::no_grad_guard();
        let (noisy, lengths) = self.config.features.single(noisy, self.scaler.mean.device());
        let context = i64::from(self.config.network.context);
        let inner = |frames: &Tensor| frames.slice(1, context, frames.size()[1] - context, 1);
        let cleaned = catch_panic(|| match &self.body {
            Body::Masker(masker) => inner(&noisy) + masker.log_gains(&self.scaler.forward(&noisy), state, Pass::Frozen),
            Body::Perceptron(_) => inner(&self.forward(&noisy, &lengths, Pass::Frozen)),
        })?;
        Ok(Vec::try_from(cleaned.flatten(0, -1))?)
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
        let mapped = match &self.body {
            Body::Masker(masker) => {
                let noisy = graph.delayed(&features, context);
                let log_gains = masker.export(&mut graph, &window);
                graph.apply("Add", &[&noisy, &log_gains])
            }
            Body::Perceptron(perceptron) => {
                let mut output = perceptron.export(&mut graph, &window);
                if self.config.residual {
                    let middle = graph.narrow(&window, 1, context * width, width);
                    output = graph.apply("Add", &[&output, &middle]);
                }
                let unscaled = graph.weighted("Mul", &output, &self.scaler.deviation);
                graph.weighted("Add", &unscaled, &self.scaler.mean)
            }
        };
        graph.finish("mapped", &mapped, &Description::new(Self::FAMILY, &self.config)?)
    }

    /// ½ Σ weight², over a perceptron's matrices.
    pub fn l2(&self) -> Option<Tensor> {
        match &self.body {
            Body::Perceptron(perceptron) => Some(perceptron.l2()),
            Body::Masker(_) => None,
        }
    }
}
