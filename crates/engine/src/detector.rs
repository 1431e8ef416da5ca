//! The voice activity detector: a network on streaming log-mel frames.

use std::ops::Range;
use std::sync::Arc;

use auricle_audio::Resampler;
use auricle_signal::Detection;
use auricle_signal::mel::{LogMel, MelConfig};
use auricle_signal::stft::Padding;
use auricle_signal::windows::Windows;
use serde::Deserialize;

use crate::layout::Layout;
use crate::network::{Network, Run};
use crate::{Error, ModelFile};

/// The mel bank takes several frames in the time of one. A longer block is cut into parts of this many samples.
const SAMPLES_AT_ONCE: usize = 1 << 14;

#[derive(Deserialize)]
struct Settings {
    mel: MelConfig,
    look_ahead_samples: usize,
}

/// A loaded detector. Its clones and streams share the weights.
#[derive(Clone)]
pub struct Detector {
    network: Network,
    /// For windows that have been cut out already, and laid end to end.
    mel: Arc<LogMel>,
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
        Ok(Self { network, mel: Arc::new(LogMel::new(mel)), hop_samples, look_ahead_samples })
    }

    /// The model's rate, in Hz. Audio at any other is resampled.
    pub fn sample_rate(&self) -> u32 {
        self.mel.config().sample_rate
    }

    /// The distance between two detections, at that rate.
    pub fn hop_samples(&self) -> usize {
        self.hop_samples
    }

    /// The [delay](DetectorStream::delay_samples) of a stream at that rate.
    pub fn delay_samples(&self) -> usize {
        self.look_ahead_samples
    }

    /// Starts on one channel at the model's rate.
    pub fn stream(&self) -> Result<DetectorStream, Error> {
        self.stream_at(self.sample_rate(), 1)
    }

    /// Starts on a recording with interleaved channels. Each is heard alone, and the highest probability counts.
    pub fn stream_at(&self, rate_hz: u32, channels: usize) -> Result<DetectorStream, Error> {
        Ok(self.stream_of(Layout::new(rate_hz, channels)?, 0..channels))
    }

    /// The detections of such a stream for a whole recording.
    pub fn detect(&self, samples: &[f32], rate_hz: u32, channels: usize) -> Result<Vec<Detection>, Error> {
        let (mut stream, mut detections) = (self.stream_at(rate_hz, channels)?, Vec::new());
        stream.push(samples, &mut detections)?;
        stream.finish(&mut detections)?;
        Ok(detections)
    }

    /// A stream that hears only some of the channels.
    pub(crate) fn stream_of(&self, layout: Layout, heard: Range<usize>) -> DetectorStream {
        let span = self.mel.config().stft.window_samples;
        let channel = |index| Channel {
            index,
            resampler: Resampler::new(layout.rate_hz, self.sample_rate()),
            hearing: Hearing {
                windows: Windows::new(span, self.hop_samples, span - self.look_ahead_samples),
                joined: Vec::new(),
                run: self.network.start(),
            },
        };
        DetectorStream {
            detector: self.clone(),
            layout,
            channels: heard.map(channel).collect(),
            highest: Vec::new(),
            given: 0,
            extracted: Vec::new(),
            resampled: Vec::new(),
        }
    }
}

/// A recording that is being detected. There is a detection each hop, from time zero to the recording's end.
pub struct DetectorStream {
    detector: Detector,
    layout: Layout,
    channels: Vec<Channel>,
    /// For each new frame, the highest probability among the channels so far.
    highest: Vec<f32>,
    given: u64,
    /// Space for one channel's samples, at the input's rate and at the model's.
    extracted: Vec<f32>,
    resampled: Vec<f32>,
}

struct Channel {
    index: usize,
    resampler: Resampler,
    hearing: Hearing,
}

/// One channel's way from the model's rate to probabilities.
struct Hearing {
    windows: Windows,
    joined: Vec<f32>,
    run: Run,
}

impl DetectorStream {
    /// The most samples of each channel, from its instant on, that a detection waits for. Resampling is included.
    pub fn delay_samples(&self) -> usize {
        let Detector { hop_samples, look_ahead_samples, .. } = self.detector;
        let [taken, given] = self.channels[0].resampler.block_samples();
        let wait = |frame: usize| {
            let instant = frame * hop_samples;
            let blocks = (instant + look_ahead_samples + given / 2).div_ceil(given);
            blocks * taken - instant * taken / given
        };
        // After this many frames, they lie in the resampler's blocks as the first did.
        (0..given).map(wait).max().unwrap_or(0)
    }

    /// Takes the next samples, and appends to `output` the detections that they complete.
    pub fn push(&mut self, samples: &[f32], output: &mut Vec<Detection>) -> Result<(), Error> {
        self.layout.length(samples)?;
        for block in samples.chunks(SAMPLES_AT_ONCE * self.layout.channels) {
            self.extracted.resize(block.len() / self.layout.channels, 0.0);
            for Channel { index, resampler, hearing } in &mut self.channels {
                self.layout.extract(block, *index, &mut self.extracted);
                self.resampled.clear();
                resampler.push(&self.extracted, &mut self.resampled);
                hearing.push(&self.detector.mel, &self.resampled, &mut self.highest)?;
            }
            self.give(output);
        }
        Ok(())
    }

    /// Appends those up to the recording's end, as if silence followed it.
    pub fn finish(mut self, output: &mut Vec<Detection>) -> Result<(), Error> {
        for Channel { resampler, mut hearing, .. } in std::mem::take(&mut self.channels) {
            let mut rest = Vec::new();
            resampler.finish(&mut rest);
            rest.resize(rest.len() + self.detector.look_ahead_samples, 0.0);
            hearing.push(&self.detector.mel, &rest, &mut self.highest)?;
        }
        self.give(output);
        Ok(())
    }

    fn give(&mut self, output: &mut Vec<Detection>) {
        for speech_prob in self.highest.drain(..) {
            let instant = self.given * self.detector.hop_samples as u64;
            output.push(Detection { time_s: instant as f64 / f64::from(self.detector.sample_rate()), speech_prob });
            self.given += 1;
        }
    }
}

impl Hearing {
    /// Raises `highest` to the probabilities of the frames that these samples complete.
    fn push(&mut self, mel: &LogMel, samples: &[f32], highest: &mut Vec<f32>) -> Result<(), Error> {
        self.joined.clear();
        self.windows.push(samples, |window| {
            self.joined.extend_from_slice(window);
            Ok::<_, Error>(())
        })?;
        if self.joined.is_empty() {
            return Ok(());
        }
        let features = mel.compute(&self.joined);
        let frames = features.chunks_exact(mel.config().bands);
        highest.resize(frames.len(), 0.0);
        for (highest, frame) in highest.iter_mut().zip(frames) {
            *highest = highest.max(self.run.step(frame)?[0]);
        }
        Ok(())
    }
}
