//! The GSM 06.10 full-rate codec, at 13 kbit/s: linear prediction, a long-term predictor, and regular pulses.
//!
//! It has the standard's frames, filters and quantisers, in floating point. So it does to speech what a telephone
//! does, but not to the bit, and it writes no bit stream.

use crate::mix::dot;

const FRAME: usize = 160;
const SUBFRAME: usize = 40;
const ORDER: usize = 8;
const EMPHASIS: f32 = 0.86;

/// Each log-area ratio's scale and offset, and half the number of its codes.
const RATIO_CODES: [[f32; 3]; ORDER] = [
    [20.0, 0.0, 32.0],
    [20.0, 0.0, 32.0],
    [20.0, 4.0, 16.0],
    [20.0, -5.0, 16.0],
    [13.637, 0.184, 8.0],
    [15.0, -3.5, 8.0],
    [8.334, -0.666, 4.0],
    [8.824, -2.235, 4.0],
];
/// Up to each of these samples, a frame's own ratios have this weight beside the last frame's.
const BLENDS: [(usize, f32); 4] = [(13, 0.25), (27, 0.5), (40, 0.75), (FRAME, 1.0)];

const LONGEST_LAG: usize = 120;
/// Up to each of these measured gains, the long-term predictor takes that one.
const LAG_GAINS: [(f32, f32); 4] = [(0.2, 0.1), (0.5, 0.35), (0.8, 0.65), (f32::INFINITY, 1.0)];
/// The low-pass before every third sample is kept, in 8,192ths.
const WEIGHTING: [f32; 11] = [-134.0, -374.0, 0.0, 2054.0, 5741.0, 8192.0, 5741.0, 2054.0, 0.0, -374.0, -134.0];
const PULSES: usize = 13;

/// `samples` encoded and decoded again, with no delay. The standard's rate is 8 kHz.
pub fn round_trip(samples: &[f32]) -> Vec<f32> {
    // The codec works at half of the 16-bit scale.
    const SCALE: f32 = 16_384.0;
    let before = [0.0].iter().chain(samples);
    let mut signal: Vec<f32> =
        samples.iter().zip(before).map(|(now, before)| SCALE * (now - EMPHASIS * before)).collect();
    signal.resize(samples.len().next_multiple_of(FRAME), 0.0);

    let (mut last_ratios, mut excitation) = ([0.0; ORDER], vec![0.0; LONGEST_LAG]);
    let (mut analysis, mut synthesis) = (Lattice::default(), Lattice::default());
    for frame in signal.chunks_exact_mut(FRAME) {
        let ratios = coded_ratios(frame);
        let filters = BLENDS.map(|(_, own)| {
            std::array::from_fn(|index| reflection(own * ratios[index] + (1.0 - own) * last_ratios[index]))
        });
        let filter = |n: usize| &filters[BLENDS.partition_point(|&(end, _)| end <= n)];
        frame.iter_mut().enumerate().for_each(|(n, sample)| *sample = analysis.whiten(filter(n), *sample));
        for residual in frame.chunks_exact_mut(SUBFRAME) {
            code_residual(residual, &excitation[excitation.len() - LONGEST_LAG..]);
            excitation.extend_from_slice(residual);
        }
        frame.iter_mut().enumerate().for_each(|(n, sample)| *sample = synthesis.colour(filter(n), *sample));
        last_ratios = ratios;
    }

    let restored = signal[..samples.len()].iter().scan(0.0, |last, sample| {
        *last = sample / SCALE + EMPHASIS * *last;
        Some(last.clamp(-1.0, 1.0))
    });
    restored.collect()
}

