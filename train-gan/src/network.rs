//! The recipe's `[gan.network]` table, and the description that it stands for.

use anyhow::Result;
use auricle_mixing::Band;
use auricle_nets::layers::{LayerConfig, arrangements};
use auricle_nets::{DenoiserConfig, FilterConfig, Mapping, MaskConfig, upper_layers};
use auricle_signal::stft::{Padding, StftConfig, Window};
use auricle_stage::settings::Checks;
use auricle_stage::usage;
use serde::{Deserialize, Serialize};

/// How far back a mask network's running mean of each level reaches.
const CONTRAST_MS: f32 = 1000.0;
/// Speech must reach this many times the top of the points for the band above them to get layers of its own.
const UPPER_REACH: f32 = 1.2;
/// More frames to a window cost memory and time, and tell a network nothing new.
const MOST_OVERLAP: f32 = 32.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Network {
    pub window_ms: f32,
    pub hop_ms: f32,
    pub window: Window,
    /// How many times the exported network runs in each hop, at even offsets.
    pub passes: usize,
    /// How far past a frame's window the network sees.
    pub look_ahead_ms: f32,
    pub mapping: Mapping,
    pub width: u32,
    pub lstm_layers: usize,
    /// A mask's resolution, and how many bands share those points.
    pub points: u32,
    pub bands: u32,
    /// In place of the layers that `width`, `lstm_layers` and `bands` describe.
    pub layers: Vec<LayerConfig>,
    /// A mask's points reach half of this rate; 0 is the dataset's.
    pub axis_rate: u32,
    /// The frames of a complex filter after the mask, or 0 for none, and how high it reaches.
    pub filter_frames: usize,
    pub filter_hz: f32,
}

impl Default for Network {
    fn default() -> Self {
        Self {
            window_ms: 32.0,
            hop_ms: 16.0,
            window: Window::SqrtHann,
            passes: 2,
            look_ahead_ms: 0.0,
            mapping: Mapping::Mask,
            width: 64,
            lstm_layers: 2,
            points: 128,
            bands: 8,
            layers: Vec::new(),
            axis_rate: 16_000,
            filter_frames: 0,
            filter_hz: 2000.0,
        }
    }
}

impl Network {
    pub fn check(&self, checks: &mut Checks) {
        checks.range("window_ms", self.window_ms, 2.0..=256.0);
        // With less overlap the inverse transform divides by almost nothing.
        checks.range("hop_ms", self.hop_ms, (self.window_ms / MOST_OVERLAP).max(1.0)..=self.window_ms / 2.0);
        checks.range("passes", self.passes, 1..=4);
        checks.range("look_ahead_ms", self.look_ahead_ms, 0.0..=250.0);
        let hops = self.look_ahead_ms / self.hop_ms;
        checks.require("look_ahead_ms", (hops - hops.round()).abs() < 1e-3, "must be a multiple of hop_ms");
        checks.range("width", self.width, 1..=8192);
        checks.range("lstm_layers", self.lstm_layers, 1..=16);
        checks.range("points", self.points, 8..);
        checks.require("bands", self.points.is_multiple_of(self.bands), "must divide points");
        let is_rate = self.axis_rate == 0 || (4000..=192_000).contains(&self.axis_rate);
        checks.require("axis_rate", is_rate, "must be 0, or from 4000 to 192000");
        checks.range("filter_frames", self.filter_frames, 0..=8);
        checks.range("filter_hz", self.filter_hz, 500.0..);
        checks.require("filter_frames", self.filter_frames == 0 || self.mapping == Mapping::Mask, "needs a mask");
    }

    /// The generator's description, for speech that has this `band`.
    pub fn describe(&self, sample_rate: u32, band: Band) -> Result<DenoiserConfig> {
        let samples = |ms: f32| (ms * sample_rate as f32 / 1000.0).round() as usize;
        let window_samples = 2 * samples(self.window_ms / 2.0);
        let stft = StftConfig {
            fft_samples: window_samples,
            window_samples,
            hop_samples: samples(self.hop_ms / self.passes as f32).clamp(1, window_samples / 2 / self.passes),
            window: self.window,
            padding: Padding::Zeros,
        };
        let channels = if self.mapping == Mapping::Mask { self.points } else { 2 * stft.bins() as u32 };
        let config = DenoiserConfig {
            sample_rate,
            stft,
            passes: self.passes,
            look_ahead_frames: (self.look_ahead_ms / self.hop_ms).round() as usize * self.passes,
            mapping: self.mapping,
            channels: channels as usize,
            layers: self.layers(channels),
            mask: if self.mapping == Mapping::Mask { self.mask(sample_rate, band) } else { MaskConfig::default() },
        };
        config.check().map_err(|error| usage(format!("gan.network, at {sample_rate} Hz: {error:#}")))?;
        Ok(config)
    }

    fn layers(&self, channels: u32) -> Vec<LayerConfig> {
        match self.mapping {
            _ if !self.layers.is_empty() => self.layers.clone(),
            Mapping::Mask => {
                arrangements::band_lstms(self.width, self.lstm_layers, self.bands, channels, CONTRAST_MS / self.hop_ms)
            }
            Mapping::Spectrum => arrangements::plain_lstms(self.width, self.lstm_layers, channels),
        }
    }

    fn mask(&self, sample_rate: u32, band: Band) -> MaskConfig {
        let axis_rate = Some(self.axis_rate).filter(|&rate| rate > 0);
        let top_hz = band.high_hz.unwrap_or(sample_rate as f32 / 2.0);
        let has_upper = axis_rate.is_some_and(|rate| top_hz > UPPER_REACH * rate as f32 / 2.0);
        let filter_bins = (self.filter_hz * self.window_ms / 1000.0) as usize;
        MaskConfig {
            axis_rate,
            low_hz: band.low_hz,
            high_hz: band.high_hz,
            upper: has_upper.then(|| upper_layers(CONTRAST_MS / self.hop_ms)),
            filter: (self.filter_frames > 0).then(|| FilterConfig::new(filter_bins, self.filter_frames)),
        }
    }
}
