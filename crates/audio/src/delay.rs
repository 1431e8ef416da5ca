//! Finding a constant delay between two recordings of one sound.

use realfft::RealFftPlanner;
use realfft::num_complex::Complex;

/// Spectra are averaged over blocks of at least this many samples, so that memory does not grow with the signals.
const BLOCK_SAMPLES: usize = 8192;

/// How much later one signal is than another.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Delay {
    /// `other[n + samples]` matches `reference[n]`: positive where `other` is late.
    pub samples: isize,
    /// The normalised correlation at that delay, from -1 to 1. It is negative where the polarity is inverted, and near
    /// 0 where the signals are unrelated. Speech in noise at 0 dB gives about 0.7.
    pub correlation: f32,
    /// The same with no delay. Shifting is only worth it where `correlation` is clearly larger in magnitude.
    pub correlation_at_zero: f32,
}

/// Estimates by how much `other` lags `reference`, up to `max_samples` either way. Silence gives no delay and a
/// correlation of 0.
///
/// The cross-spectrum is partly whitened first. A voice repeats at its pitch period and hum at its own, so the plain
/// correlation has many peaks of nearly one height.
pub fn estimate_delay(reference: &[f32], other: &[f32], max_samples: usize) -> Delay {
    let reach = max_samples.min(reference.len().max(other.len()));
    let size = (4 * reach).max(BLOCK_SAMPLES).next_power_of_two();
    let step = size - 2 * reach;
    let mut planner = RealFftPlanner::<f32>::new();
    let forward = planner.plan_fft_forward(size);
    let mut block = forward.make_input_vec();
    let (mut near, mut wide) = (forward.make_output_vec(), forward.make_output_vec());
    let mut cross = forward.make_output_vec();
    let mut transform = |part: &[f32], at: usize, spectrum: &mut [Complex<f32>]| {
        block.fill(0.0);
        block[at..at + part.len()].copy_from_slice(part);
        forward.process(&mut block, spectrum).expect("the buffers come from the plan");
    };
    for (index, part) in reference.chunks(step).enumerate() {
        let start = index * step;
        let around = start.saturating_sub(reach).min(other.len())..(start + step + reach).min(other.len());
        transform(part, 0, &mut near);
        transform(&other[around], reach.saturating_sub(start), &mut wide);
        for ((sum, near), wide) in cross.iter_mut().zip(&near).zip(&wide) {
            *sum += wide * near.conj();
        }
    }
    for bin in &mut cross {
        *bin /= bin.norm().sqrt().max(f32::MIN_POSITIVE);
    }
    (cross[0], cross[size / 2]) = Default::default();
    let mut lags = vec![0.0; size];
    planner.plan_fft_inverse(size).process(&mut cross, &mut lags).expect("the first and last bins are real");
    let peak = (0..=2 * reach).fold(reach, |best, lag| if lags[lag].abs() > lags[best].abs() { lag } else { best });
    let samples = peak as isize - reach as isize;
    Delay {
        samples,
        correlation: correlation(reference, other, samples),
        correlation_at_zero: correlation(reference, other, 0),
    }
}

/// Normalised by the whole signals, so that a short overlap cannot look like a match.
fn correlation(reference: &[f32], other: &[f32], delay: isize) -> f32 {
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum::<f64>();
    let from = |signal: &[f32], start: isize| signal.len().min(start.max(0).unsigned_abs());
    let product = dot(&reference[from(reference, -delay)..], &other[from(other, delay)..]);
    let scale = (dot(reference, reference) * dot(other, other)).sqrt();
    if scale > 0.0 { (product / scale) as f32 } else { 0.0 }
}
