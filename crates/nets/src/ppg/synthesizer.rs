//! The synthesiser: a posteriorgram to one voice's mel features, and those to its linear spectrogram.

use std::path::Path;

use anyhow::{Context, Result};
use auricle_model::{Description, WEIGHTS_FILE};
use auricle_signal::griffin_lim;
use auricle_signal::mix::db_to_gain;
use auricle_signal::stft::{Stft, StftConfig};
use auricle_stage::catch_panic;
use auricle_tensors::{Backend, Init, Scope, Shared, Weights};
use serde::{Deserialize, Serialize};
use tch::{Kind, Tensor};

use super::encoder::Encoder;
use super::levels::{DB_PER_LOG_POWER, deemphasise, preemphasise};
use super::prosody::harmonics_db;
use super::{DbRange, EncoderConfig, PROSODY_CHANNELS, Prosody, Recognizer};
use crate::padded::Lengths;

/// The folder in a synthesiser's directory that holds its recogniser.
pub const RECOGNIZER_DIR: &str = "recognizer";

/// Spectrograms lie around the middle of 0–1 with about this spread; the networks work at a spread of one.
const SPREAD: f64 = 0.2;

/// A synthesiser's description. Its mel features are its recogniser's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SynthesizerConfig {
    /// Whose voice it has. That speaker's rows in the dataset's `aside` part were not trained on.
    pub speaker: String,
    /// The temperature of the posteriorgram that it reads.
    pub temperature: f64,
    /// Whether it also reads the posteriors' logarithms, which keep the runners-up apart.
    pub log_posteriors: bool,
    /// The recogniser's block whose output it also reads, counted from 1, or 0 for none. Earlier blocks keep more of
    /// how the words were said, and more of who said them. Past the last, it is the last hidden layer.
    pub hidden_block: u32,
    /// The voice's median pitch, if it also reads the source's [`Prosody`].
    pub pitch_hz: Option<f32>,
    /// From the posteriorgram to mel.
    pub mel: EncoderConfig,
    /// From mel to the linear spectrogram.
    pub linear: EncoderConfig,
    /// The linear spectrogram's transform, with the mel features' hop.
    pub stft: StftConfig,
    /// The magnitudes that become 0 and 1 in it.
    pub range_db: DbRange,
}

/// Spectrograms scaled to 0–1, with the frames of the source's features.
pub struct Spectrograms {
    /// `[batch, frames, bands]`.
    pub mel: Tensor,
    /// `[batch, frames, bins]`.
    pub linear: Tensor,
}

/// An encoder at the posteriorgram's rate, and a dense layer that gives all feature frames of each of its steps.
struct Half {
    encoder: Encoder,
    weight: Shared,
    bias: Shared,
    channels: i64,
}

impl Half {
    fn new(mut scope: Scope, config: &EncoderConfig, inputs: i64, channels: i64, stride: i64) -> Self {
        let encoder = Encoder::new(scope.scope("encoder"), config, inputs);
        // Random output weights are noise in the spectrogram that takes long to train away, so they start small.
        let weight = scope.parameter("output.weight", &[stride * channels, config.width.into()], Init::Uniform(0.005));
        Self {
            encoder,
            weight,
            bias: scope.parameter("output.bias", &[stride * channels], Init::Constant(0.0)),
            channels,
        }
    }

    fn forward(&self, x: &Tensor, steps: &Lengths, dropout: f64, frames: i64) -> Tensor {
        let hidden = self.encoder.forward(x, steps, dropout, 0).0;
        let y = (hidden * SPREAD).linear(&self.weight, Some(&self.bias)).to_kind(Kind::Float);
        y.view([x.size()[0], -1, self.channels]).narrow(1, 0, frames) + 0.5
    }
}

/// The network, with its frozen recogniser.
pub struct Synthesizer {
    config: SynthesizerConfig,
    recognizer: Recognizer,
    mel: Half,
    linear: Half,
    /// How much of the harmonics' ripple each bin shows.
    harmonics: Option<Shared>,
}

impl Synthesizer {
    /// The family's name in `model.json`, and what its tensors' names start with.
    pub const FAMILY: &str = "synthesizer";
    /// The iterations of Griffin-Lim that [`convert`](Self::convert) is usually given.
    pub const ITERATIONS: usize = 48;

    /// Builds it. The recogniser's tensors stay outside `weights`.
    pub fn new(config: SynthesizerConfig, recognizer: Recognizer, weights: &mut Weights) -> Self {
        let (mut scope, theirs) = (weights.scope(Self::FAMILY), recognizer.config());
        let (stride, bands, bins) = (theirs.stride.into(), theirs.features.mel.bands as i64, config.stft.bins() as i64);
        let prosody = if config.pitch_hz.is_some() { stride * PROSODY_CHANNELS as i64 } else { 0 };
        let hidden = if config.hidden_block > 0 { theirs.encoder.width.into() } else { 0 };
        let inputs = theirs.alphabet.classes() as i64 * (1 + i64::from(config.log_posteriors)) + hidden + prosody;
        Self {
            mel: Half::new(scope.scope("mel"), &config.mel, inputs, bands, stride),
            linear: Half::new(scope.scope("linear"), &config.linear, stride * bands + prosody, bins, stride),
            harmonics: config.pitch_hz.map(|_| scope.parameter("harmonics", &[bins], Init::Constant(0.5))),
            config,
            recognizer,
        }
    }

