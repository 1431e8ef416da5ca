//! The recogniser: mel features to CTC logits of phones or characters.

use std::path::Path;

use anyhow::Result;
use auricle_model::{Description, WEIGHTS_FILE};
use auricle_phones::{Alignment, Alphabet, Emissions, Lexicon, Speller, Units};
use auricle_stage::catch_panic;
use auricle_tensors::{Backend, Weights};
use serde::{Deserialize, Serialize};
use tch::{Kind, Tensor};

use super::encoder::Encoder;
use super::{EncoderConfig, MelFeatures, MelFeaturesConfig};
use crate::layers::{CentredConv, Dense};
use crate::padded;
use crate::padded::Lengths;

/// The lexicon's file in the directory of a recogniser of phones.
pub const LEXICON_FILE: &str = "lexicon.txt";

/// Added to each band's deviation in quadrature, so that an empty band's small changes are not blown up.
const ADDED_DEVIATION_DB: f32 = 3.0;

/// A recogniser's description.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RecognizerConfig {
    /// Its input.
    pub features: MelFeaturesConfig,
    /// Whether each band is standardised over the utterance.
    pub standardise: bool,
    /// The channels of two convolutions over time and frequency, which come first. With 0, frames are only stacked.
    pub front_channels: u32,
    /// Feature frames for each output frame.
    pub stride: u32,
    /// Its body.
    pub encoder: EncoderConfig,
    /// What its labels are.
    pub units: Units,
    /// Its labels from 1 on; 0 is the blank.
    pub alphabet: Alphabet,
}

impl RecognizerConfig {
    /// The time between output frames. Frame `t` is centred on `t` times this.
    pub fn frame_s(&self) -> f64 {
        self.frame_samples() as f64 / f64::from(self.features.mel.sample_rate)
    }

    /// The same in samples.
    pub fn frame_samples(&self) -> usize {
        self.features.mel.stft.hop_samples * self.stride as usize
    }
}

/// The network.
pub struct Recognizer {
    config: RecognizerConfig,
    backend: Backend,
    features: MelFeatures,
    front: Option<[CentredConv; 2]>,
    encoder: Encoder,
    output: Dense,
}

impl Recognizer {
    /// The family's name in `model.json`, and what its tensors' names start with.
    pub const FAMILY: &str = "recognizer";

    /// Builds it.
    pub fn new(config: RecognizerConfig, weights: &mut Weights) -> Self {
        let backend = weights.backend();
        let mut scope = weights.scope(Self::FAMILY);
        let (bands, channels, stride) =
            (config.features.mel.bands, i64::from(config.front_channels), i64::from(config.stride));
        let front = (channels > 0).then(|| {
            [
                CentredConv::new(scope.scope("front.0"), [1, channels], [(stride + 1) | 1, 5], [stride, 2]),
                CentredConv::new(scope.scope("front.1"), [channels, channels], [3, 3], [1, 2]),
            ]
        });
        let inputs = if channels > 0 { channels * bands.div_ceil(4) as i64 } else { stride * bands as i64 };
        let encoder = Encoder::new(scope.scope("encoder"), &config.encoder, inputs);
        let output = Dense::new(scope.scope("output"), config.encoder.width.into(), config.alphabet.classes() as i64);
        Self { features: MelFeatures::new(config.features), config, backend, front, encoder, output }
    }

    /// Loads a trained one from its directory alone. Its weights take no gradient.
    pub fn load(dir: &Path, backend: impl Into<Backend>) -> Result<Self> {
        let config = Description::network(dir, Self::FAMILY)?;
        Ok(Weights::frozen(&dir.join(WEIGHTS_FILE), backend, |weights| Self::new(config, weights))?.0)
    }

    /// Loads what spells transcripts as this recogniser learnt them, from the directory that it came from.
    pub fn speller(&self, dir: &Path) -> Result<Speller> {
        Ok(match self.config.units {
            Units::Phones => Speller::Phones(Lexicon::read(&dir.join(LEXICON_FILE))?),
            Units::Characters => Speller::Characters,
        })
    }

    /// Its description.
    pub fn config(&self) -> &RecognizerConfig {
        &self.config
    }

    /// What it runs on.
    pub fn backend(&self) -> Backend {
        self.backend
    }

