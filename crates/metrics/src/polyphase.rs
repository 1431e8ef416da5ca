//! The resamplers that belong to the measures.
//!
//! A measure that hears its resampler's transition band has that filter for a part of it. Both here are a sinc under a
//! Kaiser window.

use std::borrow::Cow;
use std::f64::consts::PI;

use auricle_signal::mix;
use num_integer::gcd;

/// Frequencies are shares of the lower rate's Nyquist frequency.
struct Filter {
    /// The middle of the transition band.
    cutoff: f64,
    transition: f64,
    rejection_db: f64,
}

/// That of Octave's `resample`, which STOI is defined with.
const OCTAVE: Filter = Filter { cutoff: 1.0, transition: 0.1, rejection_db: 60.0 };
/// The response of SoX's high quality, which librosa reads files with.
const SOX: Filter = Filter { cutoff: 0.9568, transition: 0.0864, rejection_db: 126.0 };

/// A multiple of this many taps is summed fastest.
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
        Self::with(&OCTAVE, from_rate, to_rate)
    }

    fn with(filter: &Filter, from_rate: u32, to_rate: u32) -> Self {
        let divisor = gcd(from_rate, to_rate);
        let (up, down) = ((to_rate / divisor) as usize, (from_rate / divisor) as usize);
        let nyquist = 0.5 / up.max(down) as f64;
        let cutoff = filter.cutoff * nyquist;
        let half_len = ((filter.rejection_db - 8.0) / (28.714 * nyquist * filter.transition)).ceil() as usize;
        let beta = 0.1102 * (filter.rejection_db - 8.7);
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
                mix::dot(&self.phases[position % self.up], &padded[position / self.up..][..width])
            })
            .collect()
    }
}

/// Audio as DNSMOS's authors give it to their network, whose ratings move by hundredths with the filter.
pub fn resample_as_librosa(samples: &[f32], from_rate: u32, to_rate: u32) -> Cow<'_, [f32]> {
    Polyphase::with(&SOX, from_rate, to_rate).apply(samples)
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
