//! The mimic loss: how far a frozen critic's response to cleaned speech is from its response to the clean speech.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use auricle_stage::fingerprint::Fingerprint;
use auricle_stage::settings::Checks;
use auricle_tensors::Backend;
use serde::{Deserialize, Serialize};
use tch::{Kind, Reduction, Tensor};

use super::listener::Listener;
use super::{Critic, CriticConfig, FrameFeatures};
use crate::padded::{self, Waves};
use crate::resample::Resample;
use crate::spectral::Mel;

const LAST_WEIGHT: f64 = 1.0 / 10.0;
const HIDDEN_WEIGHT: f64 = 1.0 / 20.0;

/// The mean squared difference along the last axis.
pub fn frame_mse(output: &Tensor, target: &Tensor) -> Tensor {
    let [output, target] = [output, target].map(|side| side.to_kind(Kind::Float));
    // A mean's backward pass would divide the whole matrix once more.
    output.mse_loss(&target, Reduction::None).sum_dim_intlist(-1, false, Kind::Float)
        / output.size()[output.dim() - 1] as f64
}

/// Which of the critic's responses count. These are keys of a recipe.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Matching {
    /// Whether its hidden layers count as well as its last.
    pub match_all: bool,
    /// Where it is Whisper: how many blocks of the encoder are used.
    pub whisper_blocks: usize,
}

impl Default for Matching {
    fn default() -> Self {
        Self { match_all: false, whisper_blocks: 2 }
    }
}

impl Matching {
    /// States the valid ranges.
    pub fn check(&self, checks: &mut Checks) {
        checks.range("whisper_blocks", self.whisper_blocks, 1..=32);
    }
}

/// The mimic loss on features.
pub struct Mimic {
    listener: Listener,
    /// Gives the targets, in the listener's place.
    teacher: Option<Listener>,
    match_all: bool,
}

impl Mimic {
    /// With the critic or the Whisper model in `dir`, and targets from the critic in `teacher_dir` if that is given.
    pub fn load(
        dir: &Path,
        teacher_dir: Option<&Path>,
        matching: Matching,
        backend: impl Into<Backend>,
    ) -> Result<Self> {
        let Matching { match_all, whisper_blocks } = matching;
        let backend = backend.into();
        let listener = Listener::load(dir, whisper_blocks, backend)?;
        let teacher = teacher_dir.map(|teacher_dir| {
            let teacher = Listener::load(teacher_dir, whisper_blocks, backend)?;
            let both = format!("the critics in {} and {}", dir.display(), teacher_dir.display());
            let critics = listener.critic().zip(teacher.critic());
            let (own, theirs) = critics.with_context(|| format!("{both} must both be from train-mimic critic"))?;
            let (own, theirs) = (own.config(), theirs.config());
            ensure!(own.features.fit(&theirs.features), "{both} read different features; see their model.json");
            ensure!(own.labels == theirs.labels, "{both} have different labels, so their logits cannot be compared");
            let hidden = |config: &CriticConfig| (config.network.layers, config.network.width);
            ensure!(!match_all || hidden(own) == hidden(theirs), "match_all needs equal hidden layers in {both}");
            Ok(teacher)
        });
        Ok(Self { teacher: teacher.transpose()?, listener, match_all })
    }

    /// The critic that judges the cleaned features, unless Whisper does.
    pub fn critic(&self) -> Option<&Critic> {
        self.listener.critic()
    }

    /// What it reads.
    pub fn features(&self) -> FrameFeatures {
        self.listener.features()
    }

    /// Of the frozen networks, as they are now.
    pub fn fingerprint(&self) -> String {
        let mut all = Fingerprint::default();
        for listener in std::iter::once(&self.listener).chain(&self.teacher) {
            all.add(listener.fingerprint());
        }
        all.finish()
    }

    /// The loss of each frame, `[batch, frames]`, for `[batch, frames, width]` features. Only `enhanced` gets a
    /// gradient. What lies past `lengths` has no effect on the frames before, and its own values mean nothing.
    pub fn frame_losses(&self, enhanced: &Tensor, clean: &Tensor, lengths: &Tensor) -> Tensor {
        let teacher = self.teacher.as_ref().unwrap_or(&self.listener);
        let (hidden_targets, targets) = teacher.respond(&clean.detach(), lengths);
        let (hidden, last) = self.listener.respond(enhanced, lengths);
        let mut losses = frame_mse(&last, &targets) * LAST_WEIGHT;
        if self.match_all {
            for (layer, target) in hidden.iter().zip(&hidden_targets) {
                losses += frame_mse(layer, target) * HIDDEN_WEIGHT;
            }
        }
        losses *= self.listener.scale();
        let [batch, frames] = [enhanced.size()[0], enhanced.size()[1]];
        losses.view([batch, -1, 1]).expand([-1, -1, self.listener.stride()], false).flatten(1, 2).narrow(1, 0, frames)
    }
}

/// The mimic loss on waveforms, through the critic's own front end.
pub struct WaveMimic {
    mimic: Mimic,
    resample: Option<Resample>,
    mel: Mel,
}

impl WaveMimic {
    /// With the critic or the Whisper model in `dir`, for waveforms at `sample_rate`.
    pub fn load(dir: &Path, matching: Matching, sample_rate: u32, backend: impl Into<Backend>) -> Result<Self> {
        let backend = backend.into();
        let mimic = Mimic::load(dir, None, matching, backend)?;
        let mel = mimic.features().mel.with_context(|| {
            format!(
                "the critic in {} was trained on another program's features, so it takes no audio. Train one on a \
                 dataset from featurize, or state the front end in its recipe.",
                dir.display()
            )
        })?;
        let resample =
            (sample_rate != mel.sample_rate).then(|| Resample::new(sample_rate, mel.sample_rate, backend.device()));
        Ok(Self { mimic, resample, mel: Mel::new(mel, backend) })
    }

    /// Of the critic's description and weights, as they are now.
    pub fn fingerprint(&self) -> String {
        self.mimic.fingerprint()
    }

    /// Each example's mean over its frames, `[batch]`; zero for one that is shorter than a frame. The gradient
    /// reaches `enhanced`, which has the lengths of `clean`.
    pub fn losses(&self, enhanced: &Waves, clean: &Waves) -> Tensor {
        let ((enhanced, frames), (clean, _)) = (self.features(enhanced), tch::no_grad(|| self.features(clean)));
        // A denoiser's output may be padded further than its input.
        let width = enhanced.size()[1].min(clean.size()[1]);
        let [enhanced, clean] = [enhanced, clean].map(|side| side.narrow(1, 0, width));
        padded::mean(&self.mimic.frame_losses(&enhanced, &clean, &frames), &frames)
    }

    /// The features, and how many of their frames are real.
    fn features(&self, waves: &Waves) -> (Tensor, Tensor) {
        let resampled = self.resample.as_ref().map(|resample| resample.forward(waves));
        self.mel.features(resampled.as_ref().unwrap_or(waves))
    }
}
