//! The discriminator: a frozen, pretrained audio network and one trainable dense layer.

use std::path::Path;

use anyhow::Result;
use auricle_tensors::{Autocast, Init, Shared, Weights};
use serde::{Deserialize, Serialize};
use tch::Tensor;

use crate::padded::Waves;
use crate::resample::Resample;
use crate::vggish::Vggish;
use crate::whisper::WhisperFront;

/// Both trunks were trained at this rate.
const TRUNK_RATE: u32 = 16_000;

/// Which pretrained network listens.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TrunkKind {
    /// The two convolutions at the front of `openai/whisper-tiny`.
    Whisper,
    /// VGGish.
    Vggish,
}

enum Trunk {
    Whisper(Box<WhisperFront>),
    Vggish(Box<Vggish>),
}

/// Gives one logit for each waveform: 1 for clean speech, 0 for enhanced.
pub struct Discriminator {
    resample: Option<Resample>,
    trunk: Trunk,
    /// Apart from the model's weights, so that no optimiser or checkpoint ever sees them.
    trunk_weights: Weights,
    weight: Shared,
    bias: Shared,
}

impl Discriminator {
    /// What its trainable tensors' names start with.
    pub const SCOPE: &str = "discriminator";

    /// Loads the trunk from the safetensors file `trunk_file`, and adds the dense layer to `weights`.
    pub fn new(kind: TrunkKind, trunk_file: &Path, sample_rate: u32, weights: &mut Weights) -> Result<Self> {
        let backend = weights.backend();
        let ((trunk, width), trunk_weights) = Weights::frozen(trunk_file, backend, |frozen| match kind {
            TrunkKind::Whisper => (Trunk::Whisper(Box::new(WhisperFront::new(frozen))), WhisperFront::WIDTH),
            TrunkKind::Vggish => (Trunk::Vggish(Box::new(Vggish::new(frozen))), Vggish::WIDTH),
        })?;
        let mut scope = weights.scope(Self::SCOPE);
        Ok(Self {
            resample: (sample_rate != TRUNK_RATE).then(|| Resample::new(sample_rate, TRUNK_RATE, backend.device())),
            trunk,
            trunk_weights,
            // It starts undecided, so that the generator never chases an opinion that is only noise.
            weight: scope.parameter("weight", &[1, width], Init::Constant(0.0)),
            bias: scope.parameter("bias", &[1], Init::Constant(0.5)),
        })
    }

    /// A fingerprint of the trunk's weights as they are now.
    pub fn trunk_fingerprint(&self) -> String {
        self.trunk_weights.fingerprint()
    }

    /// The logits, `[batch]`. The gradient reaches `waves` through the trunk's own front end.
    pub fn forward(&self, waves: &Waves) -> Tensor {
        let resampled = self.resample.as_ref().map(|resample| resample.forward(waves));
        let waves = resampled.as_ref().unwrap_or(waves);
        let embeddings = match &self.trunk {
            Trunk::Whisper(trunk) => trunk.embed(waves),
            Trunk::Vggish(trunk) => trunk.embed(waves),
        };
        let _full_precision = Autocast::bf16(embeddings.device(), false);
        embeddings.linear(&self.weight, Some(&self.bias)).squeeze_dim(1)
    }
}

/// The least-squares GAN loss of each logit: ½ (logit − target)².
pub fn least_squares(logits: &Tensor, target: f64) -> Tensor {
    (logits - target).square() * 0.5
}
