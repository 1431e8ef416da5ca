//! The voice activity detectors: a small [causal](CausalConfig) network, and the reference [CNN](CnnConfig).
//!
//! To use a trained one of either kind, [`Detector::load`] it and call [`Detector::detect`] or [`Detector::stream`].

mod causal;
mod cnn;
mod stream;

use std::path::Path;

use anyhow::{Context, Result, ensure};
use auricle_model::{Description, WEIGHTS_FILE};
use auricle_signal::patch::{Patch, PatchFrontEnd};
use auricle_stage::catch_panic;
use auricle_tensors::{Backend, Weights};
use serde::{Deserialize, Serialize};
use tch::{Device, Tensor};

pub use auricle_signal::Detection;
pub use causal::{CausalConfig, CausalFrontEnd};
pub use cnn::{CnnConfig, Initializer};
pub use stream::DetectorStream;

use self::causal::Causal;
use self::cnn::Cnn;

/// A detector's description.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum DetectorConfig {
    /// The default network.
    Causal(CausalConfig),
    /// The reference network.
    Cnn(CnnConfig),
}

enum Network {
    Causal(Causal),
    Cnn(Cnn),
}

/// Either network.
pub struct Detector {
    config: DetectorConfig,
    device: Device,
    network: Network,
}

impl Detector {
    /// The family's name in `model.json`.
    pub const FAMILY: &str = "detector";
    /// What its tensors' names start with.
    pub const SCOPE: &str = "detector";

    /// Builds it.
    pub fn new(config: DetectorConfig, weights: &mut Weights) -> Self {
        let (device, scope) = (weights.device(), weights.scope(Self::SCOPE));
        let network = match &config {
            DetectorConfig::Causal(config) => Network::Causal(Causal::new(config, scope)),
            DetectorConfig::Cnn(config) => Network::Cnn(Cnn::new(config, scope)),
        };
        Self { config, device, network }
    }

    /// Loads a trained one from its directory alone.
    pub fn load(dir: &Path, backend: impl Into<Backend>) -> Result<Self> {
        let config = Description::network(dir, Self::FAMILY)?;
        if let DetectorConfig::Causal(causal) = &config {
            crate::layers::check(&causal.layers, causal.mel.bands, 1)
                .with_context(|| format!("{} describes no network", dir.display()))?;
        }
        Ok(Weights::frozen(&dir.join(WEIGHTS_FILE), backend, |weights| Self::new(config, weights))?.0)
    }

    /// Its description.
    pub fn config(&self) -> &DetectorConfig {
        &self.config
    }

    /// The rate of the audio that it takes, in Hz. It fails for a model that refuses audio, and says why.
    pub fn sample_rate(&self) -> Result<u32> {
        Ok(match &self.network {
            Network::Causal(causal) => causal.front_end.config().mel.sample_rate,
            Network::Cnn(cnn) => front_end_of(cnn)?.config().sample_rate,
        })
    }

    /// The log-odds of speech: `[batch, frames]` from the causal network's `[batch, frames, bands]`, and `[batch]` from
    /// the CNN's `[batch, 21, 256, 2]`. `dropout` is for training, and only the CNN has it.
    pub fn forward(&self, inputs: &Tensor, dropout: f64) -> Tensor {
        match &self.network {
            Network::Causal(causal) => causal.forward(inputs, &mut Default::default()),
            Network::Cnn(cnn) => cnn.forward(inputs, dropout),
        }
    }

    /// The causal network as `model.onnx`: from one frame's `features` to its `speech_prob`. The CNN has no such form.
    pub fn export(&self) -> Result<Option<Vec<u8>>> {
        let Network::Causal(causal) = &self.network else { return Ok(None) };
        causal.export(&Description::new(Self::FAMILY, &self.config)?).map(Some)
    }

    /// Starts on a recording at [`sample_rate`](Self::sample_rate). Its state doesn't grow with the recording.
    pub fn stream(&self) -> Result<DetectorStream<'_>> {
        DetectorStream::new(self)
    }

    /// The probabilities for a whole recording at [`sample_rate`](Self::sample_rate): one each hop, from time zero to
    /// its end. Each belongs to its own time, with the network's look-ahead already taken out.
    pub fn detect(&self, samples: &[f32]) -> Result<Vec<Detection>> {
        let mut stream = self.stream()?;
        let mut detections = stream.push(samples)?;
        detections.extend(stream.finish()?);
        Ok(detections)
    }

    /// The CNN's probability for each of a batch of patches, whichever program made them.
    pub fn classify(&self, patches: &[Patch]) -> Result<Vec<f32>> {
        ensure!(matches!(self.network, Network::Cnn(_)), "a causal detector takes audio, and not patches");
        let _no_grad = tch::no_grad_guard();
        probabilities(catch_panic(|| self.forward(&patch_tensor(patches).to_device(self.device), 0.0))?)
    }
}

/// Patches as the CNN's input, on the host.
pub fn patch_tensor(patches: &[Patch]) -> Tensor {
    let ([frames, bins, channels], count) = (Patch::SHAPE.map(|size| size as i64), patches.len() as i64);
    let spectrograms: Vec<&[f32]> = patches.iter().map(|patch| &patch.spectrogram[..]).collect();
    Tensor::from_slice(&spectrograms.concat()).view([count, frames, bins, channels])
}

fn front_end_of(cnn: &Cnn) -> Result<&PatchFrontEnd> {
    cnn.front_end.as_ref().context(
        "this detector was trained on patches that another program made, and does not know how to make them from \
         audio. State that in the recipe's vad.front_end (sample_rate at least) and train it again.",
    )
}

fn probabilities(log_odds: Tensor) -> Result<Vec<f32>> {
    Ok(Vec::try_from(log_odds.sigmoid().flatten(0, -1))?)
}

#[cfg(test)]
mod tests;
