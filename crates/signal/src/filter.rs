//! Second-order filters, for equalisation and bandwidth limits.

use std::f32::consts::{FRAC_1_SQRT_2, TAU};

use crate::mix::db_to_gain;
use crate::random::{self, Stream};

/// A biquad, designed by the bilinear transform. Frequencies are fractions of the sample rate, below one half.
#[derive(Clone, Copy, Debug)]
pub struct Biquad {
    feed_forward: [f32; 3],
    feedback: [f32; 2],
}

impl Biquad {
    /// From the analogue prototype `(n[0] + n[1] s + n[2] s²) / (d[0] + d[1] s + d[2] s²)`, with `s = j` at `frequency`.
    fn from_analogue(frequency: f32, numerator: [f32; 3], denominator: [f32; 3]) -> Self {
        let k = (TAU * frequency / 2.0).tan();
        let warp =
            |[c0, c1, c2]: [f32; 3]| [c0 * k * k + c1 * k + c2, 2.0 * (c0 * k * k - c2), c0 * k * k - c1 * k + c2];
        let [a0, a1, a2] = warp(denominator);
        Self { feed_forward: warp(numerator).map(|b| b / a0), feedback: [a1 / a0, a2 / a0] }
    }

    /// A Butterworth low-pass.
    pub fn low_pass(frequency: f32) -> Self {
        Self::from_analogue(frequency, [1.0, 0.0, 0.0], [1.0, 1.0 / FRAC_1_SQRT_2, 1.0])
    }

    /// A Butterworth high-pass.
    pub fn high_pass(frequency: f32) -> Self {
        Self::from_analogue(frequency, [0.0, 0.0, 1.0], [1.0, 1.0 / FRAC_1_SQRT_2, 1.0])
    }

    /// A bell of `gain_db` at `frequency`.
    pub fn bell(frequency: f32, q: f32, gain_db: f32) -> Self {
        let root = db_to_gain(gain_db / 2.0);
        Self::from_analogue(frequency, [1.0, root / q, 1.0], [1.0, 1.0 / (root * q), 1.0])
    }

    /// A tilt: half of `gain_db` well above `frequency`, and minus that well below.
    pub fn tilt(frequency: f32, gain_db: f32) -> Self {
        let root = db_to_gain(gain_db / 2.0);
        Self::from_analogue(frequency, [1.0, 2.0 * root.sqrt(), root], [root, 2.0 * root.sqrt(), 1.0])
    }
}

/// Runs `samples` through the filters in turn. One pass for all lets their recursions overlap in the processor.
pub fn apply<const N: usize>(filters: [Biquad; N], samples: &mut [f32]) {
    let mut states = [[0.0f32; 2]; N];
    for sample in samples {
        // The offset keeps the state out of the slow denormal range through digital silence.
        let mut x = *sample + 1e-20;
        for (Biquad { feed_forward: b, feedback: a }, state) in filters.iter().zip(&mut states) {
            let y = b[0] * x + state[0];
            *state = [b[1] * x + state[1] - a[0] * y, b[2] * x - a[1] * y];
            x = y;
        }
        *sample = x;
    }
}

/// A random microphone or channel colour: a tilt and two bells, each within `max_db`.
pub fn random_equalizer(rng: &mut Stream, sample_rate: u32, max_db: f32) -> [Biquad; 3] {
    let (rate, gains) = (sample_rate as f32, [-max_db, max_db]);
    let tilt = Biquad::tilt(random::log_between(rng, [200.0 / rate, 0.25]), random::between(rng, gains));
    let mut bell = || {
        let (frequency, q) = (random::log_between(rng, [80.0 / rate, 0.45]), random::log_between(rng, [0.5, 2.0]));
        Biquad::bell(frequency, q, random::between(rng, gains))
    };
    [tilt, bell(), bell()]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mix::power;

    fn gain_db(filter: Biquad, frequency: f32) -> f32 {
        let mut tone: Vec<f32> = (0..20_000).map(|n| (TAU * frequency * n as f32).sin()).collect();
        apply([filter], &mut tone);
        10.0 * (2.0 * power(&tone[10_000..])).log10()
    }

    #[test]
    fn filters_have_their_stated_gains() {
        for (filter, frequency, expected_db) in [
            (Biquad::low_pass(0.1), 0.1, -3.01),
            (Biquad::low_pass(0.1), 0.005, 0.0),
            (Biquad::high_pass(0.02), 0.02, -3.01),
            (Biquad::high_pass(0.02), 0.3, 0.0),
            (Biquad::bell(0.05, 1.0, 6.0), 0.05, 6.0),
            (Biquad::tilt(0.05, 8.0), 0.45, 4.0),
            (Biquad::tilt(0.05, 8.0), 0.001, -4.0),
        ] {
            assert!((gain_db(filter, frequency) - expected_db).abs() < 0.05, "{filter:?} at {frequency}");
        }
    }
}
