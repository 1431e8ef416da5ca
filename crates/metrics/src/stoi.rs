//! STOI (Taal, Hendriks, Heusdens and Jensen, 2011) and extended STOI (Jensen and Taal, 2016).

use std::ops::Range;

use crate::frames::{Framing, PowerSpectrum, dot, mean};
use crate::input::{Error, NARROW_BAND_RATE, Result, check_pair, check_rate};
use crate::polyphase::Polyphase;

const RATE: u32 = 10_000;
const FRAME_SAMPLES: usize = 256;
const HOP_SAMPLES: usize = 128;
const FFT_SIZE: usize = 512;
const BANDS: usize = 15;
const LOWEST_CENTRE_HZ: f64 = 150.0;
/// Envelopes are compared over 384 ms.
const SEGMENT_FRAMES: usize = 30;
/// Frames this far below the loudest clean frame hold no speech.
const SPEECH_RANGE_DB: f64 = 40.0;
/// STOI clips the estimate so that no cell's signal-to-distortion ratio is below this.
const LOWEST_SDR_DB: f64 = -15.0;

/// Band envelopes over one segment.
type Segment = [[f64; SEGMENT_FRAMES]; BANDS];

/// Both intelligibility measures. Each is near 0 for unintelligible speech and 1 for the reference itself.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Intelligibility {
    /// Short-time objective intelligibility.
    pub stoi: f64,
    /// Its extension to modulated noise.
    pub estoi: f64,
}

/// STOI alone. [`intelligibility`] gives both measures for the same work.
pub fn stoi(clean: &[f32], estimate: &[f32], rate: u32) -> Result<f64> {
    Ok(intelligibility(clean, estimate, rate)?.stoi)
}

/// Extended STOI alone. [`intelligibility`] gives both measures for the same work.
pub fn estoi(clean: &[f32], estimate: &[f32], rate: u32) -> Result<f64> {
    Ok(intelligibility(clean, estimate, rate)?.estoi)
}

/// STOI and extended STOI, which share their resampling and band analysis.
pub fn intelligibility(clean: &[f32], estimate: &[f32], rate: u32) -> Result<Intelligibility> {
    check_rate(rate, NARROW_BAND_RATE)?;
    check_pair(clean, estimate)?;
    let resampler = Polyphase::new(rate, RATE);
    let framing = Framing::new(FRAME_SAMPLES, HOP_SAMPLES);
    let clean = resampler.apply(clean);
    let speech = speech_frames(&framing, &clean);
    let clean = envelopes(&framing, &join(&framing, &clean, &speech));
    let estimate = envelopes(&framing, &join(&framing, &resampler.apply(estimate), &speech));
    if clean.len() < SEGMENT_FRAMES {
        return Err(Error::TooShort { needed_ms: 410 });
    }

    let (mut plain, mut extended) = (Vec::new(), Vec::new());
    for (clean, estimate) in clean.windows(SEGMENT_FRAMES).zip(estimate.windows(SEGMENT_FRAMES)) {
        let (clean, estimate) = (by_band(clean), by_band(estimate));
        plain.push(clipped_correlation(&clean, &estimate));
        extended.push(spectral_correlation(&clean, &estimate));
    }
    Ok(Intelligibility { stoi: mean(&plain), estoi: mean(&extended) })
}

/// The reference implementation leaves out a frame that ends exactly with the signal.
fn frame_count(samples: &[f32]) -> usize {
    samples.len().saturating_sub(FRAME_SAMPLES).div_ceil(HOP_SAMPLES)
}

fn speech_frames(framing: &Framing, clean: &[f32]) -> Vec<usize> {
    let energy = |frame: Vec<f64>| dot(&frame, &frame);
    let energies: Vec<f64> = (0..frame_count(clean)).map(|index| energy(framing.frame(clean, index))).collect();
    let floor = energies.iter().copied().fold(0.0, f64::max) * 10f64.powf(-SPEECH_RANGE_DB / 10.0);
    (0..energies.len()).filter(|&index| energies[index] > floor).collect()
}

/// Overlaps and adds the chosen frames, closing the gaps between them.
fn join(framing: &Framing, samples: &[f32], chosen: &[usize]) -> Vec<f32> {
    let mut joined = vec![0.0; (chosen.len() + 1) * HOP_SAMPLES];
    for (place, &index) in chosen.iter().enumerate() {
        for (sum, sample) in joined[place * HOP_SAMPLES..].iter_mut().zip(framing.frame(samples, index)) {
            *sum += sample as f32;
        }
    }
    joined
}

/// The magnitude of each third-octave band in each frame.
fn envelopes(framing: &Framing, samples: &[f32]) -> Vec<[f64; BANDS]> {
    let edge = |sixths: f64| (LOWEST_CENTRE_HZ * (sixths / 6.0).exp2() * FFT_SIZE as f64 / f64::from(RATE)).round();
    let bands: [Range<usize>; BANDS] =
        std::array::from_fn(|band| edge(2.0 * band as f64 - 1.0) as usize..edge(2.0 * band as f64 + 1.0) as usize);
    let mut spectrum = PowerSpectrum::new(FFT_SIZE);
    (0..frame_count(samples))
        .map(|index| {
            let power = spectrum.of(&framing.frame(samples, index));
            std::array::from_fn(|band| power[bands[band].clone()].iter().sum::<f64>().sqrt())
        })
        .collect()
}

fn by_band(frames: &[[f64; BANDS]]) -> Segment {
    std::array::from_fn(|band| std::array::from_fn(|frame| frames[frame][band]))
}

/// Zero mean and unit length, so that a dot product is a correlation. A constant becomes zeros.
fn standardised<const N: usize>(values: [f64; N]) -> [f64; N] {
    let centre = mean(&values);
    let centred = values.map(|value| value - centre);
    let scale = 1.0 / (dot(&centred, &centred).sqrt() + f64::EPSILON);
    centred.map(|value| value * scale)
}

fn clipped_correlation(clean: &Segment, estimate: &Segment) -> f64 {
    let ceiling = 1.0 + 10f64.powf(-LOWEST_SDR_DB / 20.0);
    let correlations = clean.iter().zip(estimate).map(|(clean, estimate)| {
        let gain = dot(clean, clean).sqrt() / (dot(estimate, estimate).sqrt() + f64::EPSILON);
        let clipped: [f64; SEGMENT_FRAMES] = std::array::from_fn(|n| (estimate[n] * gain).min(clean[n] * ceiling));
        dot(&standardised(*clean), &standardised(clipped))
    });
    correlations.sum::<f64>() / BANDS as f64
}

fn spectral_correlation(clean: &Segment, estimate: &Segment) -> f64 {
    let (clean, estimate) = (clean.map(standardised), estimate.map(standardised));
    let column = |segment: &Segment, frame: usize| standardised::<BANDS>(std::array::from_fn(|b| segment[b][frame]));
    let correlations = (0..SEGMENT_FRAMES).map(|frame| dot(&column(&clean, frame), &column(&estimate, frame)));
    correlations.sum::<f64>() / SEGMENT_FRAMES as f64
}
