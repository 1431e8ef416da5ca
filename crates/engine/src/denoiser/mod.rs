//! The denoiser: a network between a streaming STFT and its inverse.
//!
//! Nothing is resampled. A window of the model's duration has the model's bin spacing at any rate, so the input's own
//! spectrum is cut or padded to the model's bins.

mod framing;
mod stream;
mod transform;

use auricle_signal::stft::{Padding, StftConfig};
use serde::Deserialize;

pub use self::stream::DenoiserStream;
use self::transform::Transform;
use crate::layout::Layout;
use crate::network::{MOST_FFT_SAMPLES, MOST_LOOK_AHEAD_FRAMES, Network};
use crate::{Error, ModelFile};

/// The rate of most speech, at which [`Denoiser::pretrained`] starts a plain stream whichever model ships.
const SPEECH_HZ: u32 = 16_000;

#[derive(Clone, Copy, Deserialize)]
struct Settings {
    sample_rate: u32,
    stft: StftConfig,
    /// A step's output belongs to the frame this many steps earlier.
    #[serde(default)]
    look_ahead_frames: usize,
}

/// A loaded denoiser. Its clones and streams share the weights.
#[derive(Clone)]
pub struct Denoiser {
    network: Network,
    settings: Settings,
    stream_hz: u32,
}

impl Denoiser {
    /// The one that ships with Auricle.
    pub fn pretrained() -> Result<Self, Error> {
        Ok(Self { stream_hz: SPEECH_HZ, ..Self::new(&ModelFile::pretrained_denoiser())? })
    }

    /// From an exported model.
    pub fn new(file: &ModelFile) -> Result<Self, Error> {
        let (network, settings): (_, Settings) = Network::load(file, "denoiser")?;
        let Settings { sample_rate, stft, look_ahead_frames } = settings;
        let centred = stft.padding == Padding::Zeros && stft.window_samples == stft.fft_samples;
        let fits = centred && look_ahead_frames <= MOST_LOOK_AHEAD_FRAMES;
        network.check(&stft, sample_rate, [stft.bins().saturating_mul(2); 2], fits)?;
        Ok(Self { network, settings, stream_hz: sample_rate })
    }

    /// The rate that [`stream`](Self::stream) takes, in Hz: the model's own, or 16,000 after [`pretrained`](Self::pretrained).
    pub fn sample_rate(&self) -> u32 {
        self.stream_hz
    }

    /// The [delay](DenoiserStream::delay_samples) of such a stream.
    pub fn delay_samples(&self) -> usize {
        stream::delay_samples(&self.stft_at(self.stream_hz), self.settings.look_ahead_frames)
    }

    /// Starts on one channel at [`sample_rate`](Self::sample_rate).
    pub fn stream(&self) -> Result<DenoiserStream, Error> {
        self.stream_at(self.stream_hz, 1)
    }

    /// Starts on a recording with interleaved channels, each of which is cleaned alone.
    pub fn stream_at(&self, rate_hz: u32, channels: usize) -> Result<DenoiserStream, Error> {
        let layout = Layout::new(rate_hz, channels)?;
        let stft = self.stft_at(rate_hz);
        if stft.fft_samples > MOST_FFT_SAMPLES {
            return Err(Error::Misuse(format!(
                "the sample rate is {rate_hz} Hz, too high for this model's long window"
            )));
        }
        let transform = Transform::new(stft, &self.settings.stft);
        Ok(DenoiserStream::new(&self.network, layout, transform, self.settings.look_ahead_frames))
    }

    /// Cleans a whole recording. The result has its length and alignment.
    pub fn enhance(&self, samples: &[f32], rate_hz: u32, channels: usize) -> Result<Vec<f32>, Error> {
        self.stream_at(rate_hz, channels)?.enhance(samples)
    }

    fn stft_at(&self, rate_hz: u32) -> StftConfig {
        framing::at_rate(self.settings.stft, self.settings.sample_rate, rate_hz)
    }
}
