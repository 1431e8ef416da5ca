//! Rooms, measured or simulated.

use crate::fourier::convolve;
use crate::mix;
use crate::random::{self, RngExt, Stream};

/// Reflections within this time fuse with the direct sound.
const EARLY_S: f32 = 0.05;

/// A measured response keeps this much before its direct sound, which rings, and this much after it.
const LEAD_S: f32 = 0.0005;
const LONGEST_S: f32 = 2.0;

/// An impulse response that starts with its direct path, so that it delays nothing.
pub struct Room {
    response: Vec<f32>,
    early_samples: usize,
}

impl Room {
    /// From a recorded response, at a gain with which its early part keeps a signal's level.
    pub fn measured(response: &[f32], sample_rate: u32) -> Self {
        let samples = |seconds: f32| (seconds * sample_rate as f32).round() as usize;
        let heard = &response[onset(response).saturating_sub(samples(LEAD_S))..];
        let mut response = heard[..heard.len().min(samples(LONGEST_S))].to_vec();
        let early_samples = samples(EARLY_S).min(response.len());
        let energy = mix::power(&response[..early_samples]) * early_samples as f32;
        mix::scale(&mut response, mix::gain_for(energy, 1.0, 0.0));
        Self { response, early_samples }
    }

    /// A room that decays by 60 dB in `rt60_s`, with the direct sound `direct_db` above the rest. It has sparse early
    /// reflections, and a diffuse tail that dies sooner at high frequencies.
    pub fn simulate(rng: &mut Stream, sample_rate: u32, rt60_s: f32, direct_db: f32) -> Self {
        let rate = sample_rate as f32;
        // The tail is cut 45 dB down, under any noise that it is mixed with.
        let mut response = crate::noise::white(rng, ((0.75 * rt60_s * rate) as usize).max(2));
        let gap = (random::between(rng, [0.001, 0.008]) * rate) as usize;
        let early_samples = ((EARLY_S * rate) as usize).min(response.len());
        for (n, sample) in response[..early_samples].iter_mut().enumerate() {
            // Echo density grows with the square of time, at constant energy.
            let density = (n as f32 / early_samples as f32).powi(2).max(0.02);
            *sample *= if n >= gap && rng.random::<f32>() < density { density.sqrt().recip() } else { 0.0 };
        }
        let decay = mix::db_to_gain(-60.0 / (rt60_s * rate));
        let damping = random::between(rng, [0.3, 0.9]) / response.len() as f32;
        let (mut level, mut smoothed) = (1.0, 0.0);
        for (n, sample) in response.iter_mut().enumerate() {
            smoothed = *sample + damping * n as f32 * (smoothed - *sample);
            *sample = smoothed * level;
            level *= decay;
        }
        let energy = mix::power(&response) * response.len() as f32;
        mix::scale(&mut response, mix::gain_for(energy, 1.0, -direct_db));
        response[0] = 1.0;
        Self { response, early_samples }
    }

    /// `samples` as heard in the room, at the same length.
    pub fn apply(&self, samples: &[f32]) -> Vec<f32> {
        convolve(samples, &self.response, 0)
    }

    /// `samples` with the early reflections alone.
    pub fn apply_early(&self, samples: &[f32]) -> Vec<f32> {
        convolve(samples, &self.response[..self.early_samples], 0)
    }
}

/// Where the direct sound arrives: the first sample that comes near the loudest.
fn onset(response: &[f32]) -> usize {
    let threshold = 0.25 * mix::peak(response);
    response.iter().position(|sample| sample.abs() >= threshold).unwrap_or(0)
}

/// Whether this can be a room's response: one sound that dies away. Speech or a room's hum goes on.
pub fn is_response(samples: &[f32]) -> bool {
    let heard = &samples[onset(samples)..];
    let (first, last) = heard.split_at(heard.len().div_ceil(2));
    mix::power(last) < 0.2 * mix::power(first)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_measured_room_loses_its_delay_and_its_gain() {
        let mut response = vec![0.0; 4000];
        (response[900], response[1000], response[2900]) = (-0.04, 0.03, 0.01);
        assert!(is_response(&response) && !is_response(&crate::noise::white(&mut random::stream(1, "test", 0), 4000)));
        let (room, mut click) = (Room::measured(&response, 16_000), vec![0.0; 3000]);
        click[0] = 1.0;
        let echoes = |heard: Vec<f32>| -> Vec<_> {
            (0..).zip(heard).filter(|(_, x)| x.abs() > 1e-3).map(|(at, x)| (at, (x * 100.0).round())).collect()
        };
        assert_eq!(echoes(room.apply(&click)), [(8, -80.0), (108, 60.0), (2008, 20.0)]);
        assert_eq!(echoes(room.apply_early(&click)), [(8, -80.0), (108, 60.0)]);
    }

    #[test]
    fn a_room_has_its_direct_ratio_and_decay() {
        let room = Room::simulate(&mut random::stream(1, "test", 0), 16_000, 0.6, 6.0);
        let tail = &room.response[1..];
        assert!((10.0 * (mix::power(tail) * tail.len() as f32).log10() + 6.0).abs() < 0.01);
        // 0.2 s is a third of the decay time: 20 dB, and a little more from the damping of high frequencies.
        let fall_db = 10.0 * (mix::power(&tail[800..1600]) / mix::power(&tail[4000..4800])).log10();
        assert!((20.0..25.0).contains(&fall_db), "{fall_db}");
    }
}