    /// Loads a trained one, and its recogniser, from its directory alone.
    pub fn load(dir: &Path, backend: impl Into<Backend>) -> Result<Self> {
        let config = Description::network(dir, Self::FAMILY)?;
        let backend = backend.into();
        let recognizer = Recognizer::load(&dir.join(RECOGNIZER_DIR), backend)
            .with_context(|| format!("the synthesiser in {} has lost its recogniser", dir.display()))?;
        Ok(Weights::frozen(&dir.join(WEIGHTS_FILE), backend, |weights| Self::new(config, recognizer, weights))?.0)
    }

    /// Its description.
    pub fn config(&self) -> &SynthesizerConfig {
        &self.config
    }

    /// Its recogniser.
    pub fn recognizer(&self) -> &Recognizer {
        &self.recognizer
    }

    /// The rate that it works at, in Hz.
    pub fn sample_rate(&self) -> u32 {
        self.recognizer.sample_rate()
    }

    /// The voice's spectrograms for a source's `[batch, frames, bands]` features. `prosody` is the source's too; a
    /// synthesiser that has no [`pitch_hz`](SynthesizerConfig::pitch_hz) ignores it.
    pub fn forward(&self, features: &Tensor, prosody: &Tensor, lengths: &Lengths, dropout: f64) -> Spectrograms {
        let normalised = self.recognizer.normalise(features, lengths);
        let (logits, hidden, steps) = self.recognizer.tapped(&normalised, lengths, 0.0, self.config.hidden_block);
        let (frames, stride, width) =
            (features.size()[1], i64::from(self.recognizer.config().stride), logits.size()[1]);
        let stacked = |x: &Tensor| {
            lengths.clear(x).constant_pad_nd([0, 0, 0, width * stride - frames]).reshape([x.size()[0], width, -1])
        };
        let joined = |mut parts: Vec<Tensor>| {
            // Pitch moves by tenths of an octave, and would be lost beside the other channels.
            parts.extend(self.harmonics.as_ref().map(|_| stacked(prosody) * 3.0));
            Tensor::cat(&parts, -1)
        };
        let tempered = logits / self.config.temperature;
        let mut heard = vec![tempered.softmax(-1, Kind::Float)];
        heard.extend(self.config.log_posteriors.then(|| &tempered - tempered.mean_dim(-1, true, Kind::Float)));
        let standard = || hidden.to_kind(Kind::Float).layer_norm([hidden.size()[2]], None::<Tensor>, None, 1e-5, false);
        heard.extend((self.config.hidden_block > 0).then(standard));
        let mel = self.mel.forward(&joined(heard), &steps, dropout, frames);
        let mut linear = self.linear.forward(&joined(vec![stacked(&((&mel - 0.5) / SPREAD))]), &steps, dropout, frames);
        if let Some((pitch_hz, shares)) = self.config.pitch_hz.zip(self.harmonics.as_ref()) {
            let ripple_db = harmonics_db(prosody, pitch_hz, &self.config.stft, self.sample_rate());
            linear = linear.addcmul(&ripple_db, &(&**shares / f64::from(self.config.range_db.span_db())));
        }
        Spectrograms { mel, linear }
    }

    /// Says one utterance at [`sample_rate`](Self::sample_rate) again in the voice, at the voice's own level. The
    /// result has its length and timing.
    pub fn convert(&self, samples: &[f32], iterations: usize) -> Result<Vec<f32>> {
        let (_no_grad, front) = (tch::no_grad_guard(), self.recognizer.features());
        let features = front.compute(samples);
        let prosody = Prosody::new(*front.config()).measure(samples, &features, None);
        let linear = catch_panic(|| {
            let (features, lengths) = self.recognizer.single(&features);
            let prosody = Tensor::from_slice(&prosody).view([1, -1, PROSODY_CHANNELS as i64]);
            self.forward(&features, &prosody.to_device(features.device()), &lengths, 0.0).linear.flatten(0, -1)
        })?;
        let mut magnitudes = Vec::<f32>::try_from(linear)?;
        magnitudes.iter_mut().for_each(|value| *value = db_to_gain(self.config.range_db.level_db(*value)));
        let mut voiced = griffin_lim::reconstruct(&Stft::new(self.config.stft), &magnitudes, samples.len(), iterations);
        deemphasise(&mut voiced, front.config().preemphasis);
        let peak = voiced.iter().fold(1.0, |peak, sample| sample.abs().max(peak));
        Ok(voiced.into_iter().map(|sample| sample / peak).collect())
    }
}

impl SynthesizerConfig {
    /// The linear spectrogram that a synthesiser should give for this audio of its voice, as `frames × bins`.
    pub fn linear_target(&self, samples: &[f32], preemphasis: f32) -> Vec<f32> {
        let mut levels = Vec::with_capacity(self.stft.frames(samples.len()) * self.stft.bins());
        Stft::new(self.stft).for_each_frame(&preemphasise(samples, preemphasis), |bins| {
            levels.extend(bins.iter().map(|bin| self.range_db.scale(bin.norm_sqr().ln() * DB_PER_LOG_POWER)));
        });
        levels
    }
}
