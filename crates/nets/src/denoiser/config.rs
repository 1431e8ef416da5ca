//! A denoiser's description.

use anyhow::{Context, Result, ensure};
use auricle_signal::stft::StftConfig;
use serde::{Deserialize, Serialize};

use super::filter::FilterConfig;
use crate::layers::{self, LayerConfig};

/// The points of the band above a mask's own.
pub(super) const UPPER_POINTS: usize = 16;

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
    /// Its transform as a stream runs it, which is centred and zero-padded.
    pub stft: StftConfig,
    /// A stream's frames go by turns to this many copies of the layers' states, and overlap-add averages their outputs.
    /// Training runs one of them, at a hop this many times as long.
    #[serde(default = "one")]
    pub passes: usize,
    /// How many of the stream's frames the layers see past the one that they clean; a multiple of `passes`.
    #[serde(default)]
    pub look_ahead_frames: usize,
    /// What the layers take and give.
    pub mapping: Mapping,
    /// The width of the layers' input and output: a mask's points, or twice the bins.
    pub channels: usize,
    /// The layers.
    pub layers: Vec<LayerConfig>,
    /// What only a mask has.
    #[serde(flatten)]
    pub mask: MaskConfig,
}

/// The frequencies that a mask's layers see, and what cleans the rest.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct MaskConfig {
    /// The points reach half of this rate, or else of the model's. With it, one set of weights fits every rate.
    pub axis_rate: Option<u32>,
    /// The training speech had nothing below this. Lower bins are not looked at, and follow the gain above them.
    pub low_hz: Option<f32>,
    /// Likewise above.
    pub high_hz: Option<f32>,
    /// The layers for the band above the points. Without them, that band follows the gain below it.
    pub upper: Option<Vec<LayerConfig>>,
    /// A complex filter that refines the lowest bins.
    pub filter: Option<FilterConfig>,
}

fn one() -> usize {
    1
}

impl DenoiserConfig {
    /// The upper band's layers take the level and the gain at each of the mask's points, and the level at each of their own.
    pub(super) fn upper_inputs(&self) -> usize {
        2 * self.channels + UPPER_POINTS
    }

    /// The transform of one pass.
    pub fn pass_stft(&self) -> StftConfig {
        StftConfig { hop_samples: self.stft.hop_samples * self.passes, ..self.stft }
    }

    /// The rate whose band the points span.
    pub fn axis_rate(&self) -> u32 {
        self.mask.axis_rate.unwrap_or(self.sample_rate)
    }

    /// The bins in that band, which may be more than the transform has.
    pub fn axis_bins(&self) -> usize {
        self.bins_below(self.axis_rate() as f32 / 2.0)
    }

    /// How many bins lie at or below a frequency.
    pub fn bins_below(&self, hz: f32) -> usize {
        (hz * self.stft.fft_samples as f32 / self.sample_rate as f32).round() as usize + 1
    }

    /// Whether a network can be built from it.
    pub fn check(&self) -> Result<()> {
        let passes_fit = self.passes > 0 && self.look_ahead_frames.is_multiple_of(self.passes);
        ensure!(passes_fit, "passes must divide look_ahead_frames");
        layers::check(&self.layers, self.channels, self.channels)?;
        if self.mapping == Mapping::Spectrum {
            ensure!(self.channels == 2 * self.stft.bins(), "a spectrum's channels must be twice its bins");
            return Ok(());
        }
        let bins = self.axis_bins();
        ensure!((8..=bins).contains(&self.channels), "points must be from 8 to the window's {bins} bins");
        if let Some(layers) = &self.mask.upper {
            layers::check(layers, self.upper_inputs(), UPPER_POINTS).context("in the upper band")?;
        }
        if let Some(filter) = &self.mask.filter {
            filter.check(self.stft.bins()).context("in the filter")?;
        }
        Ok(())
    }

    /// Whether weights that were trained for `source` mean the same here.
    pub fn check_weights_of(&self, source: &Self) -> Result<()> {
        let milliseconds = |config: &Self| {
            let stft = config.pass_stft();
            [stft.window_samples, stft.hop_samples].map(|samples| 1e3 * samples as f32 / config.sample_rate as f32)
        };
        let [window_ms, hop_ms] = milliseconds(source);
        let same_frames =
            milliseconds(self).into_iter().zip([window_ms, hop_ms]).all(|(a, b)| (a / b - 1.0).abs() < 0.01);
        ensure!(same_frames, "it needs network.window_ms = {window_ms} and network.hop_ms = {hop_ms}");
        let rate = source.axis_rate();
        match self.mapping {
            Mapping::Mask => ensure!(self.axis_rate() == rate, "it needs network.axis_rate = {rate}"),
            Mapping::Spectrum => {
                ensure!(self.sample_rate == rate, "it maps spectra, so it needs a dataset at {rate} Hz")
            }
        }
        Ok(())
    }
}
