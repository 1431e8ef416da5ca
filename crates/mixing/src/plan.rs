//! The choices that make one example, drawn before any of its audio is touched.

use anyhow::Result;
use auricle_corpus::Table;
use auricle_signal::filter::{self, Biquad};
use auricle_signal::mix;
use auricle_signal::passband::Passband;
use auricle_signal::random::{self, Stream};
use auricle_signal::room::Room;

use crate::line::{Line, draw_edges};
use crate::voice::Voice;
use crate::{Band, MixSettings, rooms};

/// What becomes of one stretch of speech, in the order of the fields.
pub struct Plan {
    /// Pitch and pace change by this ratio.
    pub speed: f32,
    pub voice: Voice,
    equalizer: [Biquad; 3],
    /// The speech's own edges, and the line's.
    speech_band: Passband,
    pub room: Option<Room>,
    /// The line's edges, and those of the recorded speech: noise beyond them would teach a network to delete that band.
    pub noise_band: Passband,
    /// The share of the example that passes before its noise starts.
    pub noise_start: f32,
    level_db: f32,
    pub line: Line,
}

impl Plan {
    /// For speech that was recorded with this `band`.
    pub fn draw(rng: &mut Stream, settings: &MixSettings, band: Band, rooms: &Table, sample_rate: u32) -> Result<Self> {
        let line = Line::draw(rng, settings, sample_rate);
        let mut speech_edges = line.edges.clone();
        if random::chance(rng, settings.speech_edge_share) {
            speech_edges.extend(draw_edges(rng, sample_rate));
        }
        let speed = 1.0 + random::between(rng, [-settings.speed_change, settings.speed_change]);
        let band = Band { low_hz: band.low_hz.map(|hz| hz * speed), high_hz: band.high_hz.map(|hz| hz * speed) };
        let is_late = random::chance(rng, settings.late_noise_share);
        Ok(Self {
            speed,
            voice: Voice::draw(rng, settings),
            equalizer: filter::random_equalizer(rng, sample_rate, settings.equalizer_db),
            speech_band: Passband::new(speech_edges, sample_rate),
            room: rooms::draw(rng, settings, rooms, sample_rate)?,
            noise_band: Passband::new(line.edges.iter().copied().chain(band.edges()), sample_rate),
            noise_start: if is_late { random::between(rng, [0.02, 0.6]) } else { 0.0 },
            level_db: random::between(rng, settings.level_db),
            line,
        })
    }

    /// Puts speech through the equaliser and the edges, and returns how much of its power is left.
    pub fn colour(&self, speech: &mut Vec<f32>) -> f32 {
        let before = mix::power(speech);
        filter::apply(self.equalizer, speech);
        self.speech_band.apply(speech);
        if before > 0.0 { mix::power(speech) / before } else { 1.0 }
    }

    /// Puts the noisy side of a recorded pair through what its clean side gets.
    pub fn colour_pair(&self, noisy: &mut Vec<f32>) {
        filter::apply(self.equalizer, noisy);
        self.noise_band.apply(noisy);
    }

    /// Brings both sides to the level that was drawn for speech of this power, and sends `heard` down the line.
    pub fn finish(&self, clean: &mut [f32], heard: &mut Vec<f32>, speech_power: f32, sample_rate: u32) {
        let gain = mix::gain_for(speech_power, 1.0, self.level_db);
        mix::scale(clean, gain);
        mix::scale(heard, gain);
        mix::limit_peak(clean, heard);
        self.line.damage(heard, sample_rate);
        mix::limit_peak(clean, heard);
    }
}
