//! The differentiable twins of `auricle_signal`'s STFT and mel. They share its settings, windows and filter banks.

use auricle_signal::mel::{Convention, MelConfig};
use auricle_signal::stft::{self, Padding, StftConfig};
use auricle_signal::synthesis::MIN_OVERLAP;
use auricle_tensors::{Autocast, Backend, Shared, fused};
use tch::{Kind, Tensor};

use crate::padded::{self, Waves};

/// Keeps the gradient of a magnitude finite at zero.
const TINY_POWER: f64 = 1e-20;

/// A complex spectrogram as two planes of `[batch, frames, bins]`: real arithmetic on planes vectorises far better
/// than libtorch's complex kernels.
pub struct Spectrum {
    /// The real parts.
    pub re: Tensor,
    /// The imaginary parts.
    pub im: Tensor,
}

impl Spectrum {
    /// The squared magnitudes.
    pub fn power(&self) -> Tensor {
        (&self.re * &self.re).addcmul(&self.im, &self.im)
    }

    /// Both planes through `change`.
    #[must_use]
    pub fn map(&self, change: impl Fn(&Tensor) -> Tensor) -> Self {
        Self { re: change(&self.re), im: change(&self.im) }
    }

    /// The complex product of each bin with its like in `other`.
    #[must_use]
    pub fn times(&self, other: &Self) -> Self {
        Self {
            re: &self.re * &other.re - &self.im * &other.im,
            im: (&self.re * &other.im).addcmul(&self.im, &other.re),
        }
    }

    /// Each bin times a real gain.
    #[must_use]
    pub fn scaled(&self, gains: &Tensor) -> Self {
        Self { re: &self.re * gains, im: &self.im * gains }
    }
}

/// The short-time Fourier transform of batches.
pub struct Stft {
    config: StftConfig,
    window: Shared,
    plain: stft::Stft,
    backend: Backend,
}

impl Stft {
    /// Puts the window on the back end's device.
    pub fn new(config: StftConfig, backend: impl Into<Backend>) -> Self {
        let backend = backend.into();
        Self {
            config,
            window: Tensor::from_slice(&config.padded_window()).to_device(backend.device()).into(),
            plain: stft::Stft::new(config),
            backend,
        }
    }

    /// From `[batch, samples]`.
    pub fn forward(&self, samples: &Tensor) -> Spectrum {
        if self.backend.has_kernel_for(samples) && !samples.requires_grad() {
            return self.plainly(samples);
        }
        let (fft, lead) = (self.config.fft_samples as i64, self.config.lead_samples() as i64);
        let padded = match self.config.padding {
            Padding::Zeros => samples.constant_pad_nd([lead, fft - lead]),
            Padding::Reflect => samples.reflection_pad1d([lead, fft - lead]),
            Padding::None => samples.constant_pad_nd([0, fft - self.config.window_samples as i64]),
        };
        self.of_frames(&padded.unfold(1, fft, self.config.hop_samples as i64))
    }

    /// From `[batch, frames, fft_samples]`, which have no window yet.
    fn of_frames(&self, frames: &Tensor) -> Spectrum {
        let mut planes = (frames * &*self.window).fft_rfft(None, -1, "backward").view_as_real().unbind(-1).into_iter();
        let mut plane = || planes.next().expect("a complex number has two parts").contiguous();
        Spectrum { re: plane(), im: plane() }
    }

    /// By the plain twin, which makes no copies between its steps.
    fn plainly(&self, samples: &Tensor) -> Spectrum {
        let shape @ [_, bins] = [self.config.frames(samples.size()[1] as usize), self.config.bins()];
        let [re, im] = fused::planes_of_rows(samples, shape, |row, [re, im]| {
            let mut frames = re.chunks_exact_mut(bins).zip(im.chunks_exact_mut(bins));
            self.plain.for_each_frame(row, |values| {
                let (re, im) = frames.next().expect("the planes have every frame");
                re.iter_mut().zip(im).zip(values).for_each(|((re, im), value)| (*re, *im) = (value.re, value.im));
            });
        });
        Spectrum { re, im }
    }

    /// To `[batch, length]`, by weighted overlap-add. The frames must reach that far.
    pub fn inverse(&self, spectrum: &Spectrum, length: i64) -> Tensor {
        let bins = Tensor::stack(&[&spectrum.re, &spectrum.im], -1).view_as_complex();
        let frames = bins.fft_irfft(self.config.fft_samples as i64, -1, "backward") * &*self.window;
        let squares = self.window.square().expand([1, frames.size()[1], -1], false);
        let cut = |signal: Tensor| signal.narrow(1, self.config.lead_samples() as i64, length);
        cut(self.overlap_add(&frames)) * cut(self.overlap_add(&squares)).clamp_min(f64::from(MIN_OVERLAP)).reciprocal()
    }

