//! Streams give the same output however their input is cut, at any rate, and hold back exactly what they say.

mod denoiser;
mod detector;
mod files;
mod graphs;
mod mapper;

use auricle_signal::random::{self, RngExt};

/// White noise, which fills the whole band at any rate.
fn noise(length: usize) -> Vec<f32> {
    let mut rng = random::stream(1, "noise", 0);
    (0..length).map(|_| rng.random_range(-0.3..0.3)).collect()
}

/// `samples` in pieces of 0 to `longest` for each channel.
fn pieces(mut samples: &[f32], channels: usize, longest: usize) -> Vec<&[f32]> {
    let mut rng = random::stream(1, "test", longest as u64);
    let mut pieces = Vec::new();
    while !samples.is_empty() {
        let length = (channels * rng.random_range(0..=longest)).min(samples.len());
        pieces.extend(samples.split_off(..length));
    }
    pieces
}

fn interleaved(left: &[f32], right: &[f32]) -> Vec<f32> {
    left.iter().zip(right).flat_map(|(left, right)| [*left, *right]).collect()
}
