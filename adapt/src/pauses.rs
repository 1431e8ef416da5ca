//! A place's noise, from the pauses of its recordings.

use std::f32::consts::FRAC_PI_2;
use std::ops::Range;

use auricle_engine::Detection;
use auricle_signal::mix;

/// Speech that got into the noise would teach a model to remove speech, so a pause must be a sure one.
const PAUSE_BELOW: f32 = 0.3;
/// What is left out after speech, for its echo, and before it, for a soft start.
const MARGINS_S: [f64; 2] = [0.2, 0.1];
const SHORTEST_S: f64 = 0.15;
const CROSSFADE_S: f32 = 0.02;
/// A gate's or an editor's silence holds no noise to learn.
const SILENT_DB: f32 = -85.0;

/// The stretches of `samples` that have noise alone.
pub fn find(samples: &[f32], rate_hz: u32, detections: &[Detection]) -> Vec<Range<usize>> {
    let is_pause = |detection: &Detection| detection.speech_prob < PAUSE_BELOW;
    let at = |time_s: f64| ((time_s * f64::from(rate_hz)) as usize).min(samples.len());
    let runs = detections.chunk_by(|a, b| is_pause(a) == is_pause(b)).filter(|run| is_pause(&run[0]));
    let times_s = runs.map(|run| run[0].time_s + MARGINS_S[0]..run[run.len() - 1].time_s - MARGINS_S[1]);
    let ranges =
        times_s.filter(|times| times.end - times.start >= SHORTEST_S).map(|times| at(times.start)..at(times.end));
    ranges.filter(|range| mix::power(&samples[range.clone()]) > mix::db_to_gain(SILENT_DB).powi(2)).collect()
}

/// Adds `pause` to the end of `noise`, with no click and no dip in power.
pub fn append(noise: &mut Vec<f32>, pause: &[f32], rate_hz: u32) {
    let overlap = ((CROSSFADE_S * rate_hz as f32) as usize).min(noise.len()).min(pause.len());
    let start = noise.len() - overlap;
    for (index, (old, new)) in noise[start..].iter_mut().zip(pause).enumerate() {
        let (rising, falling) = (FRAC_PI_2 * index as f32 / overlap as f32).sin_cos();
        *old = *old * falling + new * rising;
    }
    noise.extend_from_slice(&pause[overlap..]);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pause_keeps_clear_of_speech_and_of_digital_silence() {
        // Speech from 1 to 2 s and from 2.25 to 3 s, then noise, speech and silence for a second each.
        let is_speech = |tick: i32| [100..200, 225..300, 400..500].iter().any(|range| range.contains(&tick));
        let detection = |tick| Detection { time_s: f64::from(tick) / 100.0, speech_prob: is_speech(tick).into() };
        let detections: Vec<_> = (0..600).map(detection).collect();
        let samples = [vec![0.01; 500], vec![0.0; 100]].concat();
        assert_eq!(find(&samples, 100, &detections), [20..89, 320..389]);
    }
}
