//! Turning speech into a whisper: each frame keeps its formants and its energy, and noise takes the voice's place.

use crate::random::Stream;
use crate::stft::{Padding, Stft, StftConfig, Window};
use crate::{Complex32, mix, noise};

const FRAME_S: f32 = 0.021;

/// `samples` whispered. The spectrum is blurred over `blur_hz` either way, which hides harmonics that are as close,
/// and its power is then raised to `contrast`, which sharpens the formants again.
pub fn whispered(rng: &mut Stream, samples: &[f32], sample_rate: u32, blur_hz: f32, contrast: f32) -> Vec<f32> {
    let size = ((FRAME_S * sample_rate as f32) as usize).next_power_of_two();
    let stft = Stft::new(StftConfig {
        fft_samples: size,
        window_samples: size,
        hop_samples: size / 4,
        window: Window::Hann,
        padding: Padding::Zeros,
    });
    let reach = (blur_hz * size as f32 / sample_rate as f32).ceil() as usize;
    let (mut synthesis, mut whisper) = (stft.synthesis(), Vec::with_capacity(samples.len() + size));
    stft.for_each_frame(samples, |bins| {
        let powers: Vec<f32> = bins.iter().map(Complex32::norm_sqr).collect();
        let mut envelope = blurred(&powers, reach);
        let peak = mix::peak(&envelope).max(f32::MIN_POSITIVE);
        envelope.iter_mut().for_each(|power| *power = (*power / peak).powf(contrast));
        let gain = mix::gain_for(envelope.iter().sum(), powers.iter().sum(), 0.0);
        let breath = noise::white(rng, 2 * bins.len());
        let shaped = envelope.iter().zip(breath.chunks_exact(2));
        let bins = shaped.map(|(power, parts)| Complex32::new(parts[0], parts[1]) * (gain * power.sqrt()));
        synthesis.push(&bins.collect::<Vec<_>>(), &mut whisper);
    });
    synthesis.finish(&mut whisper);
    whisper.resize(samples.len(), 0.0);
    let gain = mix::gain_for(mix::power(&whisper), mix::power(samples), 0.0);
    mix::scale(&mut whisper, gain);
    whisper
}

/// Each value's sum with its neighbours, under a triangle.
fn blurred(values: &[f32], reach: usize) -> Vec<f32> {
    let mut sums = values.to_vec();
    for distance in 1..reach.min(values.len()) {
        let weight = 1.0 - distance as f32 / reach as f32;
        mix::add(&mut sums[distance..], values, weight);
        mix::add(&mut sums, &values[distance..], weight);
    }
    sums
}

#[cfg(test)]
mod tests {
    use std::f32::consts::TAU;

    use super::*;
    use crate::{fourier, random};

    #[test]
    fn a_vowel_loses_its_pitch_and_keeps_its_formant_and_its_pause() {
        let harmonic =
            |k: usize, n: usize| (TAU * (k * n % 128) as f32 / 128.0).sin() / (1 + k.abs_diff(8).pow(2)) as f32;
        let mut vowel: Vec<f32> = (0..16_384).map(|n| (1..30).map(|k| harmonic(k, n)).sum()).collect();
        vowel[12_000..].fill(0.0);
        let whisper = whispered(&mut random::stream(1, "test", 0), &vowel, 16_000, 300.0, 1.2);
        let periodicity = |x: &[f32]| mix::dot(x, &x[128..]) / mix::dot(x, x);
        assert!(periodicity(&vowel) > 0.9 && periodicity(&whisper).abs() < 0.15);
        let bins = fourier::forward(&whisper, 16_384);
        let energy = |bins: &[Complex32]| bins.iter().map(Complex32::norm_sqr).sum::<f32>();
        assert!(energy(&bins[700..1350]) > 0.9 * energy(&bins));
        assert!((mix::power(&whisper) / mix::power(&vowel) - 1.0).abs() < 1e-3 && mix::peak(&whisper[12_600..]) == 0.0);
    }
}
