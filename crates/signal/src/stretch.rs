//! Drawing speech out at its own pitch, by overlap-add of the pieces that continue each other best (WSOLA).

use std::f32::consts::PI;

use crate::mix;

/// How far a piece may lie from its place: half the period of a deep voice.
const REACH_S: f32 = 0.008;
/// Pieces are first matched at about this rate, and then to the sample.
const COARSE_HZ: u32 = 4000;

/// Where to cut a signal so that it lasts longer. Signals that are aligned with it can take the same cuts.
pub struct Stretch {
    hop_samples: usize,
    /// Where each piece, two hops long, starts in the signal.
    starts: Vec<usize>,
    length: usize,
}

impl Stretch {
    /// Makes `samples` last `factor` times as long, in pieces that start every `hop_s`.
    pub fn new(samples: &[f32], sample_rate: u32, factor: f32, hop_s: f32) -> Self {
        let [hop_samples, reach] = [hop_s, REACH_S].map(|seconds| (seconds * sample_rate as f32).ceil() as usize);
        let stride = (sample_rate / COARSE_HZ).max(1) as usize;
        let coarse: Vec<f32> = samples.chunks(stride).map(|block| block.iter().sum()).collect();
        let length = (samples.len() as f32 * factor) as usize;
        let last = samples.len().saturating_sub(2 * hop_samples);
        let mut starts = vec![0];
        for piece in 1..length.div_ceil(hop_samples) {
            let place = (((piece * hop_samples) as f32 / factor) as usize).saturating_sub(hop_samples / 2).min(last);
            let follows = starts[piece - 1] + hop_samples;
            let near = place.saturating_sub(reach) / stride..=(place + reach).min(last) / stride;
            let rough = likeliest(&coarse, follows / stride, hop_samples / stride, near) * stride;
            let near = rough.saturating_sub(stride)..=(rough + stride).min(last);
            starts.push(likeliest(samples, follows, hop_samples, near));
        }
        Self { hop_samples, starts, length }
    }

    /// The longer signal.
    pub fn apply(&self, samples: &[f32]) -> Vec<f32> {
        let hop = self.hop_samples;
        let window: Vec<f32> = (0..2 * hop).map(|n| 0.5 - 0.5 * (PI * n as f32 / hop as f32).cos()).collect();
        let mut longer = vec![0.0; self.length];
        for (piece, &start) in self.starts.iter().enumerate() {
            let weighted = samples[start..].iter().zip(&window);
            longer[piece * hop..].iter_mut().zip(weighted).for_each(|(sum, (x, weight))| *sum += x * weight);
        }
        longer
    }
}

/// Of these starts, the one whose `length` samples are most like those from `model` on.
fn likeliest(samples: &[f32], model: usize, length: usize, starts: impl Iterator<Item = usize>) -> usize {
    let from = |start: usize| &samples[start.min(samples.len())..(start + length).min(samples.len())];
    let likeness = |piece: &[f32]| mix::dot(from(model), piece) / (mix::dot(piece, piece) + 1e-20).sqrt();
    starts.map(|start| (likeness(from(start)), start)).max_by(|a, b| a.0.total_cmp(&b.0)).map_or(0, |best| best.1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tone_lasts_longer_at_its_own_pitch_and_level() {
        let tone: Vec<f32> = (0..9600).map(|n| (2.0 * PI * 137.0 * n as f32 / 48_000.0).sin()).collect();
        let longer = Stretch::new(&tone, 48_000, 5.0, 0.02).apply(&tone);
        assert_eq!(longer.len(), 48_000);
        let rises = longer.windows(2).filter(|pair| pair[0] < 0.0 && pair[1] >= 0.0).count();
        assert!(rises.abs_diff(137) <= 1, "{rises}");
        assert!(longer[960..].chunks_exact(3504).all(|block| (mix::power(block) - 0.5).abs() < 0.02));
        assert_eq!(Stretch::new(&tone[..7], 48_000, 3.0, 0.02).apply(&tone[..7]).len(), 21);
    }
}
