//! Squared errors between two complex spectra, each given as its real and its imaginary plane.

use crate::dispatch::vectorised;
use crate::math::{dot, exp, ln};

/// What is compared.
#[derive(Clone, Copy)]
pub struct Spectra<'a> {
    /// The spectrum that takes a gradient.
    pub estimate: [&'a [f32]; 2],
    /// The other.
    pub target: [&'a [f32]; 2],
    /// The values in a frame.
    pub bins: usize,
    /// The power to which magnitudes are raised.
    pub compression: f32,
    /// Added to each squared magnitude.
    pub power_floor: f32,
}

/// One bin, with its magnitude compressed.
#[derive(Clone, Copy)]
struct Bin {
    power: f32,
    gain: f32,
    magnitude: f32,
}

impl<'a> Spectra<'a> {
    #[inline(always)]
    fn frame(&self, index: usize) -> [&'a [f32]; 4] {
        let (start, bins, [re, im], [target_re, target_im]) =
            (index * self.bins, self.bins, self.estimate, self.target);
        [&re[start..][..bins], &im[start..][..bins], &target_re[start..][..bins], &target_im[start..][..bins]]
    }

    #[inline(always)]
    fn bin(&self, re: f32, im: f32) -> Bin {
        let power = re.mul_add(re, im.mul_add(im, self.power_floor));
        let gain = exp(ln(power) * (0.5 * self.compression - 0.5));
        Bin { power, gain, magnitude: power.sqrt() * gain }
    }
}

vectorised! {
    /// Each frame's three sums of squared errors: of the compressed values, of their magnitudes, and of the plain values.
    pub fn forward(sums: &mut [[f32; 3]], spectra: Spectra) {
        let bins = spectra.bins;
        let (ones, mut squares) = (vec![1.0; bins], [(); 3].map(|()| vec![0.0; bins]));
        for (index, sums) in sums.iter_mut().enumerate() {
            let [re, im, target_re, target_im] = spectra.frame(index);
            let [complex, magnitude, plain] = squares.each_mut().map(|squares| &mut squares[..bins]);
            for at in 0..bins {
                let (ours, theirs) = (spectra.bin(re[at], im[at]), spectra.bin(target_re[at], target_im[at]));
                complex[at] = (re[at] * ours.gain - target_re[at] * theirs.gain).powi(2)
                    + (im[at] * ours.gain - target_im[at] * theirs.gain).powi(2);
                magnitude[at] = (ours.magnitude - theirs.magnitude).powi(2);
                plain[at] = (re[at] - target_re[at]).powi(2) + (im[at] - target_im[at]).powi(2);
            }
            *sums = [dot(complex, &ones), dot(magnitude, &ones), dot(plain, &ones)];
        }
    }
}

vectorised! {
    /// Writes the gradients of the estimate's planes from those of the sums.
    pub fn backward(d_re: &mut [f32], d_im: &mut [f32], d_sums: &[[f32; 3]], spectra: Spectra) {
        let (bins, compression) = (spectra.bins, spectra.compression);
        for (index, &[d_complex, d_magnitude, d_plain]) in d_sums.iter().enumerate() {
            let [re, im, target_re, target_im] = spectra.frame(index);
            let (d_re, d_im) = (&mut d_re[index * bins..][..bins], &mut d_im[index * bins..][..bins]);
            for at in 0..bins {
                let (ours, theirs) = (spectra.bin(re[at], im[at]), spectra.bin(target_re[at], target_im[at]));
                let pull_re = d_complex * ours.gain * (re[at] * ours.gain - target_re[at] * theirs.gain);
                let pull_im = d_complex * ours.gain * (im[at] * ours.gain - target_im[at] * theirs.gain);
                // What reaches both planes through the power.
                let radial = ((compression - 1.0) * (pull_re * re[at] + pull_im * im[at])
                    + compression * d_magnitude * ours.magnitude * (ours.magnitude - theirs.magnitude))
                    / ours.power;
                d_re[at] = 2.0 * (pull_re + radial * re[at] + d_plain * (re[at] - target_re[at]));
                d_im[at] = 2.0 * (pull_im + radial * im[at] + d_plain * (im[at] - target_im[at]));
            }
        }
    }
}
