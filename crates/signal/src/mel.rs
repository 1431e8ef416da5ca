//! Mel filter banks and log-mel features.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2};

use multiversion::multiversion;
use serde::{Deserialize, Serialize};

pub use crate::convention::Convention;
use crate::power::{LANES, Lanes, PowerSpectra};
use crate::stft::{Padding, StftConfig, Window};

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
    /// What keeps the logarithm finite.
    pub offset: f32,
    /// Whose features these are.
    #[serde(default, skip_serializing_if = "Convention::is_plain")]
    pub convention: Convention,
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
        Self {
            sample_rate,
            stft,
            bands: 80,
            low_hz: 0.0,
            high_hz,
            scale: MelScale::Slaney,
            power: true,
            offset: 1e-10,
            convention: Convention::Plain,
        }
    }

    /// The filter bank, as `bands × bins`.
    pub fn bank(&self) -> Vec<f32> {
        let (low, high) = (self.scale.mel(self.low_hz.into()), self.scale.mel(self.high_hz.into()));
        let edge_mel = |index: usize| low + (high - low) * index as f64 / (self.bands + 1) as f64;
        let triangle = |x: f64, [left, top, right]: [f64; 3]| {
            ((x - left) / (top - left)).min((right - x) / (right - top)).max(0.0)
        };
        let weights = |band: usize| {
            let mels = [band, band + 1, band + 2].map(edge_mel);
            let edges = mels.map(MelScale::slaney_hz);
            (0..self.stft.bins()).map(move |bin| {
                let hz = bin as f64 * f64::from(self.sample_rate) / self.stft.fft_samples as f64;
                (match self.scale {
                    MelScale::Htk => triangle(self.scale.mel(hz), mels),
                    MelScale::Slaney => triangle(hz, edges) * 2.0 / (edges[2] - edges[0]),
                }) as f32
            })
        };
        (0..self.bands).flat_map(weights).collect()
    }
}

/// A planned log-mel front end, which threads may share.
#[derive(Clone)]
pub struct LogMel {
    config: MelConfig,
    spectra: PowerSpectra,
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
        Self { config, spectra: PowerSpectra::new(config.stft, config.convention), triangles: triangles.collect() }
    }

    /// The settings.
    pub fn config(&self) -> &MelConfig {
        &self.config
    }

    /// The features, as `frames × bands`.
    pub fn compute(&self, samples: &[f32]) -> Vec<f32> {
        let config = &self.config;
        self.of_whole_windows(&config.stretch(samples, 0, 0..config.frames(samples.len())))
    }

    /// The features of the windows that lie wholly within `samples`, from its start on.
    pub(crate) fn of_whole_windows(&self, samples: &[f32]) -> Vec<f32> {
        let bands = self.config.bands;
        let mut features = Vec::with_capacity((samples.len() / self.config.stft.hop_samples + 1) * bands);
        let mut logs = vec![[0.0; LANES]; bands];
        self.spectra.for_each_group(samples, |powers, lanes| {
            log_bands(self, powers, &mut logs);
            (0..lanes).for_each(|lane| features.extend(logs.iter().map(|band| band[lane])));
        });
        features
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn log_bands(mel: &LogMel, powers: &mut [Lanes], logs: &mut [Lanes]) {
    if !mel.config.power {
        powers.as_flattened_mut().iter_mut().for_each(|level| *level = level.sqrt());
    }
    for ((first, weights), log) in mel.triangles.iter().zip(&mut *logs) {
        let mut band = [0.0; LANES];
        for (weight, levels) in weights.iter().zip(&powers[*first..]) {
            band.iter_mut().zip(levels).for_each(|(sum, level)| *sum += weight * level);
        }
        *log = band;
    }
    let offset = mel.config.offset;
    let (added, floor) = if mel.config.convention.is_plain() { (offset, 0.0) } else { (0.0, offset) };
    // Unlike `max`, a comparison passes NaN on.
    logs.as_flattened_mut()
        .iter_mut()
        .for_each(|level| *level = ln(if *level < floor { floor } else { *level + added }));
}

/// The logarithm to a few ulp, with no branch or call. It keeps infinity and NaN, and takes zero for about 6e-39.
#[inline(always)]
fn ln(x: f32) -> f32 {
    // x = mantissa × 2^exponent, with the mantissa between √½ and √2.
    let exponent = x.to_bits().wrapping_sub(FRAC_1_SQRT_2.to_bits()).cast_signed() >> 23;
    let mantissa = f32::from_bits(x.to_bits().wrapping_sub(exponent.cast_unsigned() << 23));
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let square = ratio * ratio;
    let series = 2.0 + square * (2.0 / 3.0 + square * (2.0 / 5.0 + square * (2.0 / 7.0)));
    if x < f32::INFINITY { exponent as f32 * LN_2 + series * ratio } else { x }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_logarithm_is_the_standard_one() {
        for x in (-8600..8600).map(|n| (n as f32 * 0.01003).exp()) {
            let exact = f64::from(x).ln();
            assert!((f64::from(ln(x)) - exact).abs() < 2e-7 * exact.abs().max(1.0), "{x}");
        }
        assert!(ln(f32::NAN).is_nan() && ln(f32::INFINITY) == f32::INFINITY && ln(0.0) < -87.0);
    }

    #[test]
    fn a_frame_does_not_depend_on_its_lane() {
        let mut config = MelConfig::standard(16_000);
        (config.stft.padding, config.power) = (Padding::None, false);
        let (mel, samples) = (LogMel::new(config), crate::noise::white(&mut crate::random::stream(1, "test", 0), 3400));
        assert_eq!(mel.compute(&samples)[3 * 80..], mel.compute(&samples[3 * 160..]));
    }
}
