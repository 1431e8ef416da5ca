//! The pitch of speech, from each frame's autocorrelation and the smoothest path through its peaks (Boersma, 1993).

use std::sync::Arc;

use realfft::{ComplexToReal, RealFftPlanner};

use crate::Complex32;
use crate::stft::{Padding, Stft, StftConfig, Window};

const LOWEST_HZ: f32 = 60.0;
const HIGHEST_HZ: f32 = 500.0;
/// Above this, speech is mostly noise, which would hide the periods.
const CUTOFF_HZ: f32 = 2000.0;
/// The correlation that a frame needs to count as voiced.
const VOICING: f32 = 0.5;
/// A frame below this share of the loudest one's power is silent.
const SILENCE: f32 = 3e-4;
/// What a peak loses for each octave down: twice the period always correlates too.
const OCTAVE_COST: f32 = 0.03;
/// What a path loses for each octave between neighbouring frames, and where voicing starts or stops.
const JUMP_COST: f32 = 0.6;
const ONSET_COST: f32 = 0.2;
const PEAKS: usize = 5;

/// A frame's possible pitch; 0 Hz is unvoiced.
#[derive(Clone, Copy)]
struct Candidate {
    pitch_hz: f32,
    strength: f32,
}

const UNVOICED: Candidate = Candidate { pitch_hz: 0.0, strength: VOICING };

/// A planned tracker, which threads may share.
#[derive(Clone)]
pub struct PitchTracker {
    rate_hz: f32,
    stft: Stft,
    inverse: Arc<dyn ComplexToReal<f32>>,
    /// The weight of each bin's power.
    band: Vec<f32>,
    /// The window's own correlation at each lag in use.
    taper: Vec<f32>,
}

impl PitchTracker {
    /// Frame `t` is centred on sample `t * hop_samples`.
    pub fn new(sample_rate: u32, hop_samples: usize) -> Self {
        let rate_hz = sample_rate as f32;
        let longest_lag = (rate_hz / LOWEST_HZ) as usize + 1;
        let (window_samples, fft_samples) = (3 * longest_lag, (4 * longest_lag + 2).next_multiple_of(128));
        let config =
            StftConfig { fft_samples, window_samples, hop_samples, window: Window::Hann, padding: Padding::Zeros };
        let window = config.padded_window();
        let overlap = |lag: usize| window.iter().zip(&window[lag..]).map(|(a, b)| a * b).sum::<f32>();
        let weight = |hz: f32| if hz < 0.8 * LOWEST_HZ { 0.0 } else { 1.0 / (1.0 + (hz / CUTOFF_HZ).powi(4)) };
        Self {
            rate_hz,
            stft: Stft::new(config),
            inverse: RealFftPlanner::new().plan_fft_inverse(fft_samples),
            band: (0..config.bins()).map(|bin| weight(bin as f32 * rate_hz / fft_samples as f32)).collect(),
            taper: (0..=longest_lag).map(|lag| overlap(lag) / overlap(0)).collect(),
        }
    }

    /// Each frame's pitch in Hz, or 0 where there is none.
    pub fn track(&self, samples: &[f32]) -> Vec<f32> {
        let (mut power, mut correlation) = (self.inverse.make_input_vec(), self.inverse.make_output_vec());
        let (mut scratch, mut frames) = (self.inverse.make_scratch_vec(), Vec::new());
        self.stft.for_each_frame(samples, |bins| {
            let weighted = bins.iter().zip(&self.band).map(|(bin, weight)| Complex32::from(bin.norm_sqr() * weight));
            power.iter_mut().zip(weighted).for_each(|(out, value)| *out = value);
            let done = self.inverse.process_with_scratch(&mut power, &mut correlation, &mut scratch);
            done.expect("the plan made the buffers, and power is real");
            frames.push((correlation[0], self.candidates(&correlation)));
        });
        let floor = SILENCE * frames.iter().map(|(power, _)| *power).fold(0.0, f32::max);
        let audible = frames.into_iter().map(|(power, found)| if power > floor { found } else { vec![UNVOICED] });
        best_path(&audible.collect::<Vec<_>>())
    }

