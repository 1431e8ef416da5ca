//! The resampler that belongs to the measures.
//!
//! STOI's top band reaches into the transition band of its resampler, so the filter is part of the measure: a sinc
//! under a Kaiser window, 60 dB down, with a transition a tenth of the cut-off wide. That is Octave's `resample`.

use std::borrow::Cow;
use std::f64::consts::PI;

use num_integer::gcd;

const REJECTION_DB: f64 = 60.0;
/// Taps are summed in this many independent lanes, which the compiler turns into vector instructions.
const LANES: usize = 16;

pub(crate) struct Polyphase {
    up: usize,
    down: usize,
    half_len: usize,
    /// For each phase, its taps in the order of the samples that they weigh.
    phases: Vec<Vec<f32>>,
}

impl Polyphase {
    pub(crate) fn new(from_rate: u32, to_rate: u32) -> Self {
        let divisor = gcd(from_rate, to_rate);
        let (up, down) = ((to_rate / divisor) as usize, (from_rate / divisor) as usize);
        let cutoff = 0.5 / up.max(down) as f64;
        let half_len = ((REJECTION_DB - 8.0) / (28.714 * cutoff / 10.0)).ceil() as usize;
        let beta = 0.1102 * (REJECTION_DB - 8.7);
        let filter: Vec<f64> = (0..=2 * half_len)
            .map(|tap| {
                let offset = tap as f64 - half_len as f64;
                let angle = 2.0 * PI * cutoff * offset;
                let sinc = if tap == half_len { 1.0 } else { angle.sin() / angle };
                sinc * bessel_i0(beta * (1.0 - (offset / half_len as f64).powi(2)).sqrt())
            })
            .collect();
        let gain = up as f64 / filter.iter().sum::<f64>();
        let width = filter.len().div_ceil(up).next_multiple_of(LANES);
        let tap = |index: usize| filter.get(index).map_or(0.0, |tap| (tap * gain) as f32);
        let phases = (0..up).map(|phase| (0..width).rev().map(|back| tap(phase + back * up)).collect()).collect();
        Self { up, down, half_len, phases }
    }

    /// Resamples without delay, taking the signal as zero outside itself.
    pub(crate) fn apply<'a>(&self, samples: &'a [f32]) -> Cow<'a, [f32]> {
        if self.up == self.down {
            return Cow::Borrowed(samples);
        }
        let width = self.phases[0].len();
        let mut padded = vec![0.0; samples.len() + 2 * width];
        padded[width - 1..][..samples.len()].copy_from_slice(samples);
        (0..(samples.len() * self.up).div_ceil(self.down))
            .map(|index| {
                let position = index * self.down + self.half_len;
                dot(&self.phases[position % self.up], &padded[position / self.up..][..width])
            })
            .collect()
    }
}

fn dot(taps: &[f32], samples: &[f32]) -> f32 {
    let mut lanes = [0.0f32; LANES];
    for (taps, samples) in taps.as_chunks::<LANES>().0.iter().zip(samples.as_chunks::<LANES>().0) {
        for lane in 0..LANES {
            lanes[lane] += taps[lane] * samples[lane];
        }
    }
    lanes.iter().sum()
}

/// The power series; 25 terms reach double precision for the arguments of this window.
fn bessel_i0(x: f64) -> f64 {
    let (mut term, mut sum) = (1.0, 1.0);
    for k in 1..25 {
        term *= (x / (2.0 * f64::from(k))).powi(2);
        sum += term;
    }
    sum
}
