//! The mimic loss: how far a frozen critic's response to cleaned speech is from its response to the clean speech.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use auricle_signal::mel::MelConfig;
use auricle_signal::stft::Padding;
use auricle_stage::fingerprint::Fingerprint;
use auricle_tensors::{Backend, Weights};
use tch::{Kind, Reduction, Tensor};

use super::{Critic, CriticConfig};
use crate::padded::{self, Waves};
use crate::resample::Resample;
use crate::spectral::Mel;

const LOGITS_WEIGHT: f64 = 1.0 / 10.0;
const HIDDEN_WEIGHT: f64 = 1.0 / 20.0;

/// The mean squared difference along the last axis.
pub fn frame_mse(output: &Tensor, target: &Tensor) -> Tensor {
    let [output, target] = [output, target].map(|side| side.to_kind(Kind::Float));
    // A mean's backward pass would divide the whole matrix once more.
    output.mse_loss(&target, Reduction::None).sum_dim_intlist(-1, false, Kind::Float)
        / output.size()[output.dim() - 1] as f64
}

/// The mimic loss on features.
pub struct Mimic {
    /// Its weights are apart from the trained model's, so that no optimiser or checkpoint ever sees them.
    critic: (Critic, Weights),
    /// Gives the targets, in the critic's place.
    teacher: Option<(Critic, Weights)>,
    match_all: bool,
}

impl Mimic {
    /// With the critic in `dir`, and targets from the one in `teacher_dir` if that is given. With `match_all`, the
    /// hidden layers count as well as the logits.
    pub fn load(dir: &Path, teacher_dir: Option<&Path>, match_all: bool, backend: impl Into<Backend>) -> Result<Self> {
        let backend = backend.into();
        let critic = Critic::load_with_weights(dir, backend)?;
        let teacher = teacher_dir.map(|teacher_dir| {
            let teacher = Critic::load_with_weights(teacher_dir, backend)?;
            let (own, theirs, both) = (critic.0.config(), teacher.0.config(), [dir, teacher_dir].map(Path::display));
            let both = format!("the critics in {} and {}", both[0], both[1]);
            ensure!(own.features.fit(&theirs.features), "{both} read different features; see their model.json");
            ensure!(own.labels == theirs.labels, "{both} have different labels, so their logits cannot be compared");
            let hidden = |config: &CriticConfig| (config.network.layers, config.network.width);
            ensure!(!match_all || hidden(own) == hidden(theirs), "match_all needs equal hidden layers in {both}");
            Ok(teacher)
        });
        Ok(Self { teacher: teacher.transpose()?, critic, match_all })
    }

    /// The critic that judges the cleaned features.
    pub fn critic(&self) -> &Critic {
        &self.critic.0
    }

    /// Of the critics' descriptions and weights, batch-norm statistics included, as they are now.
    pub fn fingerprint(&self) -> String {
        let mut all = Fingerprint::default();
        for (critic, weights) in std::iter::once(&self.critic).chain(&self.teacher) {
            all.add(critic.fingerprint(weights));
        }
        all.finish()
    }

    /// The loss of each frame, `[batch, frames]`, for `[batch, frames, width]` features. Only `enhanced` gets a
    /// gradient. What lies past `lengths` has no effect on the frames before, and its own values mean nothing.
    pub fn frame_losses(&self, enhanced: &Tensor, clean: &Tensor, lengths: &Tensor) -> Tensor {
        let teacher = self.teacher.as_ref().unwrap_or(&self.critic);
        let (hidden_targets, targets) = teacher.0.activations(&clean.detach(), lengths);
        let (hidden, logits) = self.critic.0.activations(enhanced, lengths);
        let mut losses = frame_mse(&logits, &targets) * LOGITS_WEIGHT;
        if self.match_all {
            for (layer, target) in hidden.iter().zip(&hidden_targets) {
                losses += frame_mse(layer, target) * HIDDEN_WEIGHT;
            }
        }
        losses.view([enhanced.size()[0], -1])
    }
}

/// The mimic loss on waveforms, through the critic's own front end.
pub struct WaveMimic {
    mimic: Mimic,
    resample: Option<Resample>,
    mel: (MelConfig, Mel),
}

impl WaveMimic {
    /// With the critic in `dir`, for waveforms at `sample_rate`. With `match_all`, its hidden layers count too.
    pub fn load(dir: &Path, match_all: bool, sample_rate: u32, backend: impl Into<Backend>) -> Result<Self> {
        let backend = backend.into();
        let mimic = Mimic::load(dir, None, match_all, backend)?;
        let mel = mimic.critic().config().features.mel.with_context(|| {
            format!(
                "the critic in {} was trained on another program's features, so it takes no audio. Train one on a \
                 dataset from featurize, or state the front end in its recipe.",
                dir.display()
            )
        })?;
        let resample =
            (sample_rate != mel.sample_rate).then(|| Resample::new(sample_rate, mel.sample_rate, backend.device()));
        Ok(Self { mimic, resample, mel: (mel, Mel::new(mel, backend)) })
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
        let (waves, stft) = (resampled.as_ref().unwrap_or(waves), self.mel.0.stft);
        let (window, hop) = (stft.window_samples as i64, stft.hop_samples as i64);
        let spare = if stft.padding == Padding::None { window } else { 0 };
        let frames = (waves.lengths() + (hop - spare)).clamp_min(0).floor_divide_scalar(hop);
        let samples = waves.samples().constant_pad_nd([0, (window - waves.width()).max(0)]);
        (self.mel.1.forward(&samples), frames)
    }
}
