//! Synthetic music and machines: sound with a pitch or a rhythm that is not speech, which a corpus often has little of.

use std::f32::consts::TAU;

use auricle_signal::filter::{self, Biquad};
use auricle_signal::random::{self, RngExt, Stream};
use auricle_signal::{mix, noise};

const TABLE_BITS: u32 = 10;
const MAJOR_SCALE: [f32; 8] = [0.0, 2.0, 4.0, 5.0, 7.0, 9.0, 11.0, 12.0];

/// One to three instruments on one beat and in one key, often with drums. Its level is arbitrary.
pub fn music(rng: &mut Stream, length: usize, sample_rate: u32) -> Vec<f32> {
    let (rate, mut music) = (sample_rate as f32, vec![0.0; length]);
    let beat_samples = (random::log_between(rng, [0.12, 0.6]) * rate) as usize;
    let key_hz = random::log_between(rng, [55.0, 110.0]);
    for _ in 0..rng.random_range(1..=3) {
        let lowest = key_hz * 2f32.powi(rng.random_range(0..=3)) / rate;
        let cycle = timbre(rng, 2.0 * lowest);
        let (level, ring_samples) = (random::between(rng, [0.3, 1.0]), random::log_between(rng, [0.08, 2.0]) * rate);
        let attack_samples = random::log_between(rng, [0.002, 0.08]) * rate;
        let mut start = 0;
        while start < length {
            let end = (start + beat_samples * rng.random_range(1..=4)).min(length);
            let frequency = lowest * (MAJOR_SCALE[rng.random_range(0..MAJOR_SCALE.len())] / 12.0).exp2();
            // The phase is a fixed-point fraction of a cycle.
            let stride = (frequency * u32::MAX as f32) as u32;
            let note = (0u32..).map(|n| cycle[(n.wrapping_mul(stride) >> (32 - TABLE_BITS)) as usize]);
            play(&mut music[start..end], note, level, attack_samples, ring_samples);
            start = end;
        }
    }
    if random::chance(rng, 0.6) {
        let exponents = [random::between(rng, [1.0, 2.0]), random::between(rng, [-0.5, 1.0])];
        let drums = exponents.map(|exponent| noise::coloured(rng, beat_samples, exponent));
        let ring_samples = random::log_between(rng, [0.01, 0.12]) * rate;
        for beat in music.chunks_mut(beat_samples) {
            let drum = &drums[rng.random_range(0..drums.len())];
            let level = mix::gain_for(mix::power(drum), 1.0, random::between(rng, [-10.0, 4.0]));
            play(beat, drum.iter().copied(), level, 1.0, ring_samples);
        }
    }
    music
}

/// A rumble with a motor's wandering hum, or with knocks at a steady or a random pace, or with both. Its level is arbitrary.
pub fn machine(rng: &mut Stream, length: usize, sample_rate: u32) -> Vec<f32> {
    let (rate, exponent, kind) = (sample_rate as f32, random::between(rng, [0.5, 2.0]), rng.random_range(0..3));
    let mut sound = noise::coloured(rng, length, exponent);
    let gain = mix::gain_for(mix::power(&sound), 1.0, random::between(rng, [-25.0, 0.0]));
    mix::scale(&mut sound, gain);
    if kind != 0 {
        let mut frequency = random::log_between(rng, [25.0, 500.0]) / rate;
        let (cycle, wander, mut phase) = (timbre(rng, 1.3 * frequency), random::log_between(rng, [2e-4, 1e-2]), 0u32);
        for stretch in sound.chunks_mut(sample_rate as usize / 100) {
            frequency *= 1.0 + random::between(rng, [-wander, wander]);
            for sample in stretch {
                phase = phase.wrapping_add((frequency * u32::MAX as f32) as u32);
                *sample += cycle[(phase >> (32 - TABLE_BITS)) as usize];
            }
        }
    }
    if kind != 1 {
        let (period_samples, ring_samples) =
            (random::log_between(rng, [0.04, 0.8]) * rate, random::log_between(rng, [0.002, 0.06]) * rate);
        let (unevenness, exponent) = (random::between(rng, [-0.9, 0.9]).max(0.0), random::between(rng, [-0.5, 1.5]));
        let mut knock = noise::coloured(rng, (4.0 * ring_samples) as usize, exponent);
        let resonances = [(); 3]
            .map(|()| Biquad::bell(random::log_between(rng, [0.01, 0.4]), 8.0, random::between(rng, [0.0, 30.0])));
        filter::apply(resonances, &mut knock);
        let (loudest, mut start) =
            (mix::gain_for(mix::power(&knock), 1.0, 12.0), random::between(rng, [0.0, period_samples]) as usize);
        while start < length {
            let (end, level) = ((start + knock.len()).min(length), loudest * random::between(rng, [0.3, 1.0]));
            play(&mut sound[start..end], knock.iter().copied(), level, 1.0, ring_samples);
            start += (period_samples * (1.0 + random::between(rng, [-unevenness, unevenness]))) as usize;
        }
    }
    sound
}

/// One cycle with random harmonics, none of which passes the Nyquist rate at `highest` cycles a sample.
fn timbre(rng: &mut Stream, highest: f32) -> Vec<f32> {
    let (slope, size) = (random::between(rng, [0.5, 2.0]), 1usize << TABLE_BITS);
    let sine: Vec<f32> = (0..size).map(|n| (TAU * n as f32 / size as f32).sin()).collect();
    let mut cycle = vec![0.0; size];
    for harmonic in 1..=((0.5 / highest) as usize).clamp(1, 24) {
        let level = random::between(rng, [0.1, 1.0]) / (harmonic as f32).powf(slope);
        cycle.iter_mut().enumerate().for_each(|(n, x)| *x += level * sine[n * harmonic % size]);
    }
    cycle
}

/// Adds a sound that rises over `attack_samples`, rings out, and is damped just before the end of `music`.
fn play(music: &mut [f32], sound: impl Iterator<Item = f32>, mut level: f32, attack_samples: f32, ring_samples: f32) {
    const DAMPING_SAMPLES: f32 = 100.0;
    let (length, decay) = (music.len() as f32, (-ring_samples.recip()).exp());
    for (n, (sample, sound)) in music.iter_mut().zip(sound).enumerate() {
        *sample += sound * level * (n as f32 / attack_samples).min((length - n as f32) / DAMPING_SAMPLES).min(1.0);
        // The offset keeps the level out of the slow denormal range.
        level = level * decay + 1e-20;
    }
}
