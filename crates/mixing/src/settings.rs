//! The recipe keys of mixing and augmentation.

use std::ops::RangeInclusive;

use anyhow::Result;
use auricle_corpus::Dataset;
use auricle_signal::quality::Quality;
use auricle_stage::settings::Checks;
use auricle_stage::usage;
use serde::{Deserialize, Serialize};

/// How training examples are made. A pair of numbers is a range to draw from, and a share is a probability.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MixSettings {
    /// The longest example.
    pub length_s: f32,
    /// The speech's level over the noise's.
    pub snr_db: [f32; 2],
    /// Examples that draw from `high_snr_db` instead, so that faint noise is no reason to harm speech.
    pub high_snr_share: f32,
    /// Their SNR.
    pub high_snr_db: [f32; 2],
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
    /// Examples spoken in a room, measured or simulated.
    pub room_share: f32,
    /// The simulated rooms' reverberation time.
    pub rt60_s: [f32; 2],
    /// Examples whose noise starts late, after digital silence.
    pub late_noise_share: f32,
    /// Examples that are whispered.
    pub whisper_share: f32,
    /// Examples that are drawn out.
    pub drawl_share: f32,
    /// Examples whose speech, and not their noise, loses bass or treble.
    pub speech_edge_share: f32,
    /// Examples that lose bass or treble as a whole.
    pub band_edge_share: f32,
    /// Examples as if stored at a lower sample rate.
    pub lower_rate_share: f32,
    /// Examples heard through a telephone's band.
    pub telephone_share: f32,
    /// Examples coded in µ-law or A-law. Telephone examples are eight times as likely to be.
    pub companding_share: f32,
    /// Examples through the GSM codec. Telephone examples are eight times as likely to be.
    pub codec_share: f32,
    /// Examples that clip.
    pub clipping_share: f32,
    /// Speech whose pauses are louder than this, relative to the whole, is not taken for clean. 0 takes all.
    pub max_background_db: f32,
    /// Whether noise is kept to the band that the recorded speech has.
    pub match_band: bool,
}

impl Default for MixSettings {
    fn default() -> Self {
        Self {
            length_s: 2.0,
            snr_db: [-5.0, 20.0],
            high_snr_share: 0.15,
            high_snr_db: [18.0, 42.0],
            level_db: [-42.0, -14.0],
            speed_change: 0.15,
            noise_shift_octaves: 0.7,
            equalizer_db: 6.0,
            coloured_share: 0.1,
            babble_share: 0.06,
            music_share: 0.04,
            machine_share: 0.08,
            second_noise_share: 0.3,
            clean_share: 0.04,
            room_share: 0.2,
            rt60_s: [0.15, 0.7],
            late_noise_share: 0.06,
            whisper_share: 0.06,
            drawl_share: 0.07,
            speech_edge_share: 0.08,
            band_edge_share: 0.15,
            lower_rate_share: 0.04,
            telephone_share: 0.09,
            companding_share: 0.04,
            codec_share: 0.025,
            clipping_share: 0.03,
            max_background_db: Quality::NOISY_DB,
            match_band: true,
        }
    }
}

impl MixSettings {
    /// The same with noise and rooms alone: every voice and line as recorded, and every row taken for clean.
    #[must_use]
    pub fn without_channels(&self) -> Self {
        Self {
            high_snr_share: 0.0,
            late_noise_share: 0.0,
            whisper_share: 0.0,
            drawl_share: 0.0,
            speech_edge_share: 0.0,
            band_edge_share: 0.0,
            lower_rate_share: 0.0,
            telephone_share: 0.0,
            companding_share: 0.0,
            codec_share: 0.0,
            clipping_share: 0.0,
            max_background_db: 0.0,
            match_band: false,
            ..self.clone()
        }
    }

    /// These defaults as the first release had them.
    #[must_use]
    pub fn first_defaults(&self) -> Self {
        Self { level_db: [-38.0, -16.0], clean_share: 0.03, room_share: 0.1, ..self.without_channels() }
    }

    /// Without the changes of the speech alone, which a pair's noisy side could not follow.
    pub(crate) fn for_pairs(&self) -> Self {
        Self { whisper_share: 0.0, speech_edge_share: 0.0, ..self.clone() }
    }

    /// If `dataset` has recorded pairs, refuses any key that was changed from the family's `defaults` and can't apply to
    /// them. `table` is where these keys stand in a recipe.
    pub fn refuse_for_pairs(&self, dataset: &Dataset, defaults: &Self, table: &str) -> Result<()> {
        let asks = |value: fn(&Self) -> f32| value(self) != value(defaults) && value(self) != 0.0;
        let idle = [
            ("snr_db", self.snr_db != defaults.snr_db),
            ("high_snr_db", self.high_snr_db != defaults.high_snr_db),
            ("high_snr_share", asks(|mix| mix.high_snr_share)),
            ("noise_shift_octaves", asks(|mix| mix.noise_shift_octaves)),
            ("coloured_share", asks(|mix| mix.coloured_share)),
            ("babble_share", asks(|mix| mix.babble_share)),
            ("music_share", asks(|mix| mix.music_share)),
            ("machine_share", asks(|mix| mix.machine_share)),
            ("second_noise_share", asks(|mix| mix.second_noise_share)),
            ("clean_share", asks(|mix| mix.clean_share)),
            ("whisper_share", asks(|mix| mix.whisper_share)),
            ("speech_edge_share", asks(|mix| mix.speech_edge_share)),
        ];
        match idle.iter().find(|(_, is_set)| *is_set && dataset.summary().paired) {
            None => Ok(()),
            Some((key, _)) => Err(usage(format!(
                "{table}.{key} needs speech and noise apart, but {} holds recorded pairs. Leave that key out, or run \
                 featurize with --speech and --noise.",
                dataset.dir().display()
            ))),
        }
    }

    /// States the valid ranges.
    pub fn check(&self, checks: &mut Checks) {
        checks.range("length_s", self.length_s, 0.1..=120.0);
        checks.range("speed_change", self.speed_change, 0.0..=0.5);
        checks.range("equalizer_db", self.equalizer_db, 0.0..=24.0);
        checks.range("noise_shift_octaves", self.noise_shift_octaves, 0.0..=1.0);
        check_limits(checks, "snr_db", self.snr_db, -40.0..=100.0);
        check_limits(checks, "high_snr_db", self.high_snr_db, -40.0..=100.0);
        checks.range("max_background_db", self.max_background_db, -100.0..=0.0);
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
            ("high_snr_share", self.high_snr_share),
            ("late_noise_share", self.late_noise_share),
            ("whisper_share", self.whisper_share),
            ("drawl_share", self.drawl_share),
            ("speech_edge_share", self.speech_edge_share),
            ("band_edge_share", self.band_edge_share),
            ("lower_rate_share", self.lower_rate_share),
            ("telephone_share", self.telephone_share),
            ("companding_share", self.companding_share),
            ("codec_share", self.codec_share),
            ("clipping_share", self.clipping_share),
        ] {
            checks.range(key, share, 0.0..=1.0);
        }
        checks.require(
            "whisper_share",
            self.whisper_share + self.drawl_share <= 1.0,
            "with drawl_share must add up to at most 1",
        );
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
