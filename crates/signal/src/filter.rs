//! Second-order filters, for equalisation and bandwidth limits.

use std::f32::consts::{FRAC_1_SQRT_2, TAU};

use multiversion::multiversion;

use crate::mix::{self, db_to_gain};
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

/// Stretches of a signal that are filtered side by side. A recursion alone cannot be vectorised.
const LANES: usize = 8;

/// Added to the input, it keeps the state out of the slow denormal range through digital silence.
const OFFSET: f32 = 1e-20;

/// Runs `samples` through the filters in turn.
///
/// Each stretch is filtered from rest. The filters are linear, so it then lacks only the ringing of what came before.
#[multiversion(targets("x86_64+avx2"))]
pub fn apply<const N: usize>(filters: [Biquad; N], samples: &mut [f32]) {
    let length = samples.len() / LANES;
    let (stretches, rest) = samples.split_at_mut(length * LANES);
    let mut states = [[[0.0; LANES]; 2]; N];
    for at in 0..length {
        let inputs = std::array::from_fn(|lane| stretches[lane * length + at] + OFFSET);
        for (lane, output) in step(&filters, &mut states, inputs).into_iter().enumerate() {
            stretches[lane * length + at] = output;
        }
    }
    // Each state moves on to the next stretch and rings through it. The last one's is for the rest.
    let mut last = [[[0.0]; 2]; N];
    let negligible = 1e-8 * size(&states) + 1e3 * OFFSET;
    for _ in 0..LANES {
        for (lanes, [last]) in states.as_flattened_mut().iter_mut().zip(last.as_flattened_mut()) {
            lanes.rotate_right(1);
            *last += std::mem::take(&mut lanes[0]);
        }
        for at in 0..length {
            if at % 32 == 0 && size(&states) < negligible {
                states = [[[0.0; LANES]; 2]; N];
                break;
            }
            for (lane, output) in step(&filters, &mut states, [OFFSET; LANES]).into_iter().enumerate() {
                stretches[lane * length + at] += output;
            }
        }
    }
    rest.iter_mut().for_each(|sample| [*sample] = step(&filters, &mut last, [*sample + OFFSET]));
}

#[inline(always)]
fn size(states: &[[[f32; LANES]; 2]]) -> f32 {
    mix::peak(states.as_flattened().as_flattened())
}

/// One sample of each of `L` signals.
#[inline(always)]
fn step<const N: usize, const L: usize>(
    filters: &[Biquad; N],
    states: &mut [[[f32; L]; 2]; N],
    mut x: [f32; L],
) -> [f32; L] {
    for (Biquad { feed_forward: b, feedback: a }, [near, far]) in filters.iter().zip(states) {
        for lane in 0..L {
            let y = b[0] * x[lane] + near[lane];
            (near[lane], far[lane]) = (b[1] * x[lane] + far[lane] - a[0] * y, b[2] * x[lane] - a[1] * y);
            x[lane] = y;
        }
    }
    x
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
    fn stretches_side_by_side_equal_one_recursion() {
        let filters = [Biquad::high_pass(0.006), Biquad::bell(0.01, 8.0, 20.0), Biquad::low_pass(0.2)];
        for length in [0, 5, 8, 403, 50_001] {
            let mut samples = crate::noise::white(&mut random::stream(1, "test", 0), length);
            let mut state = [[[0.0]; 2]; 3];
            let expected: Vec<_> = samples.iter().map(|&sample| step(&filters, &mut state, [sample])[0]).collect();
            apply(filters, &mut samples);
            assert!(
                samples.iter().zip(expected).all(|(sample, expected)| (sample - expected).abs() < 5e-4),
                "{length}"
            );
        }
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
