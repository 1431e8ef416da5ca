//! Synthetic noise.

use std::f32::consts::TAU;

use crate::random::{self, RngExt, Stream};

/// Uniform white noise between -1 and 1.
pub fn white(rng: &mut Stream, length: usize) -> Vec<f32> {
    let mut integers = vec![0i16; length];
    rng.fill(&mut integers[..]);
    integers.into_iter().map(|value| f32::from(value) / 32_768.0).collect()
}

/// Noise whose power falls as frequency to the power `exponent`: 0 is white, 1 pink and 2 brown.
pub fn coloured(rng: &mut Stream, length: usize, exponent: f32) -> Vec<f32> {
    // Poles at equal ratios, each followed by a zero part of the way to the next, make a staircase of that slope.
    const RATIO: f32 = 4.0;
    let root = |frequency: f32| (-TAU * frequency).exp();
    let sections: [(f32, f32); 4] = std::array::from_fn(|index| {
        let pole = 0.002 * RATIO.powi(index as i32);
        (root(pole), root(pole * RATIO.powf(exponent / 2.0)))
    });
    let (mut noise, mut states) = (white(rng, length), [0.0; 4]);
    for sample in &mut noise {
        for ((pole, zero), state) in sections.iter().zip(&mut states) {
            let output = *sample + *state;
            *state = pole * output - zero * *sample;
            *sample = output;
        }
    }
    noise
}

/// Makes the level wander by up to `depth_db` either way, taking a new course every `period_samples`.
pub fn modulate(rng: &mut Stream, samples: &mut [f32], period_samples: usize, depth_db: f32) {
    let mut draw = || crate::mix::db_to_gain(random::between(rng, [-depth_db, depth_db]));
    let mut from = draw();
    for stretch in samples.chunks_mut(period_samples) {
        let to = draw();
        let slope = (to - from) / period_samples as f32;
        stretch.iter_mut().zip(0i32..).for_each(|(x, n)| *x *= from + slope * n as f32);
        from = to;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mel::MelConfig;
    use crate::stft::Stft;

    #[test]
    fn coloured_noise_falls_three_decibels_an_octave_for_each_unit() {
        let stft = Stft::new(MelConfig::standard(16_000).stft);
        for exponent in [-1.0, 0.0, 1.0, 2.0] {
            let (mut low, mut high) = (0.0, 0.0);
            stft.for_each_frame(&coloured(&mut random::stream(1, "test", 0), 160_000, exponent), |bins| {
                low += bins[8].norm_sqr();
                high += bins[32].norm_sqr();
            });
            let fall_db: f32 = 10.0 * (low / high).log10();
            assert!((fall_db - 6.02 * exponent).abs() < 1.0, "{exponent}: {fall_db}");
        }
    }
}
