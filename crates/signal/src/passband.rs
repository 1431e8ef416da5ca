//! Filters that cut the bass or the treble, as gently as a microphone or as steeply as a resampler, and delay nothing.

use std::f32::consts::PI;

use crate::{Complex32, fourier};

/// A filter's length, which lets an edge fall within about 100 Hz.
const LENGTH_S: f32 = 0.04;

/// One side of a passband.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Edge {
    /// Where the level is 3 dB down.
    pub hz: f32,
    /// The slope beyond it, in decibels for each octave upwards: positive to cut the bass, negative to cut the treble.
    pub slope_db: f32,
}

impl Edge {
    const STEEPEST_DB: f32 = 3000.0;

    /// Takes away everything above `hz`.
    pub fn nothing_above(hz: f32) -> Self {
        Self { hz, slope_db: -Self::STEEPEST_DB }
    }

    /// Takes away everything below `hz`.
    pub fn nothing_below(hz: f32) -> Self {
        Self { hz, slope_db: Self::STEEPEST_DB }
    }

    /// The gain of a Butterworth filter with this slope.
    fn gain(self, hz: f32) -> f32 {
        let beyond_db = (self.slope_db * (self.hz / hz).log2()).clamp(-200.0, 200.0);
        (1.0 + 10f32.powf(beyond_db / 10.0)).sqrt().recip()
    }
}

/// Any number of edges, as one filter.
pub struct Passband {
    /// Symmetric about the middle one. Without edges there are none.
    taps: Vec<f32>,
}

impl Passband {
    /// Designs the filter.
    pub fn new(edges: impl IntoIterator<Item = Edge>, sample_rate: u32) -> Self {
        let (edges, rate) = (Vec::from_iter(edges), sample_rate as f32);
        if edges.is_empty() {
            return Self { taps: Vec::new() };
        }
        let half = (LENGTH_S * rate / 2.0) as usize;
        let size = (2 * half + 1).next_power_of_two();
        let gain = |bin: usize| edges.iter().map(|edge| edge.gain(bin as f32 * rate / size as f32)).product::<f32>();
        let ideal = fourier::inverse((0..=size / 2).map(|bin| Complex32::from(gain(bin) / size as f32)).collect());
        let tap = |distance: usize| ideal[distance] * (0.5 + 0.5 * (PI * distance as f32 / half as f32).cos());
        Self { taps: (0..=2 * half).map(|n| tap(n.abs_diff(half))).collect() }
    }

    /// Filters `samples`.
    pub fn apply(&self, samples: &mut Vec<f32>) {
        if !self.taps.is_empty() && !samples.is_empty() {
            *samples = fourier::convolve(samples, &self.taps, self.taps.len() / 2);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tones_get_the_stated_gains_and_keep_their_phase() {
        let gentle = [Edge { hz: 800.0, slope_db: 12.0 }];
        let telephone = [Edge::nothing_below(300.0), Edge::nothing_above(3400.0)];
        for (edges, hz, gain) in [
            (&gentle[..], 800.0, 0.707),
            (&gentle, 400.0, 0.243),
            (&telephone, 200.0, 0.0),
            (&telephone, 400.0, 1.0),
            (&telephone, 3300.0, 1.0),
            (&telephone, 3550.0, 0.0),
            (&[], 50.0, 1.0),
        ] {
            let tone: Vec<f32> = (0..9000).map(|n| (2.0 * PI * hz * n as f32 / 48_000.0).sin()).collect();
            let mut heard = tone.clone();
            Passband::new(edges.iter().copied(), 48_000).apply(&mut heard);
            assert!((2000..7000).all(|n| (heard[n] - gain * tone[n]).abs() < 0.01), "{edges:?} at {hz}");
        }
    }
}
