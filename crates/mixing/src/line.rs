//! What lies between the microphone and the file: band edges, a lower sample rate, clipping and codings.

use auricle_signal::passband::{Edge, Passband};
use auricle_signal::random::{self, RngExt, Stream};
use auricle_signal::{g711, gsm, mix, speed};

use crate::MixSettings;

const TELEPHONE_HZ: u32 = 8000;
/// Above this rate the codec's eight coefficients could no longer follow the formants.
const FASTEST_CODEC_HZ: u32 = 16_000;
/// The commoner ones stand twice.
const LOWER_RATES_HZ: [u32; 9] = [8000, 8000, 11_025, 12_000, 16_000, 22_050, 24_000, 32_000, 44_100];

/// What the whole mixture goes through.
#[derive(Clone, Debug, PartialEq)]
pub struct Line {
    /// The target has them too: a denoiser cannot bring back what they took.
    pub edges: Vec<Edge>,
    /// The rate at which it is stored, which is at most the dataset's.
    pub rate_hz: u32,
    /// The share of its peak at which it clips.
    clipping: Option<f32>,
    has_codec: bool,
    companding: Option<Law>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Law {
    Mu,
    A,
}

impl Line {
    pub fn draw(rng: &mut Stream, settings: &MixSettings, sample_rate: u32) -> Self {
        let mut edges = Vec::new();
        let mut rate_hz = sample_rate;
        let is_telephone = random::chance(rng, settings.telephone_share);
        if is_telephone {
            edges.push(Edge { hz: random::between(rng, [120.0, 450.0]), slope_db: slope_db(rng, 18.0) });
            edges.push(Edge { hz: random::between(rng, [2800.0, 3900.0]), slope_db: -slope_db(rng, 60.0) });
            // Calls are stored at their own rate, or else at the rate of whatever recorded them.
            if random::chance(rng, 0.6) {
                rate_hz = TELEPHONE_HZ.min(sample_rate);
            }
        } else {
            if random::chance(rng, settings.band_edge_share) {
                edges = draw_edges(rng, sample_rate);
            }
            let lower = LOWER_RATES_HZ.partition_point(|&rate| rate < sample_rate);
            if lower > 0 && random::chance(rng, settings.lower_rate_share) {
                rate_hz = LOWER_RATES_HZ[rng.random_range(0..lower)];
            }
        }
        if rate_hz < sample_rate {
            edges.push(Edge::nothing_above(random::between(rng, [0.45, 0.495]) * rate_hz as f32));
        }
        // Calls are coded far more often than other recordings.
        let odds = if is_telephone { 8.0 } else { 1.0 };
        let has_codec = random::chance(rng, odds * settings.codec_share);
        if has_codec && rate_hz > FASTEST_CODEC_HZ {
            rate_hz = FASTEST_CODEC_HZ;
            edges.push(Edge::nothing_above(0.47 * rate_hz as f32));
        }
        let law = if random::chance(rng, 0.5) { Law::Mu } else { Law::A };
        let companding = random::chance(rng, odds * settings.companding_share).then_some(law);
        let clipping = random::chance(rng, settings.clipping_share).then(|| random::log_between(rng, [0.15, 0.9]));
        Self { edges, rate_hz, clipping, has_codec, companding }
    }

    /// Clips and codes a mixture that has been through the edges, and is at its final level.
    pub fn damage(&self, samples: &mut Vec<f32>, sample_rate: u32) {
        if self.clipping.is_none() && !self.has_codec && self.companding.is_none() {
            return;
        }
        let length = samples.len();
        let ratio = sample_rate as f32 / self.rate_hz as f32;
        if ratio > 1.0 {
            *samples = speed::change(samples, ratio);
        }
        if let Some(share) = self.clipping {
            let limit = share * mix::peak(samples);
            samples.iter_mut().for_each(|sample| *sample = sample.clamp(-limit, limit));
        }
        if self.has_codec {
            *samples = gsm::round_trip(samples);
        }
        if let Some(law) = self.companding {
            let code = if law == Law::Mu { g711::mu_law } else { g711::a_law };
            samples.iter_mut().for_each(|sample| *sample = code(*sample));
        }
        if ratio > 1.0 {
            *samples = speed::change(samples, ratio.recip());
            samples.resize(length, 0.0);
            // The short interpolator leaves images above the line's band.
            Passband::new([Edge::nothing_above(self.rate_hz as f32 / 2.0)], sample_rate).apply(samples);
        }
    }
}

/// A loss of bass, of treble or of both, anywhere from a microphone's slope to a wall.
pub fn draw_edges(rng: &mut Stream, sample_rate: u32) -> Vec<Edge> {
    let nyquist_hz = sample_rate as f32 / 2.0;
    let bass = Edge { hz: random::log_between(rng, [90.0, 800.0]).min(nyquist_hz / 4.0), slope_db: slope_db(rng, 6.0) };
    let treble_hz = random::log_between(rng, [2000f32.min(nyquist_hz / 2.0), nyquist_hz]);
    let treble = Edge { hz: treble_hz, slope_db: -slope_db(rng, 6.0) };
    match rng.random_range(0..10) {
        0..5 => vec![bass],
        5..8 => vec![treble],
        _ => vec![bass, treble],
    }
}

fn slope_db(rng: &mut Stream, gentlest_db: f32) -> f32 {
    random::log_between(rng, [gentlest_db, 2000.0])
}
