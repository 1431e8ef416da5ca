//! The recipe keys of mixing and augmentation.

use std::ops::RangeInclusive;

use auricle_stage::settings::Checks;
use serde::{Deserialize, Serialize};

/// How training examples are made. A pair of numbers is a range to draw from, and a share is a probability.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MixSettings {
    /// The longest example.
    pub length_s: f32,
    /// The speech's level over the noise's.
    pub snr_db: [f32; 2],
    /// The speech's RMS level, relative to full scale.
    pub level_db: [f32; 2],
    /// The largest change of speed, up or down, of the speech.
    pub speed_change: f32,
    /// The largest shift of a noise's pitch and speed, up or down.
    pub noise_shift_octaves: f32,
    /// The largest gain of each band of the random equalisers on speech and on noise.
    pub equalizer_db: f32,
    /// Examples with coloured noise in place of a recording.
    pub coloured_share: f32,
    /// Examples with babble in place of a recording.
    pub babble_share: f32,
    /// Examples with synthetic music in place of a recording.
    pub music_share: f32,
    /// Examples with a synthetic machine in place of a recording.
    pub machine_share: f32,
    /// Examples with a second noise under the first.
    pub second_noise_share: f32,
    /// Examples with no noise, so that clean speech passes unharmed.
    pub clean_share: f32,
    /// Examples spoken in a simulated room.
    pub room_share: f32,
    /// The rooms' reverberation time.
    pub rt60_s: [f32; 2],
}

impl Default for MixSettings {
    fn default() -> Self {
        Self {
            length_s: 2.0,
            snr_db: [-5.0, 20.0],
            level_db: [-38.0, -16.0],
            speed_change: 0.15,
            noise_shift_octaves: 0.7,
            equalizer_db: 6.0,
            coloured_share: 0.1,
            babble_share: 0.06,
            music_share: 0.04,
            machine_share: 0.08,
            second_noise_share: 0.3,
            clean_share: 0.03,
            room_share: 0.1,
            rt60_s: [0.15, 0.7],
        }
    }
}

impl MixSettings {
    /// States the valid ranges.
    pub fn check(&self, checks: &mut Checks) {
        checks.range("length_s", self.length_s, 0.1..=120.0);
        checks.range("speed_change", self.speed_change, 0.0..=0.5);
        checks.range("equalizer_db", self.equalizer_db, 0.0..=24.0);
        checks.range("noise_shift_octaves", self.noise_shift_octaves, 0.0..=1.0);
        check_limits(checks, "snr_db", self.snr_db, -40.0..=100.0);
        check_limits(checks, "level_db", self.level_db, -90.0..=0.0);
        check_limits(checks, "rt60_s", self.rt60_s, 0.05..=5.0);
        for (key, share) in [
            ("coloured_share", self.coloured_share),
            ("babble_share", self.babble_share),
            ("music_share", self.music_share),
            ("machine_share", self.machine_share),
            ("second_noise_share", self.second_noise_share),
            ("clean_share", self.clean_share),
            ("room_share", self.room_share),
        ] {
            checks.range(key, share, 0.0..=1.0);
        }
        checks.require(
            "babble_share",
            self.coloured_share + self.babble_share + self.music_share + self.machine_share <= 1.0,
            "with coloured_share, music_share and machine_share must add up to at most 1",
        );
    }
}

/// A pair to draw from must be in order, and within `allowed`.
pub(crate) fn check_limits(checks: &mut Checks, key: &str, [low, high]: [f32; 2], allowed: RangeInclusive<f32>) {
    checks.range(key, low, allowed.clone());
    checks.range(key, high, allowed);
    checks.require(key, low <= high, "must be [lowest, highest]");
}
