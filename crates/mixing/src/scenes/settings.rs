//! The recipe keys of a detector's training scenes.

use auricle_corpus::activity::SHORTEST_PAUSE_S;
use auricle_stage::settings::Checks;
use serde::{Deserialize, Serialize};

use crate::MixSettings;
use crate::settings::check_limits;

/// How training scenes are made. A pair of numbers is a range to draw from, and a share is a probability.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SceneSettings {
    /// Length, levels, noise, rooms and lines. Levels are those of the speech without its pauses.
    #[serde(flatten)]
    pub mix: MixSettings,
    /// The speech's own pauses that become long ones.
    pub pause_share: f32,
    /// The length of those.
    pub pause_s: [f32; 2],
    /// The largest change of level, up or down, of one turn of speech.
    pub turn_level_db: f32,
    /// Scenes with no speech.
    pub noise_only_share: f32,
    /// Scenes whose noise gives way to another, or to silence, part of the way through.
    pub noise_change_share: f32,
}

impl Default for SceneSettings {
    fn default() -> Self {
        Self {
            mix: MixSettings {
                length_s: 6.0,
                snr_db: [-7.0, 22.0],
                level_db: [-46.0, -14.0],
                coloured_share: 0.1,
                babble_share: 0.04,
                clean_share: 0.07,
                high_snr_share: 0.08,
                whisper_share: 0.04,
                drawl_share: 0.03,
                band_edge_share: 0.2,
                telephone_share: 0.14,
                ..MixSettings::default()
            },
            pause_share: 0.6,
            pause_s: [0.3, 4.0],
            turn_level_db: 4.0,
            noise_only_share: 0.08,
            noise_change_share: 0.3,
        }
    }
}

impl SceneSettings {
    /// States the valid ranges.
    pub fn check(&self, checks: &mut Checks) {
        self.mix.check(checks);
        check_limits(checks, "pause_s", self.pause_s, SHORTEST_PAUSE_S as f32..=120.0);
        checks.range("turn_level_db", self.turn_level_db, 0.0..=30.0);
        checks.range("pause_share", self.pause_share, 0.0..=1.0);
        checks.range("noise_only_share", self.noise_only_share, 0.0..=1.0);
        checks.range("noise_change_share", self.noise_change_share, 0.0..=1.0);
    }
}
