//! The recipe's `features` table: the log-mel front end.

use auricle_signal::mel::{Convention, MelConfig, MelScale};
use auricle_signal::stft::{Padding, StftConfig, Window};
use auricle_stage::settings::Checks;
use serde::{Deserialize, Serialize};

/// Kaldi's lowest frequency, and what a sample of 1 counts as there.
const KALDI_LOW_HZ: f32 = 20.0;
const KALDI_FULL_SCALE: f32 = 32_768.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FeatureKind {
    LogMel,
    /// That of Kaldi's `compute-fbank-feats`.
    Fbank,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FeatureSettings {
    pub kind: FeatureKind,
    /// Says that Kaldi's features were made by this front end, from audio at this rate.
    pub sample_rate: Option<u32>,
    pub window_ms: f32,
    pub hop_ms: f32,
    /// Whether only whole windows count, as in Kaldi. Otherwise frames are centred.
    pub snip_edges: bool,
    pub bands: usize,
    /// By default 0, or Kaldi's for `fbank`.
    pub low_hz: Option<f32>,
    /// Half the sample rate, unless that is higher than this.
    pub high_hz: Option<f32>,
    pub scale: MelScale,
    pub power: bool,
    pub offset: f32,
    /// For `fbank`: what a sample of 1 counts as.
    pub full_scale: f32,
}

impl Default for FeatureSettings {
    fn default() -> Self {
        Self {
            kind: FeatureKind::LogMel,
            sample_rate: None,
            window_ms: 25.0,
            hop_ms: 10.0,
            snip_edges: true,
            bands: 40,
            low_hz: None,
            high_hz: None,
            scale: MelScale::Slaney,
            power: true,
            // About 50 dB under speech: what lies below is no help to a recogniser, yet would rule the squared error.
            offset: 1e-7,
            full_scale: KALDI_FULL_SCALE,
        }
    }
}

impl FeatureSettings {
    pub fn check(&self, checks: &mut Checks) {
        self.sample_rate.inspect(|&rate| checks.range("sample_rate", rate, 8000..=192_000));
        checks.range("window_ms", self.window_ms, 4.0..=256.0);
        checks.range("hop_ms", self.hop_ms, (self.window_ms / 32.0).max(1.0)..=self.window_ms);
        checks.range("bands", self.bands, 1..=512);
        checks.range("low_hz", self.low_hz(), 0.0..=2000.0);
        self.high_hz.inspect(|&high_hz| checks.range("high_hz", high_hz, self.low_hz() + 100.0..));
        checks.range("offset", self.offset, 1e-30..=1.0);
        checks.range("full_scale", self.full_scale, 1.0..=KALDI_FULL_SCALE);
        let usual = Self::default();
        let is_fbank = self.kind == FeatureKind::Fbank;
        let changed = [("scale", self.scale != usual.scale), ("offset", self.offset != usual.offset)];
        for (key, is_changed) in changed {
            checks.require(key, !(is_fbank && is_changed), "is Kaldi's own for fbank, so leave it out");
        }
        checks.require("full_scale", is_fbank || self.full_scale == usual.full_scale, "applies only to fbank");
    }

    /// The first release stored `low_hz` whether or not it was given.
    pub fn first_defaults(self) -> Self {
        Self { low_hz: Some(self.low_hz()), ..self }
    }

    /// Whether the recipe says anything of the features.
    pub fn are_stated(&self) -> bool {
        self.clone().first_defaults() != Self::default().first_defaults()
    }

    fn low_hz(&self) -> f32 {
        self.low_hz.unwrap_or(if self.kind == FeatureKind::Fbank { KALDI_LOW_HZ } else { 0.0 })
    }

    pub fn mel(&self, sample_rate: u32) -> MelConfig {
        let is_fbank = self.kind == FeatureKind::Fbank;
        let samples = |duration_ms: f32| {
            let exact = duration_ms * sample_rate as f32 / 1000.0;
            // Kaldi rounds down.
            (if is_fbank { exact } else { exact.round() }) as usize
        };
        let stft = StftConfig {
            fft_samples: samples(self.window_ms).next_power_of_two(),
            window_samples: samples(self.window_ms),
            hop_samples: samples(self.hop_ms),
            window: if is_fbank { Window::Povey } else { Window::Hann },
            padding: match (self.snip_edges, is_fbank) {
                (true, _) => Padding::None,
                (false, true) => Padding::Reflect,
                (false, false) => Padding::Zeros,
            },
        };
        let Self { bands, power, full_scale, .. } = *self;
        let (scale, offset, convention) = match self.kind {
            FeatureKind::LogMel => (self.scale, self.offset, Convention::Plain),
            FeatureKind::Fbank => (MelScale::Htk, f32::EPSILON, Convention::Kaldi { full_scale }),
        };
        let high_hz = self.high_hz.unwrap_or(f32::MAX).min(sample_rate as f32 / 2.0);
        MelConfig { sample_rate, stft, bands, low_hz: self.low_hz(), high_hz, scale, power, offset, convention }
    }
}