    /// Its labels.
    pub fn alphabet(&self) -> &Alphabet {
        &self.config.alphabet
    }

    /// Its front end.
    pub fn features(&self) -> &MelFeatures {
        &self.features
    }

    /// The rate that it works at, in Hz.
    pub fn sample_rate(&self) -> u32 {
        self.config.features.mel.sample_rate
    }

    /// `[batch, time, classes]` logits and their lengths, from `[batch, frames, bands]` features and theirs.
    pub fn forward(&self, features: &Tensor, lengths: &Lengths) -> (Tensor, Lengths) {
        self.classify(&self.normalise(features, lengths), lengths, 0.0)
    }

    /// The lengths of the logits, from those of the features.
    pub fn steps(&self, frames: &Tensor) -> Tensor {
        padded::div_ceil(frames, self.config.stride.into())
    }

    /// The first half of [`forward`](Self::forward). Training masks what this gives.
    pub fn normalise(&self, features: &Tensor, lengths: &Lengths) -> Tensor {
        let added = f64::from(ADDED_DEVIATION_DB / self.config.features.range_db.span_db());
        if self.config.standardise { lengths.standardise(features, added * added) } else { lengths.clear(features) }
    }

    /// The second half of [`forward`](Self::forward).
    pub fn classify(&self, normalised: &Tensor, lengths: &Lengths, dropout: f64) -> (Tensor, Lengths) {
        let (logits, _, lengths) = self.tapped(normalised, lengths, dropout, 0);
        (logits, lengths)
    }

    /// The same, with what leaves block `tap` after the logits: the last hidden layer, if there is no such block.
    pub(super) fn tapped(
        &self,
        normalised: &Tensor,
        lengths: &Lengths,
        dropout: f64,
        tap: u32,
    ) -> (Tensor, Tensor, Lengths) {
        let stride = i64::from(self.config.stride);
        let width = (normalised.size()[1] + stride - 1) / stride;
        let lengths = Lengths::new(&self.steps(&lengths.frames), width);
        let x = match &self.front {
            Some([first, second]) => {
                let x = first.planes(&normalised.unsqueeze(-1)).relu();
                second.planes(&(&x * lengths.mask.unsqueeze(-1).to_kind(x.kind()))).relu().flatten(2, 3)
            }
            None => {
                let padded = normalised.constant_pad_nd([0, 0, (stride - 1) / 2, stride]).narrow(1, 0, width * stride);
                padded.reshape([normalised.size()[0], width, -1])
            }
        };
        let (last, tapped) = self.encoder.forward(&x, &lengths, dropout, tap);
        (self.output.forward(&last).to_kind(Kind::Float), tapped.unwrap_or(last), lengths)
    }

    /// One utterance's features, `frames × bands`, as a batch on this recogniser's device.
    pub fn single(&self, features: &[f32]) -> (Tensor, Lengths) {
        let features = Tensor::from_slice(features).view([1, -1, self.config.features.mel.bands as i64]);
        let frames = features.size()[1];
        let device = self.backend.device();
        (features.to_device(device), Lengths::new(&Tensor::from_slice(&[frames]).to_device(device), frames))
    }

    /// One utterance's `[time, classes]` logits as emissions.
    pub fn to_emissions(&self, logits: &Tensor) -> Result<Emissions> {
        let log_probs = Vec::try_from(logits.log_softmax(-1, Kind::Float).flatten(0, -1))?;
        Ok(Emissions { classes: self.alphabet().classes(), frame_s: self.config.frame_s(), log_probs })
    }

    /// Recognises one utterance at [`sample_rate`](Self::sample_rate). Decode the result, or take its posteriorgram.
    pub fn emissions(&self, samples: &[f32]) -> Result<Emissions> {
        let _no_grad = tch::no_grad_guard();
        catch_panic(|| {
            let (features, lengths) = self.single(&self.features.compute(samples));
            self.to_emissions(&self.forward(&features, &lengths).0.get(0))
        })?
    }

    /// Aligns one utterance with its transcript. A word that `speller` doesn't know becomes a wildcard.
    pub fn align(&self, samples: &[f32], transcript: &str, speller: &Speller) -> Result<Alignment> {
        self.emissions(samples)?.align(&self.alphabet().tokens(&speller.spell(transcript)))
    }
}
