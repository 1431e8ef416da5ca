//! A waveform for a magnitude spectrogram, by the fast Griffin-Lim algorithm (Perraudin, Balazs and Søndergaard, 2013).

use std::f32::consts::TAU;

use crate::Complex32;
use crate::random::{between, stream};
use crate::stft::Stft;

/// How far each estimate is pushed on past the last. At 0 this would be the plain algorithm.
const MOMENTUM: f32 = 0.99;

/// `length` samples whose spectrogram has about these `frames × bins` magnitudes. The same input gives the same samples.
pub fn reconstruct(stft: &Stft, magnitudes: &[f32], length: usize, iterations: usize) -> Vec<f32> {
    with_momentum(stft, magnitudes, length, iterations, MOMENTUM)
}

fn with_momentum(stft: &Stft, magnitudes: &[f32], length: usize, iterations: usize, momentum: f32) -> Vec<f32> {
    let mut rng = stream(0, "first phases", 0);
    let mut spectrum: Vec<_> =
        magnitudes.iter().map(|&magnitude| Complex32::from_polar(magnitude, between(&mut rng, [0.0, TAU]))).collect();
    let mut previous = vec![Complex32::ZERO; spectrum.len()];
    for _ in 0..iterations {
        let consistent = stft.forward(&stft.inverse(&spectrum, length));
        for ((bin, magnitude), (now, before)) in
            spectrum.iter_mut().zip(magnitudes).zip(consistent.iter().zip(&previous))
        {
            let pushed = now + (now - before) * momentum;
            *bin = pushed * (magnitude / (pushed.norm_sqr().sqrt() + 1e-16));
        }
        previous = consistent;
    }
    stft.inverse(&spectrum, length)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stft::{Padding, StftConfig, Window};

    #[test]
    fn it_finds_the_magnitudes_sooner_than_the_plain_algorithm() {
        let (window, padding) = (Window::Hann, Padding::Zeros);
        let stft = Stft::new(StftConfig { fft_samples: 512, window_samples: 400, hop_samples: 100, window, padding });
        let glide = |n: f32| (1..8).map(|k| (k as f32 * (0.06 * n + 2e-6 * n * n)).sin() / k as f32).sum();
        let signal: Vec<f32> = (0..8037).map(|n| glide(n as f32)).collect();
        let magnitudes = |samples: &[f32]| stft.forward(samples).iter().map(|bin| bin.norm()).collect::<Vec<_>>();
        let wanted = magnitudes(&signal);
        let error = |samples: Vec<f32>| {
            assert_eq!(samples.len(), signal.len());
            let squares: f32 = magnitudes(&samples).iter().zip(&wanted).map(|(a, b)| (a - b).powi(2)).sum();
            (squares / wanted.iter().map(|a| a * a).sum::<f32>()).sqrt()
        };
        let fast = error(reconstruct(&stft, &wanted, signal.len(), 48));
        let plain = error(with_momentum(&stft, &wanted, signal.len(), 48, 0.0));
        assert!(fast < 0.12 && fast < 0.8 * plain, "{fast} and {plain}");
        assert_eq!(reconstruct(&stft, &[0.0; 257], 7, 3), [0.0; 7]);
    }
}
