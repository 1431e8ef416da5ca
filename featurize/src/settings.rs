//! The recipe's `[featurize]` section. keys.txt explains each key.

use auricle_audio::Channel;
use auricle_corpus::FeatureSpec;
use auricle_corpus::container::{Format, NO_HDF5};
use auricle_corpus::shard::Header;
use auricle_signal::mel::MelConfig;
use auricle_signal::stft::StftConfig;
use auricle_stage::settings::Checks;
use serde::{Deserialize, Serialize};

/// Time and size grow with the hops in a window, and more than this many show nothing new.
const MAX_HOPS_PER_WINDOW: f64 = 32.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Settings {
    pub sample_rate: u32,
    pub seed: u64,
    pub format: Format,
    pub layout: Layout,
    pub patch_hop_s: f64,
    pub channel: Option<usize>,
    pub speaker_pattern: Option<String>,
    pub speaker_column: Option<String>,

    pub split: Option<Split>,
    pub valid_share: f64,
    pub test_share: f64,
    pub max_valid: usize,
    pub max_test: usize,
    pub min_speakers: usize,
    pub aside_per_speaker: usize,
    pub valid_snr_db: Vec<f32>,
    pub test_snr_db: Vec<f32>,

    pub max_piece_s: f64,
    pub max_noise_piece_s: f64,
    pub max_transcribed_s: f64,
    pub max_recording_hours: f64,

    pub max_clipped_share: f64,
    pub max_pair_delay_s: f64,
    pub max_pair_difference_s: f64,
    pub max_rejected_share: f64,

    pub features: Vec<Feature>,
    pub mel_bands: usize,
    pub window_ms: f64,
    pub hop_ms: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Layout {
    Utterances,
    VadPatches,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Split {
    Train,
    Valid,
    Test,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Feature {
    LogMel,
    Stft,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            sample_rate: 16_000,
            seed: 0,
            format: Format::Parquet,
            layout: Layout::Utterances,
            patch_hop_s: 0.512,
            channel: None,
            speaker_pattern: None,
            speaker_column: None,
            split: None,
            valid_share: 0.1,
            test_share: 0.1,
            max_valid: 200,
            max_test: 500,
            min_speakers: 6,
            aside_per_speaker: 3,
            valid_snr_db: vec![0.0, 5.0, 10.0, 15.0],
            test_snr_db: vec![0.0, 5.0, 10.0, 15.0],
            max_piece_s: 40.0,
            max_noise_piece_s: 20.0,
            max_transcribed_s: 120.0,
            max_recording_hours: 48.0,
            max_clipped_share: 0.05,
            max_pair_delay_s: 0.5,
            max_pair_difference_s: 0.1,
            max_rejected_share: 0.25,
            features: vec![Feature::LogMel],
            mel_bands: 80,
            window_ms: 25.0,
            hop_ms: 10.0,
        }
    }
}

impl auricle_stage::settings::Settings for Settings {
    fn check(&self, checks: &mut Checks) {
        checks.range("sample_rate", self.sample_rate, 4_000..=192_000);
        checks.require("format", self.format.is_available(), &format!("is hdf5, but {NO_HDF5}"));
        checks.range("patch_hop_s", self.patch_hop_s, 0.01..=60.0);
        checks.range("valid_share", self.valid_share, 0.0..=0.4);
        checks.range("test_share", self.test_share, 0.0..=0.4);
        checks.range("max_valid", self.max_valid, 1..);
        checks.range("max_test", self.max_test, 1..);
        checks.range("min_speakers", self.min_speakers, 3..);
        for (key, levels) in [("valid_snr_db", &self.valid_snr_db), ("test_snr_db", &self.test_snr_db)] {
            checks.require(key, !levels.is_empty(), "needs at least one value");
            levels.iter().for_each(|&snr_db| checks.range(key, snr_db, -40.0..=100.0));
        }
        checks.range("max_piece_s", self.max_piece_s, 1.0..=600.0);
        checks.range("max_noise_piece_s", self.max_noise_piece_s, 1.0..=600.0);
        checks.range("max_transcribed_s", self.max_transcribed_s, 1.0..=600.0);
        checks.require("max_recording_hours", self.max_recording_hours > 0.0, "must be above 0");
        checks.range("max_clipped_share", self.max_clipped_share, 0.0..=1.0);
        checks.range("max_pair_delay_s", self.max_pair_delay_s, 0.0..=5.0);
        checks.range("max_pair_difference_s", self.max_pair_difference_s, 0.0..=60.0);
        checks.range("max_rejected_share", self.max_rejected_share, 0.0..=1.0);
        checks.range("mel_bands", self.mel_bands, 1..=512);
        checks.range("window_ms", self.window_ms, 2.0..=500.0);
        checks.range("hop_ms", self.hop_ms, 1.0..=self.window_ms);
        let least_hop_ms = self.window_ms / MAX_HOPS_PER_WINDOW;
        let rule = format!("must be at least 1/{MAX_HOPS_PER_WINDOW} of window_ms, which is {least_hop_ms}");
        checks.require("hop_ms", self.hop_ms >= least_hop_ms, &rule);
    }
}

impl Settings {
    pub fn samples(&self, seconds: f64) -> usize {
        (seconds * f64::from(self.sample_rate)) as usize
    }

    pub fn seconds(&self, samples: u64) -> f64 {
        samples as f64 / f64::from(self.sample_rate)
    }

    pub fn channel(&self) -> Channel {
        self.channel.map_or(Channel::Average, Channel::Only)
    }

    /// The header of every shard.
    pub fn header(&self) -> Header {
        let samples = |ms: f64| (ms * f64::from(self.sample_rate) / 1000.0) as usize;
        let (standard, window_samples) = (MelConfig::standard(self.sample_rate), samples(self.window_ms));
        let fft_samples = window_samples.next_power_of_two();
        let stft = StftConfig { fft_samples, window_samples, hop_samples: samples(self.hop_ms), ..standard.stft };
        let mel = MelConfig { stft, bands: self.mel_bands, ..standard };
        let all = [(Feature::LogMel, FeatureSpec::LogMel(mel)), (Feature::Stft, FeatureSpec::Stft(stft))];
        // Patches are cut from the samples, and the shards are then thrown away.
        let kept = |feature| self.layout == Layout::Utterances && self.features.contains(&feature);
        let wanted = all.into_iter().filter(|(feature, _)| kept(*feature));
        Header::new(self.sample_rate, wanted.map(|(_, spec)| spec).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_column_is_the_one_that_trainers_ask_for() {
        for sample_rate in [8_000, 16_000, 22_050, 44_100, 48_000] {
            let header = Settings { sample_rate, ..Settings::default() }.header();
            assert_eq!(header.features, [FeatureSpec::LogMel(MelConfig::standard(sample_rate))]);
        }
    }
}
