//! Power spectra of several frames side by side.
//!
//! A real FFT is a complex one of half the size, and then a pass that pairs each bin with its mirror image. Within one
//! frame that pass takes longer than the FFT, as it doesn't vectorise. Across frames it does.

use std::array;
use std::f64::consts::TAU;
use std::sync::Arc;

use multiversion::multiversion;
use rustfft::{Fft, FftPlanner};

use crate::Complex32;
use crate::convention::{Convention, prepare_as_kaldi};
use crate::stft::{Padding, StftConfig};

/// How many frames go side by side. None affects another.
pub(crate) const LANES: usize = 8;

/// One value of each of those frames.
pub(crate) type Lanes = [f32; LANES];

#[derive(Clone)]
pub(crate) struct PowerSpectra {
    config: StftConfig,
    window: Vec<f32>,
    /// Where the window lies within the FFT's samples. That changes only the powers' rounding.
    offset: usize,
    is_kaldi: bool,
    /// Of half a frame's size, on its samples in pairs; of its whole size if that is odd.
    fft: Arc<dyn Fft<f32>>,
    /// The twiddle factors of the lower half of the bins.
    twiddles: Vec<Complex32>,
}

impl PowerSpectra {
    pub(crate) fn new(config: StftConfig, convention: Convention) -> Self {
        let size = config.fft_samples;
        let twiddle = |bin: usize| {
            let (sin, cos) = (TAU * bin as f64 / size as f64).sin_cos();
            Complex32::new(cos as f32, -sin as f32)
        };
        let fft = FftPlanner::new().plan_fft_forward(if size.is_multiple_of(2) { size / 2 } else { size });
        let offset = if config.padding == Padding::None { 0 } else { (size - config.window_samples) / 2 };
        let mut window = config.padded_window()[offset..][..config.window_samples].to_vec();
        if let Convention::Kaldi { full_scale } = convention {
            crate::mix::scale(&mut window, full_scale);
        }
        let is_kaldi = matches!(convention, Convention::Kaldi { .. });
        Self { config, window, offset, is_kaldi, fft, twiddles: (0..=size / 4).map(twiddle).collect() }
    }

    /// Calls `visit` with the bins of each group of whole windows, in order, and with the number of lanes that hold a frame.
    pub(crate) fn for_each_group(&self, samples: &[f32], mut visit: impl FnMut(&mut [Lanes], usize)) {
        let (config, size, zero) = (&self.config, self.fft.len(), Complex32::default());
        let (mut group, mut powers) = (vec![zero; LANES * size], vec![[0.0; LANES]; config.bins()]);
        let mut scratch = vec![zero; self.fft.get_inplace_scratch_len()];
        let windows = samples.windows(config.window_samples).step_by(config.hop_samples);
        let (paired, mut left, mut lanes) = (size < config.fft_samples, windows.len(), 0);
        let mut frame = vec![0.0; config.fft_samples];
        for heard in windows {
            let windowed = &mut frame[self.offset..][..heard.len()];
            if self.is_kaldi {
                windowed.copy_from_slice(heard);
                prepare_as_kaldi(windowed, &self.window);
            } else {
                windowed.iter_mut().zip(heard).zip(&self.window).for_each(|((out, x), weight)| *out = x * weight);
            }
            let slots = group[lanes * size..][..size].iter_mut();
            if paired {
                slots.zip(frame.as_chunks().0).for_each(|(slot, &[even, odd])| *slot = Complex32::new(even, odd));
            } else {
                slots.zip(&frame).for_each(|(slot, sample)| *slot = Complex32::new(*sample, 0.0));
            }
            (lanes, left) = (lanes + 1, left - 1);
            if lanes == LANES || left == 0 {
                self.fft.process_with_scratch(&mut group[..lanes * size], &mut scratch);
                let spectra = array::from_fn(|lane| &group[lane * size..][..size]);
                if paired {
                    untangle(&self.twiddles, spectra, &mut powers);
                } else {
                    (0..).zip(&mut powers).for_each(|(bin, power)| *power = spectra.map(|bins| bins[bin].norm_sqr()));
                }
                visit(&mut powers, std::mem::take(&mut lanes));
            }
        }
    }
}

/// From the spectra of `even + i × odd` to the powers of the frames themselves.
#[multiversion(targets("x86_64+avx2"))]
fn untangle(twiddles: &[Complex32], spectra: [&[Complex32]; LANES], powers: &mut [Lanes]) {
    let half = spectra[0].len();
    for (bin, twiddle) in twiddles.iter().enumerate() {
        let gather = |at: usize| -> [Lanes; 2] {
            [array::from_fn(|lane| spectra[lane][at].re), array::from_fn(|lane| spectra[lane][at].im)]
        };
        let ([re, im], [mirror_re, mirror_im]) = (gather(bin), gather(if bin == 0 { 0 } else { half - bin }));
        let (mut low, mut high) = ([0.0; LANES], [0.0; LANES]);
        for lane in 0..LANES {
            let even = Complex32::new(re[lane] + mirror_re[lane], im[lane] - mirror_im[lane]);
            let odd = Complex32::new(im[lane] + mirror_im[lane], mirror_re[lane] - re[lane]) * twiddle;
            (low[lane], high[lane]) = (0.25 * (even + odd).norm_sqr(), 0.25 * (even - odd).norm_sqr());
        }
        (powers[bin], powers[half - bin]) = (low, high);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stft::{Stft, Window};

    #[test]
    fn the_powers_are_those_of_the_plain_transform_at_every_size() {
        let samples = crate::noise::white(&mut crate::random::stream(1, "test", 0), 1500);
        for fft_samples in (2..=19).chain([400, 441, 512]) {
            let (window, padding) = (Window::SqrtHann, Padding::None);
            let config = StftConfig { fft_samples, window_samples: fft_samples, hop_samples: 70, window, padding };
            let mut found = Vec::new();
            PowerSpectra::new(config, Convention::Plain).for_each_group(&samples, |powers, lanes| {
                (0..lanes).for_each(|lane| found.extend(powers.iter().map(|bin| bin[lane])));
            });
            let expected: Vec<f32> = Stft::new(config).forward(&samples).iter().map(Complex32::norm_sqr).collect();
            let tolerance = 1e-6 * crate::mix::peak(&expected);
            assert_eq!(found.len(), expected.len(), "{fft_samples}");
            assert!(found.iter().zip(&expected).all(|(a, b)| (a - b).abs() < tolerance), "{fft_samples}");
        }
    }
}
