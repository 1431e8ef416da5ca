//! The denoiser, or generator: causal layers between an STFT and its inverse.

use std::cell::OnceCell;
use std::path::Path;

use anyhow::Result;
use auricle_model::{Description, WEIGHTS_FILE};
use auricle_signal::stft::StftConfig;
use auricle_stage::catch_panic;
use auricle_tensors::{Backend, Weights};
use serde::{Deserialize, Serialize};
use tch::{Device, Tensor};

use crate::layers::{LayerConfig, Stack};
use crate::onnx::Graph;
use crate::padded::{self, Waves};
use crate::spectral::{Spectrum, Stft};
use crate::warp::Warp;

/// A mask's layers take ln(power + floor) × scale + shift: about zero mean and unit spread, for speech at ordinary levels.
const LEVEL_FLOOR: f64 = 1e-9;
const LEVEL_SCALE: f64 = 0.25;
const LEVEL_SHIFT: f64 = 1.0;

/// What the layers take and give.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mapping {
    /// From log power to the logit of a gain, both on a warped frequency axis.
    Mask,
    /// From the noisy spectrum's real and imaginary parts to the clean one's.
    Spectrum,
}

/// A denoiser's description.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DenoiserConfig {
    /// The rate that it works at, in Hz.
    pub sample_rate: u32,
    /// Its transform, which is centred and zero-padded.
    pub stft: StftConfig,
    /// What the layers take and give.
    pub mapping: Mapping,
    /// The width of the layers' input and output: a mask's points, or twice the bins.
    pub channels: usize,
    /// The layers.
    pub layers: Vec<LayerConfig>,
}

/// A denoiser's output for a batch.
pub struct Denoised<'a> {
    /// The estimated clean spectrum.
    pub spectrum: Spectrum,
    stft: &'a Stft,
    noisy: &'a Waves,
    waves: OnceCell<Waves>,
}

impl Denoised<'_> {
    /// Its waveform, at the input's lengths. It is made on first use, since most losses need none.
    pub fn waves(&self) -> &Waves {
        self.waves
            .get_or_init(|| Waves::new(&self.stft.inverse(&self.spectrum, self.noisy.width()), self.noisy.lengths()))
    }
}

/// The network.
pub struct Denoiser {
    config: DenoiserConfig,
    device: Device,
    stft: Stft,
    layers: Stack,
    /// A mask's frequency axis.
    warp: Option<Warp>,
}

impl Denoiser {
    /// The family's name in `model.json`.
    pub const FAMILY: &str = "denoiser";
    /// What its tensors' names start with.
    pub const SCOPE: &str = "generator";

    /// Builds it.
    pub fn new(config: DenoiserConfig, weights: &mut Weights) -> Self {
        let backend = weights.backend();
        let layers = Stack::new(weights.scope(Self::SCOPE), &config.layers, config.channels as i64);
        let warp = (config.mapping == Mapping::Mask).then(|| Warp::new(config.stft.bins(), config.channels, backend));
        Self { stft: Stft::new(config.stft, backend), config, device: backend.device(), layers, warp }
    }

    /// Loads a trained one from its directory alone.
    pub fn load(dir: &Path, backend: impl Into<Backend>) -> Result<Self> {
        let config = Description::network(dir, Self::FAMILY)?;
        Ok(Weights::frozen(&dir.join(WEIGHTS_FILE), backend, |weights| Self::new(config, weights))?.0)
    }

    /// Its description.
    pub fn config(&self) -> &DenoiserConfig {
        &self.config
    }

    /// The rate that it works at, in Hz.
    pub fn sample_rate(&self) -> u32 {
        self.config.sample_rate
    }

    /// How many frames overlap each signal. With all of them, its last samples are as well covered as the rest, and
    /// come out the same with or without padding.
    pub fn frames(&self, lengths: &Tensor) -> Tensor {
        padded::div_ceil(&(lengths + self.config.stft.lead_samples() as i64), self.config.stft.hop_samples as i64)
    }

    /// The spectrum over those frames.
    pub fn analyse(&self, waves: &Waves) -> Spectrum {
        let (width, stft) = (waves.width() as usize, &self.config.stft);
        let last_centre = ((width + stft.lead_samples()).div_ceil(stft.hop_samples) - 1) * stft.hop_samples;
        self.stft.forward(&waves.samples().constant_pad_nd([0, last_centre.saturating_sub(width) as i64]))
    }

    /// Cleans a batch.
    pub fn forward<'a>(&'a self, noisy: &'a Waves) -> Denoised<'a> {
        let input = self.analyse(noisy);
        let spectrum = match &self.warp {
            Some(warp) => {
                let level = (warp.pool(&input.power()) + LEVEL_FLOOR).log() * LEVEL_SCALE + LEVEL_SHIFT;
                input.scaled(&warp.spread(&self.layers.forward(&level).sigmoid()))
            }
            None => {
                let (parts, bins) =
                    (self.layers.forward(&Tensor::cat(&[input.re, input.im], -1)), self.config.stft.bins() as i64);
                Spectrum { re: parts.narrow(-1, 0, bins), im: parts.narrow(-1, bins, bins) }
            }
        };
        Denoised { spectrum, stft: &self.stft, noisy, waves: OnceCell::new() }
    }

    /// The network as `model.onnx`: from one frame's `spectrum`, a row of real and a row of imaginary parts, to its `enhanced` one.
    pub fn export(&self) -> Result<Vec<u8>> {
        let mut graph = Graph::default();
        let input = graph.input("spectrum", [2, self.config.stft.bins() as i64]);
        let output = match &self.warp {
            Some(warp) => {
                let squares = graph.apply("Mul", &[&input, &input]);
                let [re, im] = [0, 1].map(|row| graph.narrow(&squares, 0, row, 1));
                let power = graph.apply("Add", &[&re, &im]);
                let pooled = graph.linear(&power, &warp.pool, None);
                let floored = graph.scalar("Add", &pooled, LEVEL_FLOOR);
                let logarithm = graph.apply("Log", &[&floored]);
                let scaled = graph.scalar("Mul", &logarithm, LEVEL_SCALE);
                let level = graph.scalar("Add", &scaled, LEVEL_SHIFT);
                let logits = self.layers.export(&mut graph, &level);
                let points = graph.apply("Sigmoid", &[&logits]);
                let gains = graph.linear(&points, &warp.spread, None);
                graph.apply("Mul", &[&input, &gains])
            }
            None => {
                let parts = graph.reshape(&input, 1);
                let parts = self.layers.export(&mut graph, &parts);
                graph.reshape(&parts, 2)
            }
        };
        graph.finish("enhanced", &output, &Description::new(Self::FAMILY, &self.config)?)
    }

    /// Cleans one utterance at [`sample_rate`](Self::sample_rate). The result has its length and alignment.
    pub fn enhance(&self, samples: &[f32]) -> Result<Vec<f32>> {
        let _no_grad = tch::no_grad_guard();
        let enhanced = catch_panic(|| self.forward(&Waves::single(samples, self.device)).waves().samples().get(0))?;
        Ok(Vec::try_from(enhanced)?)
    }
}
