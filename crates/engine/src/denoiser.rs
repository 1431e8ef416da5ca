//! The denoiser: a network between a streaming STFT and its inverse.

use auricle_signal::Complex32;
use auricle_signal::stft::{Padding, Stft, StftConfig};
use auricle_signal::synthesis::Synthesis;
use auricle_signal::windows::Windows;
use serde::Deserialize;

use crate::network::{Network, Run};
use crate::{Error, ModelFile};

#[derive(Deserialize)]
struct Settings {
    sample_rate: u32,
    stft: StftConfig,
}

/// A loaded denoiser.
pub struct Denoiser {
    network: Network,
    sample_rate: u32,
    /// The model's transform, and the same for a window that has been cut out already.
    stft: Stft,
    one_window: Stft,
}

impl Denoiser {
    /// The one that ships with Auricle.
    pub fn pretrained() -> Result<Self, Error> {
        Self::new(&ModelFile::pretrained_denoiser())
    }

    /// From an exported model.
    pub fn new(file: &ModelFile) -> Result<Self, Error> {
        let (network, Settings { sample_rate, stft }) = Network::load(file, "denoiser")?;
        let centred = stft.padding == Padding::Zeros && stft.window_samples == stft.fft_samples;
        network.check(&stft, sample_rate, [stft.bins().saturating_mul(2); 2], centred)?;
        Ok(Self {
            network,
            sample_rate,
            stft: Stft::new(stft),
            one_window: Stft::new(StftConfig { padding: Padding::None, ..stft }),
        })
    }

    /// The rate of the samples that it takes and gives, in Hz.
    pub fn sample_rate(&self) -> u32 {
        self.sample_rate
    }

    /// The most samples that a stream holds back: its algorithmic delay.
    pub fn delay_samples(&self) -> usize {
        self.stft.config().window_samples
    }

    /// Starts on a recording.
    pub fn stream(&self) -> Result<DenoiserStream<'_>, Error> {
        let config = self.stft.config();
        Ok(DenoiserStream {
            denoiser: self,
            run: self.network.start()?,
            windows: Windows::new(config.window_samples, config.hop_samples, config.lead_samples()),
            synthesis: self.stft.synthesis(),
            held_samples: 0,
        })
    }
}

/// One channel that is being cleaned. Output sample `n` is input sample `n`: the delay is in when it is given.
pub struct DenoiserStream<'a> {
    denoiser: &'a Denoiser,
    run: Run<'a>,
    windows: Windows,
    synthesis: Synthesis,
    held_samples: usize,
}

impl DenoiserStream<'_> {
    /// Takes the next samples, and appends to `output` those that are ready.
    pub fn push(&mut self, samples: &[f32], output: &mut Vec<f32>) -> Result<(), Error> {
        let before = output.len();
        self.windows.push(samples, |window| {
            let mut bins =
                self.denoiser.one_window.forward(&window.iter().copied().map(crate::usable).collect::<Vec<_>>());
            let planes: Vec<_> = bins.iter().map(|bin| bin.re).chain(bins.iter().map(|bin| bin.im)).collect();
            let (re, im) = self.run.step(&planes)?.split_at(bins.len());
            // Silence stays silent, even through a network that maps spectra and has a bias.
            if planes.iter().any(|&value| value != 0.0) {
                bins.iter_mut().zip(re.iter().zip(im)).for_each(|(bin, (&re, &im))| *bin = Complex32 { re, im });
            }
            self.synthesis.push(&bins, output);
            Ok(())
        })?;
        self.held_samples = self.held_samples + samples.len() - (output.len() - before);
        Ok(())
    }

    /// Appends the rest, so that the output is as long as the input.
    pub fn finish(mut self, output: &mut Vec<f32>) -> Result<(), Error> {
        let length = output.len() + self.held_samples;
        self.push(&vec![0.0; self.denoiser.delay_samples()], output)?;
        output.truncate(length);
        Ok(())
    }
}
