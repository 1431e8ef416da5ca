//! A detector on audio of any length.

use anyhow::Result;
use auricle_signal::Detection;
use auricle_signal::patch::{Patch, PatchFrontEnd};
use auricle_signal::windows::Windows;
use auricle_stage::catch_panic;
use tch::{Device, Tensor};

use super::causal::Causal;
use super::cnn::Cnn;
use super::{Detector, Network, front_end_of, probabilities};
use crate::layers::State;

enum Runner<'a> {
    Causal(&'a Causal, State),
    Cnn(&'a Cnn, &'a PatchFrontEnd),
}

/// A recording that is being detected.
pub struct DetectorStream<'a> {
    detector: &'a Detector,
    runner: Runner<'a>,
    sample_rate: u32,
    hop_samples: usize,
    look_ahead_samples: usize,
    /// The most outputs that go through the network at once.
    batch_outputs: usize,
    /// What each output sees.
    spans: Windows,
    outputs: u64,
}

impl<'a> DetectorStream<'a> {
    pub(super) fn new(detector: &'a Detector) -> Result<Self> {
        let (runner, span_samples, hop_samples, look_ahead_samples, batch_outputs) = match &detector.network {
            Network::Causal(causal) => {
                let config = causal.front_end.config();
                let (stft, runner) = (config.mel.stft, Runner::Causal(causal, State::default()));
                (runner, stft.window_samples, stft.hop_samples, config.look_ahead_samples, 1024)
            }
            Network::Cnn(cnn) => {
                let front_end = front_end_of(cnn)?;
                let span = front_end.config().span_samples();
                (Runner::Cnn(cnn, front_end), span, front_end.config().hop_samples, span - span / 2, 32)
            }
        };
        Ok(Self {
            detector,
            runner,
            sample_rate: detector.sample_rate()?,
            hop_samples,
            look_ahead_samples,
            batch_outputs,
            spans: Windows::new(span_samples, hop_samples, span_samples.saturating_sub(look_ahead_samples)),
            outputs: 0,
        })
    }

    /// Takes the next samples, in any number, and gives every output that they complete.
    pub fn push(&mut self, samples: &[f32]) -> Result<Vec<Detection>> {
        let (mut detections, _no_grad) = (Vec::new(), tch::no_grad_guard());
        for block in samples.chunks(self.batch_outputs * self.hop_samples) {
            self.spans.push_run(block, |spans| {
                for speech_prob in probabilities(catch_panic(|| self.runner.log_odds(spans, self.detector.device))?)? {
                    let time_s = (self.outputs * self.hop_samples as u64) as f64 / f64::from(self.sample_rate);
                    detections.push(Detection { time_s, speech_prob });
                    self.outputs += 1;
                }
                anyhow::Ok(())
            })?;
        }
        Ok(detections)
    }

    /// Gives the outputs up to the recording's end, as if silence followed it.
    pub fn finish(mut self) -> Result<Vec<Detection>> {
        self.push(&vec![0.0; self.look_ahead_samples])
    }
}

impl Runner<'_> {
    /// For every whole span of the samples.
    fn log_odds(&mut self, samples: &[f32], device: Device) -> Tensor {
        match self {
            Runner::Causal(causal, state) => {
                causal.forward(&causal.front_end.windows(samples).unsqueeze(0).to_device(device), state)
            }
            Runner::Cnn(cnn, front_end) => {
                let [length, bins, channels] = Patch::SHAPE.map(|size| size as i64);
                let frames = Tensor::from_slice(&front_end.frames(samples)).view([-1, bins, channels]);
                cnn.forward(&frames.to_device(device).unfold(0, length, 1).permute([0, 3, 1, 2]), 0.0)
            }
        }
    }
}
