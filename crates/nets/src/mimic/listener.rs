//! The frozen network that a mimic loss listens through: a critic of ours, or the first blocks of Whisper.

use std::path::Path;

use anyhow::Result;
use auricle_stage::fingerprint::Fingerprint;
use auricle_tensors::{Backend, Weights};
use tch::Tensor;

use super::{Critic, FrameFeatures};
use crate::whisper::WhisperEncoder;

/// Its first blocks respond with far smaller numbers than a critic's logits.
const WHISPER_SCALE: f64 = 100.0;

pub struct Listener {
    network: Network,
    /// Apart from the trained model's, so that no optimiser or checkpoint ever sees them.
    weights: Weights,
}

enum Network {
    Critic(Critic),
    Whisper(WhisperEncoder),
}

impl Listener {
    pub fn load(dir: &Path, whisper_blocks: usize, backend: Backend) -> Result<Self> {
        if WhisperEncoder::lies_in(dir) {
            let (encoder, weights) = WhisperEncoder::load(dir, whisper_blocks, backend)?;
            return Ok(Self { network: Network::Whisper(encoder), weights });
        }
        let (critic, weights) = Critic::load_with_weights(dir, backend)?;
        Ok(Self { network: Network::Critic(critic), weights })
    }

    pub fn critic(&self) -> Option<&Critic> {
        match &self.network {
            Network::Critic(critic) => Some(critic),
            Network::Whisper(_) => None,
        }
    }

    pub fn features(&self) -> FrameFeatures {
        match &self.network {
            Network::Critic(critic) => critic.config().features,
            Network::Whisper(encoder) => FrameFeatures::of_audio(encoder.mel()),
        }
    }

    /// Of its description and its weights, batch-norm statistics included, as they are now.
    pub fn fingerprint(&self) -> String {
        match &self.network {
            Network::Critic(critic) => critic.fingerprint(&self.weights),
            Network::Whisper(_) => Fingerprint::default().add("whisper").add(self.weights.fingerprint()).finish(),
        }
    }

    /// What its squared distances are multiplied by, so that one weight of the loss suits both kinds.
    pub fn scale(&self) -> f64 {
        self.critic().map_or(WHISPER_SCALE, |_| 1.0)
    }

    /// The frames of features that each row of its response stands for.
    pub fn stride(&self) -> i64 {
        self.critic().map_or(WhisperEncoder::STRIDE, |_| 1)
    }

    /// Its hidden layers and its last one, for `[batch, frames, width]` features.
    pub fn respond(&self, features: &Tensor, lengths: &Tensor) -> (Vec<Tensor>, Tensor) {
        match &self.network {
            Network::Critic(critic) => critic.activations(features, lengths),
            Network::Whisper(encoder) => {
                let mut blocks = encoder.forward(&self.features().as_read(features, lengths), lengths);
                let last = blocks.pop().expect("the settings ask for a block at least");
                (blocks, last)
            }
        }
    }
}
