//! Levels, and mixing speech with noise.

use multiversion::multiversion;

/// The highest peak that a mixture keeps, so that it can be stored as integers.
const MAX_PEAK: f32 = 0.99;

/// The mean square; zero for no samples.
pub fn power(samples: &[f32]) -> f32 {
    // Short blocks keep the sum accurate at any length.
    let block_energy = |block: &[f32]| f64::from(dot(block, block));
    (samples.chunks(4096).map(block_energy).sum::<f64>() / samples.len().max(1) as f64) as f32
}

/// The sum of the products of two signals' samples, as far as the shorter goes.
#[multiversion(targets("x86_64+avx2"))]
pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    let length = a.len().min(b.len());
    let ((a, a_rest), (b, b_rest)) = (a[..length].as_chunks::<16>(), b[..length].as_chunks::<16>());
    // Separate lanes let the compiler vectorise the sum.
    let mut lanes = [0.0f32; 16];
    for (a, b) in a.iter().zip(b) {
        lanes.iter_mut().zip(a.iter().zip(b)).for_each(|(lane, (a, b))| *lane += a * b);
    }
    lanes.iter().sum::<f32>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f32>()
}

/// The largest magnitude, or NaN if any sample is.
#[multiversion(targets("x86_64+avx2"))]
pub fn peak(samples: &[f32]) -> f32 {
    // Magnitudes order as their bits do, and an integer maximum vectorises.
    f32::from_bits(samples.iter().map(|x| x.abs().to_bits()).max().unwrap_or(0))
}

/// The amplitude ratio for a level in decibels.
pub fn db_to_gain(db: f32) -> f32 {
    10f32.powf(db / 20.0)
}

/// Multiplies every sample by `gain`.
#[multiversion(targets("x86_64+avx2"))]
pub fn scale(samples: &mut [f32], gain: f32) {
    samples.iter_mut().for_each(|x| *x *= gain);
}

/// Adds `gain` times `other` to `samples`.
#[multiversion(targets("x86_64+avx2"))]
pub fn add(samples: &mut [f32], other: &[f32], gain: f32) {
    samples.iter_mut().zip(other).for_each(|(x, other)| *x += gain * other);
}

/// The gain that brings a signal of power `from` to `db` decibels relative to power `reference`. Silence stays silent.
pub fn gain_for(from: f32, reference: f32, db: f32) -> f32 {
    if from > 1e-14 { (reference / from).sqrt() * db_to_gain(db) } else { 0.0 }
}

/// `length` samples from `start` on, going round to the beginning as often as needed.
pub fn looped(samples: &[f32], start: usize, length: usize) -> Vec<f32> {
    if samples.is_empty() {
        return vec![0.0; length];
    }
    let (mut out, mut rest) = (Vec::with_capacity(length), &samples[start % samples.len()..]);
    while out.len() < length {
        out.extend_from_slice(&rest[..rest.len().min(length - out.len())]);
        rest = samples;
    }
    out
}

/// Turns both signals down alike if either would clip.
pub fn limit_peak(clean: &mut [f32], noisy: &mut [f32]) {
    let peak = peak(noisy).max(peak(clean));
    if peak > MAX_PEAK {
        scale(clean, MAX_PEAK / peak);
        scale(noisy, MAX_PEAK / peak);
    }
}

/// `clean` plus `noise` of the same length, at `snr_db` over the whole. If that would clip, both are turned down.
pub fn mix_at_snr(clean: &mut [f32], noise: &[f32], snr_db: f32) -> Vec<f32> {
    let mut noisy = clean.to_vec();
    add(&mut noisy, noise, gain_for(power(noise), power(clean), -snr_db));
    limit_peak(clean, &mut noisy);
    noisy
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mixture_has_its_snr_and_does_not_clip() {
        let mut clean: Vec<f32> = (0..5000).map(|n| (n as f32 * 0.1).sin()).collect();
        let noisy = mix_at_snr(&mut clean, &looped(&[0.3, -0.2, 0.1], 1, 5000), -5.0);
        let noise: Vec<f32> = noisy.iter().zip(&clean).map(|(noisy, clean)| noisy - clean).collect();
        assert!((10.0 * (power(&clean) / power(&noise)).log10() + 5.0).abs() < 1e-3);
        assert!((peak(&noisy) - MAX_PEAK).abs() < 1e-6);
    }

    #[test]
    fn silent_noise_adds_nothing() {
        assert_eq!(mix_at_snr(&mut [0.5, -0.5], &[0.0, 0.0], 0.0), [0.5, -0.5]);
    }

    #[test]
    fn looping_wraps() {
        assert_eq!(looped(&[1.0, 2.0, 3.0], 5, 5), [3.0, 1.0, 2.0, 3.0, 1.0]);
    }
}