    fn candidates(&self, correlation: &[f32]) -> Vec<Candidate> {
        let normalised: Vec<_> =
            correlation.iter().zip(&self.taper).map(|(r, taper)| r / (correlation[0] * taper)).collect();
        let lags = normalised.array_windows().zip(1..).skip((self.rate_hz / HIGHEST_HZ) as usize);
        let peak = |(&[before, top, after], lag): (&[f32; 3], u16)| {
            (top > before && top >= after && top > VOICING / 2.0).then(|| {
                let shift = 0.5 * (after - before) / (2.0 * top - before - after);
                let pitch_hz = self.rate_hz / (f32::from(lag) + shift);
                Candidate { pitch_hz, strength: top.min(1.0) + OCTAVE_COST * (pitch_hz / LOWEST_HZ).log2() }
            })
        };
        let mut peaks: Vec<_> = lags.filter_map(peak).collect();
        peaks.sort_by(|a, b| b.strength.total_cmp(&a.strength));
        peaks.into_iter().take(PEAKS).chain([UNVOICED]).collect()
    }
}

/// The Viterbi path, by the candidates' strengths less the costs of moving between them.
fn best_path(frames: &[Vec<Candidate>]) -> Vec<f32> {
    let cost = |a: f32, b: f32| match (a > 0.0, b > 0.0) {
        (true, true) => JUMP_COST * (a / b).log2().abs(),
        (false, false) => 0.0,
        _ => ONSET_COST,
    };
    let best = |scores: &mut dyn Iterator<Item = f32>| scores.zip(0..).max_by(|a, b| a.0.total_cmp(&b.0));
    // For each candidate: the score of the best path to it, and that path's candidate in the frame before.
    let mut paths: Vec<Vec<(f32, usize)>> = Vec::with_capacity(frames.len());
    for (at, candidates) in frames.iter().enumerate() {
        let extend = |to: &Candidate| {
            let earlier = at.checked_sub(1).into_iter().flat_map(|before| paths[before].iter().zip(&frames[before]));
            let mut scores = earlier.map(|((score, _), from)| score - cost(from.pitch_hz, to.pitch_hz));
            let (score, from) = best(&mut scores).unwrap_or_default();
            (score + to.strength, from)
        };
        paths.push(candidates.iter().map(extend).collect());
    }
    let (_, mut index) = best(&mut paths.last().into_iter().flatten().map(|(score, _)| *score)).unwrap_or_default();
    let mut track = vec![0.0; frames.len()];
    for at in (0..frames.len()).rev() {
        (track[at], index) = (frames[at][index].pitch_hz, paths[at][index].1);
    }
    track
}

/// The median of a track's voiced frames, if it has any.
pub fn median_hz(track: &[f32]) -> Option<f32> {
    let mut voiced: Vec<_> = track.iter().copied().filter(|&pitch_hz| pitch_hz > 0.0).collect();
    voiced.sort_by(f32::total_cmp);
    voiced.get(voiced.len() / 2).copied()
}

#[cfg(test)]
mod tests {
    use std::f32::consts::TAU;

    use super::*;
    use crate::random::{between, stream};

    #[test]
    fn voices_have_their_pitch_and_noise_and_silence_have_none() {
        for (rate, pitch_hz) in [(16_000, 70.0), (16_000, 133.0), (8_000, 240.0), (44_100, 410.0)] {
            // With no fundamental, as on a telephone.
            let voice = |n: u32| (2..8).map(|k| (TAU * pitch_hz * (k * n) as f32 / rate as f32).sin() / k as f32).sum();
            let mut rng = stream(1, "noise", 0);
            let noise = (0..rate / 2).map(|_| between(&mut rng, [-0.5, 0.5]));
            let samples: Vec<f32> = (0..rate / 2).map(voice).chain(noise).chain((0..rate / 2).map(|_| 0.0)).collect();
            let track = PitchTracker::new(rate, rate as usize / 100).track(&samples);
            assert_eq!(track.len(), 151);
            assert!(track[4..46].iter().all(|found| (found / pitch_hz - 1.0).abs() < 0.005), "{track:?}");
            assert!(track[55..].iter().all(|&found| found == 0.0), "{track:?}");
            assert!((median_hz(&track).unwrap() - pitch_hz).abs() < 1.0);
        }
        assert_eq!(median_hz(&PitchTracker::new(16_000, 160).track(&[])), None);
    }
}
