//! Speed perturbation: pitch and tempo change together, as on a tape.
//!
//! Every training example takes a fresh ratio, so this is a short table-driven interpolator with nothing to plan, and
//! not the resampler that decodes audio.

use std::f64::consts::PI;
use std::sync::LazyLock;

const TAPS: usize = 16;
const PHASES: usize = 512;
/// Of the Nyquist rate. Speech has little energy in what folds back at the ratios in use.
const CUTOFF: f64 = 0.95;

static KERNELS: LazyLock<Vec<[f32; TAPS]>> = LazyLock::new(|| {
    let kernel = |phase: usize| {
        std::array::from_fn(|tap| {
            let distance = (tap + 1) as f64 - (TAPS / 2) as f64 - phase as f64 / PHASES as f64;
            let sinc = if distance == 0.0 { CUTOFF } else { (PI * CUTOFF * distance).sin() / (PI * distance) };
            (sinc * (0.5 + 0.5 * (PI * distance / (TAPS / 2) as f64).cos())) as f32
        })
    };
    (0..PHASES).map(kernel).collect()
});

/// `samples` played `ratio` times as fast: output sample `n` is the input at `n * ratio`.
pub fn change(samples: &[f32], ratio: f32) -> Vec<f32> {
    if ratio == 1.0 {
        return samples.to_vec();
    }
    let padded = [&[0.0; TAPS / 2 - 1][..], samples, &[0.0; TAPS / 2 + 1]].concat();
    // Positions are fixed-point numbers with 32 fractional bits.
    let stride = (f64::from(ratio) * (1u64 << 32) as f64) as u64;
    let (length, kernels) = (((samples.len() as u64) << 32).div_ceil(stride), &*KERNELS);
    let interpolate = |position: u64| {
        let kernel = &kernels[(((position & 0xffff_ffff) * PHASES as u64) >> 32) as usize];
        let near = &padded[(position >> 32) as usize..][..TAPS];
        let lanes: [f32; 4] =
            std::array::from_fn(|lane| (0..TAPS / 4).map(|row| near[4 * row + lane] * kernel[4 * row + lane]).sum());
        (lanes[0] + lanes[2]) + (lanes[1] + lanes[3])
    };
    (0..length).map(|n| interpolate(n * stride)).collect()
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
