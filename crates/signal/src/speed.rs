//! Speed perturbation: pitch and tempo change together, as on a tape.
//!
//! Every training example takes a fresh ratio, so this is a short table-driven interpolator with nothing to plan, and
//! not the resampler that decodes audio.

use std::f64::consts::PI;
use std::sync::LazyLock;

use multiversion::multiversion;

const TAPS: usize = 16;
const PHASES: usize = 512;
/// Of the Nyquist rate. Speech has little energy in what folds back at the ratios in use.
const CUTOFF: f64 = 0.95;

static KERNELS: LazyLock<[[f32; TAPS]; PHASES]> = LazyLock::new(|| {
    let kernel = |phase: usize| {
        std::array::from_fn(|tap| {
            let distance = (tap + 1) as f64 - (TAPS / 2) as f64 - phase as f64 / PHASES as f64;
            let sinc = if distance == 0.0 { CUTOFF } else { (PI * CUTOFF * distance).sin() / (PI * distance) };
            (sinc * (0.5 + 0.5 * (PI * distance / (TAPS / 2) as f64).cos())) as f32
        })
    };
    std::array::from_fn(kernel)
});

/// `samples` played `ratio` times as fast: output sample `n` is the input at `n * ratio`.
pub fn change(samples: &[f32], ratio: f32) -> Vec<f32> {
    if ratio == 1.0 {
        return samples.to_vec();
    }
    let padded = [&[0.0; TAPS / 2 - 1][..], samples, &[0.0; TAPS / 2 + 1]].concat();
    // Positions are fixed-point numbers with 32 fractional bits.
    let stride = (f64::from(ratio) * (1u64 << 32) as f64) as u64;
    let mut changed = vec![0.0; ((samples.len() as u64) << 32).div_ceil(stride) as usize];
    interpolate(&mut changed, &padded, stride, &KERNELS);
    changed
}

/// A sum across a vector is slow, so each sample's is left in parts, and a block's parts are then added pairwise.
#[multiversion(targets("x86_64+avx2"))]
fn interpolate(output: &mut [f32], padded: &[f32], stride: u64, kernels: &[[f32; TAPS]; PHASES]) {
    const BLOCK: usize = 64;
    const PARTS: usize = TAPS / 2;
    let (mut eighths, mut quarters, mut halves) = ([[0.0; PARTS]; BLOCK], [0.0; 4 * BLOCK], [0.0; 2 * BLOCK]);
    let mut position = 0u64;
    for block in output.chunks_mut(BLOCK) {
        for parts in &mut eighths[..block.len()] {
            let kernel = &kernels[(((position & 0xffff_ffff) * PHASES as u64) >> 32) as usize];
            let near = &padded[(position >> 32) as usize..][..TAPS];
            *parts = std::array::from_fn(|tap| near[tap] * kernel[tap] + near[PARTS + tap] * kernel[PARTS + tap]);
            position += stride;
        }
        add_pairs(&mut quarters, eighths.as_flattened());
        add_pairs(&mut halves, &quarters);
        add_pairs(block, &halves);
    }
}

#[inline(always)]
fn add_pairs(sums: &mut [f32], values: &[f32]) {
    sums.iter_mut().zip(values.as_chunks().0).for_each(|(sum, [first, second])| *sum = first + second);
}

#[cfg(test)]
mod tests {
    use super::change;

    #[test]
    fn a_tone_moves_by_the_ratio_without_delay() {
        let tone: Vec<f32> = (0..1000).map(|n| (0.4 * n as f32).sin()).collect();
        for (ratio, length) in [(0.87, 1150), (1.13, 885)] {
            let changed = change(&tone, ratio);
            assert_eq!(changed.len(), length);
            for (n, sample) in changed.iter().enumerate().take(800).skip(20) {
                assert!((sample - (0.4 * ratio * n as f32).sin()).abs() < 3e-3, "{ratio} at {n}");
            }
        }
    }
}
