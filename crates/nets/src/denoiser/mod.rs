//! The denoiser, or generator: causal layers between an STFT and its inverse.

mod complex;
mod config;
mod filter;
mod mask;
mod upper;
mod warp;

use std::cell::OnceCell;
use std::path::Path;

use anyhow::{Context, Result};
use auricle_model::{DESCRIPTION_FILE, Description, WEIGHTS_FILE};
use auricle_tensors::{Backend, Weights};
use tch::Tensor;

pub use self::config::{DenoiserConfig, Mapping, MaskConfig};
use self::filter::Filter;
pub use self::filter::FilterConfig;
use self::mask::Mask;
pub use self::upper::upper_layers;
use crate::layers::{Layer, Stack};
use crate::onnx::Graph;
use crate::padded::{self, Waves};
use crate::spectral::{Spectrum, Stft};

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

/// The network, which runs one of a stream's [passes](DenoiserConfig::passes).
pub struct Denoiser {
    config: DenoiserConfig,
    stft: Stft,
    layers: Stack,
    /// Without one, the layers map spectra.
    mask: Option<Mask>,
    filter: Option<Filter>,
}

impl Denoiser {
    /// The family's name in `model.json`.
    pub const FAMILY: &str = "denoiser";
    /// What its tensors' names start with.
    pub const SCOPE: &str = "generator";
    /// The tensors that weights for the other layers can do with or without.
    pub const OPTIONAL_TENSORS: [&str; 2] = ["generator.upper", "generator.filter"];

    /// From a description that passes its [check](DenoiserConfig::check).
    pub fn new(config: DenoiserConfig, weights: &mut Weights) -> Self {
        let is_mask = config.mapping == Mapping::Mask;
        let filter = config.mask.filter.as_ref().filter(|_| is_mask);
        Self {
            layers: Stack::new(weights.scope(Self::SCOPE), &config.layers, config.channels),
            mask: is_mask.then(|| Mask::new(weights.scope(Self::SCOPE), &config)),
            filter: filter.map(|filter| Filter::new(weights.scope(Self::SCOPE).scope("filter"), filter)),
            stft: Stft::new(config.pass_stft(), weights.backend()),
            config,
        }
    }

    /// Loads a trained one from its directory alone.
    pub fn load(dir: &Path, backend: impl Into<Backend>) -> Result<Self> {
        let config: DenoiserConfig = Description::network(dir, Self::FAMILY)?;
        config.check().with_context(|| format!("{} describes no network", dir.join(DESCRIPTION_FILE).display()))?;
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
        let stft = self.config.pass_stft();
        padded::div_ceil(&(lengths + stft.lead_samples() as i64), stft.hop_samples as i64)
    }

    /// The spectrum over those frames.
    pub fn analyse(&self, waves: &Waves) -> Spectrum {
        let stft = self.config.pass_stft();
        let width = waves.width() as usize;
        let last_centre = ((width + stft.lead_samples()).div_ceil(stft.hop_samples) - 1) * stft.hop_samples;
        self.stft.forward(&waves.samples().constant_pad_nd([0, last_centre.saturating_sub(width) as i64]))
    }

    /// Cleans a batch.
    pub fn forward<'a>(&'a self, noisy: &'a Waves) -> Denoised<'a> {
        self.clean(noisy, &self.analyse(noisy))
    }

    /// Cleans examples that stand for recordings at the lower `rates_hz`. A stream at such a rate gives the layers zeros
    /// above its band, where a transform at the model's rate would have the window's leakage.
    pub fn forward_at<'a>(&'a self, noisy: &'a Waves, rates_hz: &Tensor) -> Denoised<'a> {
        let bins =
            (rates_hz * self.config.stft.fft_samples as i64).floor_divide_scalar(2 * i64::from(self.sample_rate()));
        let within = padded::mask(&(bins + 1), self.config.stft.bins() as i64).unsqueeze(1);
        self.clean(noisy, &self.analyse(noisy).scaled(&within))
    }

    fn clean<'a>(&'a self, noisy: &'a Waves, input: &Spectrum) -> Denoised<'a> {
        // The layers' output for a frame comes this many frames after it. Silence follows the last.
        let late = self.pass_look_ahead();
        let shifted = |x: &Tensor, before: i64, after: i64| match late {
            0 => x.shallow_clone(),
            _ => x.constant_pad_nd([0, 0, before, after]),
        };
        let seen = input.map(|plane| shifted(plane, 0, late));
        let output = match &self.mask {
            Some(mask) => {
                let gains = mask.gains(&self.layers, &seen.power());
                let cleaned = input.map(|plane| shifted(plane, late, 0));
                self.filter.as_ref().map_or_else(|| cleaned.scaled(&gains), |filter| filter.apply(&cleaned, &gains))
            }
            None => {
                let parts = self.layers.forward(&Tensor::cat(&[seen.re, seen.im], -1));
                let bins = self.config.stft.bins() as i64;
                Spectrum { re: parts.narrow(-1, 0, bins), im: parts.narrow(-1, bins, bins) }
            }
        };
        let spectrum = output.map(|plane| shifted(plane, -late, 0));
        Denoised { spectrum, stft: &self.stft, noisy, waves: OnceCell::new() }
    }

    fn pass_look_ahead(&self) -> i64 {
        (self.config.look_ahead_frames / self.config.passes) as i64
    }

    /// The network as `model.onnx`: from one frame's `spectrum`, a row of real and a row of imaginary parts, to the
    /// `enhanced` one of the frame `look_ahead_frames` before it.
    pub fn export(&self) -> Result<Vec<u8>> {
        let mut graph = Graph::with_passes(self.config.passes);
        let input = graph.input("spectrum", [2, self.config.stft.bins() as i64]);
        let output = match &self.mask {
            Some(mask) => {
                let power = graph.power(&input);
                let gains = mask.export(&mut graph, &self.layers, &power);
                let noisy = graph.delayed(&input, self.pass_look_ahead());
                match &self.filter {
                    Some(filter) => filter.export(&mut graph, &noisy, &gains),
                    None => graph.apply("Mul", &[&noisy, &gains]),
                }
            }
            None => {
                let parts = graph.reshape(&input, 1);
                let parts = self.layers.export(&mut graph, &parts);
                graph.reshape(&parts, 2)
            }
        };
        graph.finish("enhanced", &output, &Description::new(Self::FAMILY, &self.config)?)
    }
}
