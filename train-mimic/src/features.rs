//! The recipe's `features` table: the log-mel front end.

use auricle_signal::mel::{MelConfig, MelScale};
use auricle_signal::stft::{Padding, StftConfig, Window};
use auricle_stage::settings::Checks;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FeatureSettings {
    /// Says that Kaldi's features were made by this front end, from audio at this rate.
    pub sample_rate: Option<u32>,
    pub window_ms: f32,
    pub hop_ms: f32,
    /// Whether only whole windows count, as in Kaldi. Otherwise frames are centred.
    pub snip_edges: bool,
    pub bands: usize,
    pub low_hz: f32,
    /// Half the sample rate, unless that is higher than this.
    pub high_hz: Option<f32>,
    pub scale: MelScale,
    pub power: bool,
    pub offset: f32,
}

impl Default for FeatureSettings {
    fn default() -> Self {
        Self {
            sample_rate: None,
            window_ms: 25.0,
            hop_ms: 10.0,
            snip_edges: true,
            bands: 40,
            low_hz: 0.0,
            high_hz: None,
            scale: MelScale::Slaney,
            power: true,
            // About 50 dB under speech: what lies below is no help to a recogniser, yet would rule the squared error.
            offset: 1e-7,
        }
    }
}

impl FeatureSettings {
    pub fn check(&self, checks: &mut Checks) {
        self.sample_rate.inspect(|&rate| checks.range("sample_rate", rate, 8000..=192_000));
        checks.range("window_ms", self.window_ms, 4.0..=256.0);
        checks.range("hop_ms", self.hop_ms, (self.window_ms / 32.0).max(1.0)..=self.window_ms);
        checks.range("bands", self.bands, 1..=512);
        checks.range("low_hz", self.low_hz, 0.0..=2000.0);
        self.high_hz.inspect(|&high_hz| checks.range("high_hz", high_hz, self.low_hz + 100.0..));
        checks.range("offset", self.offset, 1e-30..=1.0);
    }

    pub fn mel(&self, sample_rate: u32) -> MelConfig {
        let samples = |duration_ms: f32| (duration_ms * sample_rate as f32 / 1000.0).round() as usize;
        let stft = StftConfig {
            fft_samples: samples(self.window_ms).next_power_of_two(),
            window_samples: samples(self.window_ms),
            hop_samples: samples(self.hop_ms),
            window: Window::Hann,
            padding: if self.snip_edges { Padding::None } else { Padding::Zeros },
        };
        let Self { bands, low_hz, scale, power, offset, .. } = *self;
        let high_hz = self.high_hz.unwrap_or(f32::MAX).min(sample_rate as f32 / 2.0);
        MelConfig { sample_rate, stft, bands, low_hz, high_hz, scale, power, offset }
    }
}