/// A frame's log-area ratios as the decoder gets them, by Levinson's recursion.
fn coded_ratios(frame: &[f32]) -> [f32; ORDER] {
    let lags: [f64; ORDER + 1] = std::array::from_fn(|lag| dot(frame, &frame[lag..]).into());
    let (mut taps, mut error) = ([0.0; ORDER + 1], lags[0] * 1.00001 + 1e-9);
    taps[0] = 1.0;
    std::array::from_fn(|index| {
        let order = index + 1;
        let unexplained: f64 = (0..order).map(|tap| taps[tap] * lags[order - tap]).sum();
        let (reflection, earlier) = ((-unexplained / error).clamp(-0.999, 0.999), taps);
        (1..=order).for_each(|tap| taps[tap] += reflection * earlier[order - tap]);
        error *= 1.0 - reflection * reflection;

        let size = reflection.abs() as f32;
        let ratio = size.max(2.0 * size - 0.675).max(8.0 * size - 6.375).copysign(reflection as f32);
        let [scale, offset, half] = RATIO_CODES[index];
        ((scale * ratio + offset).round().clamp(-half, half - 1.0) - offset) / scale
    })
}

fn reflection(ratio: f32) -> f32 {
    let size = ratio.abs();
    size.min(0.5 * size + 0.3375).min(0.125 * size + 0.796_875).min(0.9999).copysign(ratio)
}

/// Replaces a subframe's residual by the decoder's: the likeliest stretch of the `past`, and thirteen coarse pulses.
fn code_residual(residual: &mut [f32], past: &[f32]) {
    let matches = past.windows(SUBFRAME).map(|stretch| (dot(residual, stretch), stretch));
    let (likeness, stretch) = matches.max_by(|a, b| a.0.total_cmp(&b.0)).expect("the past is longer than a subframe");
    let measured = likeness / (dot(stretch, stretch) + 1e-9);
    let gain = LAG_GAINS[LAG_GAINS.partition_point(|&(limit, _)| limit < measured)].1;

    let mut rest = [0.0; SUBFRAME + WEIGHTING.len() - 1];
    for ((rest, sample), before) in rest[WEIGHTING.len() / 2..].iter_mut().zip(&mut *residual).zip(stretch) {
        *rest = *sample - gain * before;
        *sample = gain * before;
    }
    let pulses =
        |grid: usize| -> [f32; PULSES] { std::array::from_fn(|n| dot(&rest[grid + 3 * n..], &WEIGHTING) / 8192.0) };
    let grids = (0..4).map(|grid| (grid, pulses(grid)));
    let (grid, pulses) = grids.max_by(|a, b| dot(&a.1, &a.1).total_cmp(&dot(&b.1, &b.1))).expect("there are grids");

    // The largest pulse has six bits: eight steps for each doubling, and none under 32. Each pulse then has three.
    let peak = crate::mix::peak(&pulses).min(32_767.0);
    let step = (peak.max(256.0).log2().floor() - 3.0).exp2();
    let limit = ((peak / step).floor() + 1.0) * step;
    for (sample, pulse) in residual[grid..].iter_mut().step_by(3).zip(pulses) {
        *sample += ((4.0 * pulse / limit).floor().clamp(-4.0, 3.0) + 0.5) * limit / 4.0;
    }
}

/// The state of the predictor's filter, or of its inverse.
#[derive(Default)]
struct Lattice([f32; ORDER + 1]);

impl Lattice {
    fn whiten(&mut self, reflections: &[f32; ORDER], sample: f32) -> f32 {
        let (mut forward, mut backward) = (sample, sample);
        for (held, reflection) in self.0.iter_mut().zip(reflections) {
            let before = std::mem::replace(held, backward);
            (forward, backward) = (forward + reflection * before, before + reflection * forward);
        }
        forward
    }

    fn colour(&mut self, reflections: &[f32; ORDER], mut sample: f32) -> f32 {
        for (stage, reflection) in reflections.iter().enumerate().rev() {
            sample -= reflection * self.0[stage];
            self.0[stage + 1] = self.0[stage] + reflection * sample;
        }
        self.0[0] = sample;
        sample
    }
}
