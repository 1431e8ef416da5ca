//! Mel filter banks and log-mel features.

use serde::{Deserialize, Serialize};

use crate::stft::{Padding, Stft, StftConfig, Window};

/// Whose mel scale and triangles to use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MelScale {
    /// librosa's default: linear below 1 kHz, with triangles of equal area.
    Slaney,
    /// HTK's: logarithmic, with triangles of height one that are straight on the mel axis.
    Htk,
}

impl MelScale {
    const SLANEY_HZ_PER_MEL: f64 = 200.0 / 3.0;
    const SLANEY_KNEE_MEL: f64 = 15.0;

    fn mel(self, hz: f64) -> f64 {
        match self {
            Self::Htk => 1127.0 * (hz / 700.0).ln_1p(),
            Self::Slaney if hz < 1000.0 => hz / Self::SLANEY_HZ_PER_MEL,
            Self::Slaney => Self::SLANEY_KNEE_MEL + 27.0 * (hz / 1000.0).log(6.4),
        }
    }

    fn slaney_hz(mel: f64) -> f64 {
        let above_knee = mel - Self::SLANEY_KNEE_MEL;
        if above_knee < 0.0 { mel * Self::SLANEY_HZ_PER_MEL } else { 1000.0 * 6.4f64.powf(above_knee / 27.0) }
    }
}

/// Log-mel features: `ln(bank × spectrum + offset)`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct MelConfig {
    /// The audio's rate, in Hz.
    pub sample_rate: u32,
    /// The transform.
    pub stft: StftConfig,
    /// The number of bands.
    pub bands: usize,
    /// The lowest band's lower edge.
    pub low_hz: f32,
    /// The highest band's upper edge.
    pub high_hz: f32,
    /// The scale.
    pub scale: MelScale,
    /// Whether the bank takes power rather than magnitude.
    pub power: bool,
    /// What is added before the logarithm.
    pub offset: f32,
}

impl MelConfig {
    /// The usual features for speech: 80 Slaney bands of power, from 25 ms windows every 10 ms.
    pub fn standard(sample_rate: u32) -> Self {
        let window_samples = sample_rate as usize / 40;
        let stft = StftConfig {
            fft_samples: window_samples.next_power_of_two(),
            window_samples,
            hop_samples: sample_rate as usize / 100,
            window: Window::Hann,
            padding: Padding::Zeros,
        };
        let high_hz = sample_rate as f32 / 2.0;
        Self { sample_rate, stft, bands: 80, low_hz: 0.0, high_hz, scale: MelScale::Slaney, power: true, offset: 1e-10 }
    }

    /// The filter bank, as `bands × bins`.
    pub fn bank(&self) -> Vec<f32> {
        let (low, high) = (self.scale.mel(self.low_hz.into()), self.scale.mel(self.high_hz.into()));
        let edge_mel = |index: usize| low + (high - low) * index as f64 / (self.bands + 1) as f64;
        let triangle = |x: f64, [left, top, right]: [f64; 3]| {
            ((x - left) / (top - left)).min((right - x) / (right - top)).max(0.0)
        };
        let weight = |band: usize, bin: usize| {
            let hz = bin as f64 * f64::from(self.sample_rate) / self.stft.fft_samples as f64;
            let edges = [band, band + 1, band + 2].map(edge_mel);
            match self.scale {
                MelScale::Htk => triangle(self.scale.mel(hz), edges),
                MelScale::Slaney => {
                    let edges = edges.map(MelScale::slaney_hz);
                    triangle(hz, edges) * 2.0 / (edges[2] - edges[0])
                }
            }
        };
        (0..self.bands).flat_map(|band| (0..self.stft.bins()).map(move |bin| weight(band, bin) as f32)).collect()
    }
}

/// A planned log-mel front end, which threads may share.
#[derive(Clone)]
pub struct LogMel {
    config: MelConfig,
    stft: Stft,
    /// Each band's first bin and its weights from there: a triangle covers few bins.
    triangles: Vec<(usize, Vec<f32>)>,
}

impl LogMel {
    /// Plans the front end.
    pub fn new(config: MelConfig) -> Self {
        let bank = config.bank();
        let triangles = bank.chunks_exact(config.stft.bins()).map(|weights| {
            let first = weights.iter().position(|&weight| weight > 0.0).unwrap_or(0);
            (first, weights[first..].iter().copied().take_while(|&weight| weight > 0.0).collect())
        });
        Self { config, stft: Stft::new(config.stft), triangles: triangles.collect() }
    }

    /// The settings.
    pub fn config(&self) -> &MelConfig {
        &self.config
    }

    /// The features, as `frames × bands`.
    pub fn compute(&self, samples: &[f32]) -> Vec<f32> {
        let mut features = Vec::with_capacity(self.config.stft.frames(samples.len()) * self.config.bands);
        let mut levels = vec![0.0; self.config.stft.bins()];
        self.stft.for_each_frame(samples, |bins| {
            levels.iter_mut().zip(bins).for_each(|(level, bin)| *level = bin.norm_sqr());
            if !self.config.power {
                levels.iter_mut().for_each(|level| *level = level.sqrt());
            }
            features.extend(self.triangles.iter().map(|(first, weights)| {
                let band: f32 = weights.iter().zip(&levels[*first..]).map(|(weight, level)| weight * level).sum();
                (band + self.config.offset).ln()
            }));
        });
        features
    }
}
