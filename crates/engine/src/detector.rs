//! The voice activity detector: a network on streaming log-mel frames.

use auricle_signal::mel::{LogMel, MelConfig};
use auricle_signal::stft::Padding;
use auricle_signal::windows::Windows;
use serde::Deserialize;

use crate::network::{Network, Run};
use crate::{Error, ModelFile};

pub use auricle_signal::Detection;

/// The mel bank takes several frames in the time of one.
const FRAMES_AT_ONCE: usize = 32;

#[derive(Deserialize)]
struct Settings {
    mel: MelConfig,
    look_ahead_samples: usize,
}

/// A loaded detector.
pub struct Detector {
    network: Network,
    /// For windows that have been cut out already, and laid end to end.
    mel: LogMel,
    hop_samples: usize,
    look_ahead_samples: usize,
}

impl Detector {
    /// The one that ships with Auricle.
    pub fn pretrained() -> Result<Self, Error> {
        Self::new(&ModelFile::pretrained_detector())
    }

    /// From an exported model.
    pub fn new(file: &ModelFile) -> Result<Self, Error> {
        let (network, Settings { mut mel, look_ahead_samples }) = Network::load(file, "detector")?;
        let causal = mel.stft.padding == Padding::None && look_ahead_samples <= mel.stft.window_samples;
        network.check(&mel.stft, mel.sample_rate, [mel.bands, 1], causal)?;
        let hop_samples = std::mem::replace(&mut mel.stft.hop_samples, mel.stft.window_samples);
        Ok(Self { network, mel: LogMel::new(mel), hop_samples, look_ahead_samples })
    }

    /// The rate of the samples that it takes, in Hz.
    pub fn sample_rate(&self) -> u32 {
        self.mel.config().sample_rate
    }

    /// The distance between two detections.
    pub fn hop_samples(&self) -> usize {
        self.hop_samples
    }

    /// How many samples after its instant a detection is given: its algorithmic delay.
    pub fn delay_samples(&self) -> usize {
        self.look_ahead_samples
    }

    /// Starts on a recording.
    pub fn stream(&self) -> Result<DetectorStream<'_>, Error> {
        let span = self.mel.config().stft.window_samples;
        let windows = Windows::new(span, self.hop_samples(), span - self.look_ahead_samples);
        Ok(DetectorStream { detector: self, run: self.network.start()?, windows, frames: 0 })
    }
}

/// One channel that is being detected. There is a detection each hop, from time zero to the recording's end.
pub struct DetectorStream<'a> {
    detector: &'a Detector,
    run: Run<'a>,
    windows: Windows,
    frames: u64,
}

impl DetectorStream<'_> {
    /// Takes the next samples, and appends to `output` the detections that they complete.
    pub fn push(&mut self, samples: &[f32], output: &mut Vec<Detection>) -> Result<(), Error> {
        let (detector, mut joined) = (self.detector, Vec::new());
        for block in samples.chunks(FRAMES_AT_ONCE * detector.hop_samples) {
            joined.clear();
            self.windows.push(block, |window| {
                joined.extend(window.iter().copied().map(crate::usable));
                Ok::<_, Error>(())
            })?;
            for features in detector.mel.compute(&joined).chunks_exact(detector.mel.config().bands) {
                let time_s = (self.frames * detector.hop_samples as u64) as f64 / f64::from(detector.sample_rate());
                output.push(Detection { time_s, speech_prob: self.run.step(features)?[0] });
                self.frames += 1;
            }
        }
        Ok(())
    }

    /// Appends those up to the recording's end, as if silence followed it.
    pub fn finish(mut self, output: &mut Vec<Detection>) -> Result<(), Error> {
        self.push(&vec![0.0; self.detector.look_ahead_samples], output)
    }
}