    /// Cuts the frames into hop-long pieces, and adds each piece's sequence at its shift.
    fn overlap_add(&self, frames: &Tensor) -> Tensor {
        let hop = self.config.hop_samples as i64;
        let pieces = frames.split(hop, -1);
        let last = pieces.len() as i64 - 1;
        let shifted =
            pieces.iter().zip(0..).map(|(piece, at)| piece.constant_pad_nd([0, hop - piece.size()[2], at, last - at]));
        shifted.reduce(|sum, piece| sum + piece).expect("a frame has samples").flatten(1, 2)
    }
}

/// Mel spectrograms of batches.
pub struct Mel {
    config: MelConfig,
    stft: Stft,
    /// `[bands, bins]`.
    bank: Shared,
}

impl Mel {
    /// Puts the window and the bank on the back end's device.
    pub fn new(config: MelConfig, backend: impl Into<Backend>) -> Self {
        let backend = backend.into();
        let bank =
            Tensor::from_slice(&config.bank()).view([config.bands as i64, -1]).to_device(backend.device()).into();
        Self { config, stft: Stft::new(config.stft, backend), bank }
    }

    /// The bands' levels before any logarithm: `[batch, frames, bands]` from `[batch, samples]`.
    pub fn levels(&self, samples: &Tensor) -> Tensor {
        let _full_precision = Autocast::bf16(samples.device(), false);
        self.bands(&self.stft.forward(samples))
    }

    fn bands(&self, spectrum: &Spectrum) -> Tensor {
        let power = spectrum.power();
        self.stft.backend.linear(&if self.config.power { power } else { (power + TINY_POWER).sqrt() }, &self.bank, None)
    }

    /// The log-mel features in the plain convention.
    pub fn forward(&self, samples: &Tensor) -> Tensor {
        (self.levels(samples) + f64::from(self.config.offset)).log()
    }

    /// The log-mel features in their own convention, and how many frames of each are real.
    pub fn features(&self, waves: &Waves) -> (Tensor, Tensor) {
        let MelConfig { stft, convention, offset, .. } = self.config;
        let [window, hop, lead] = [stft.window_samples, stft.hop_samples, self.config.lead_samples()].map(|n| n as i64);
        let added = match convention {
            _ if stft.padding == Padding::None => hop - window,
            Convention::Plain => hop,
            Convention::Whisper => lead + hop - 1,
            Convention::Kaldi { .. } => hop / 2,
        };
        let frames = (waves.lengths() + added).clamp_min(0).floor_divide_scalar(hop);
        let samples = waves.samples().constant_pad_nd([0, (window - waves.width()).max(0)]);
        let _full_precision = Autocast::bf16(samples.device(), false);
        let levels = match convention {
            Convention::Plain => return (self.forward(&samples), frames),
            Convention::Whisper => {
                let count = self.config.frames(samples.size()[1] as usize) as i64;
                self.levels(&samples.constant_pad_nd([0, 2 * window])).narrow(1, 0, count)
            }
            Convention::Kaldi { full_scale } => self
                .bands(&self.stft.of_frames(&self.kaldi_frames(&(samples * f64::from(full_scale)), waves.lengths()))),
        };
        let logs = levels.clamp_min(f64::from(offset)).log();
        (&logs * padded::mask(&frames, logs.size()[1]).unsqueeze(-1), frames)
    }

    /// `[batch, frames, fft_samples]`: mirrored at each example's own ends, with no offset, and with pre-emphasis.
    fn kaldi_frames(&self, samples: &Tensor, lengths: &Tensor) -> Tensor {
        let stft = self.config.stft;
        let [fft, window, hop] = [stft.fft_samples, stft.window_samples, stft.hop_samples].map(|n| n as i64);
        let covered = (self.config.frames(samples.size()[1] as usize) as i64 - 1) * hop + window;
        let places = Tensor::arange(covered, (Kind::Int64, samples.device())) - self.config.lead_samples() as i64;
        let periods = lengths.clamp_min(1).unsqueeze(1) * 2;
        let folded = places.unsqueeze(0).remainder_tensor(&periods);
        let frames = samples.gather(1, &folded.minimum(&(periods - 1 - &folded)), false).unfold(1, window, hop);
        let centred = &frames - frames.mean_dim(-1, true, Kind::Float);
        let before = Tensor::cat(&[centred.narrow(2, 0, 1), centred.narrow(2, 0, window - 1)], 2);
        let offset = if stft.padding == Padding::None { 0 } else { (fft - window) / 2 };
        (centred - before * f64::from(Convention::PRE_EMPHASIS)).constant_pad_nd([offset, fft - window - offset])
    }
}
