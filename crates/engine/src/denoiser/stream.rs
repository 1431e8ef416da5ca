//! A recording that is being cleaned.

use auricle_signal::Complex32;
use auricle_signal::mix::db_to_gain;
use auricle_signal::stft::{Stft, StftConfig};
use auricle_signal::synthesis::Synthesis;

use super::transform::Transform;
use crate::Error;
use crate::layout::Layout;
use crate::network::{Network, Run};

/// A sample waits longest if it is a window's first: for the rest of that window, and for the frames looked ahead.
pub(super) fn delay_samples(stft: &StftConfig, look_ahead_frames: usize) -> usize {
    stft.window_samples - 1 + look_ahead_frames * stft.hop_samples
}

/// A recording that is being cleaned. Output sample `n` is input sample `n`: the delay is in when it is given.
///
/// `process`, and `push` while its output has room, allocate nothing and take no lock, so they suit an audio thread.
pub struct DenoiserStream {
    layout: Layout,
    transform: Transform,
    channels: Vec<Channel>,
    /// How much of each channel's `history` has come.
    filled: usize,
    delay_samples: usize,
    /// How many of the coming steps answer for frames before the first.
    early_steps: usize,
    /// Each channel's samples that were taken and not yet given.
    held_samples: usize,
    /// The input's share in the output.
    kept: f32,
    /// One channel's output for one frame.
    cleaned: Vec<f32>,
    /// The output that `process` has not played yet.
    waiting: Vec<f32>,
}

struct Channel {
    /// The input, from the start of the frame that the next step answers for to the end of the frame that it takes.
    history: Vec<f32>,
    run: Run,
    synthesis: Synthesis,
}

impl DenoiserStream {
    pub(super) fn new(network: &Network, layout: Layout, transform: Transform, look_ahead_frames: usize) -> Self {
        let stft = transform.stft;
        let delay_samples = delay_samples(&stft, look_ahead_frames);
        let planned = Stft::new(stft);
        let channel =
            |_| Channel { history: vec![0.0; delay_samples + 1], run: network.start(), synthesis: planned.synthesis() };
        Self {
            layout,
            transform,
            channels: (0..layout.channels).map(channel).collect(),
            filled: look_ahead_frames * stft.hop_samples + stft.lead_samples(),
            delay_samples,
            early_steps: look_ahead_frames,
            held_samples: 0,
            kept: 0.0,
            cleaned: Vec::with_capacity(stft.hop_samples),
            waiting: Vec::with_capacity((delay_samples + stft.hop_samples) * layout.channels),
        }
    }

    /// The most samples of each channel that it ever holds back. Output that is played this much late never runs out.
    pub fn delay_samples(&self) -> usize {
        self.delay_samples
    }

    /// Mixes the input back in this many decibels down, so that nothing is lowered by more. At first there is no limit.
    /// It applies to all samples that are given from now on.
    pub fn set_attenuation_limit(&mut self, limit_db: Option<f64>) -> Result<(), Error> {
        self.kept = match limit_db {
            None => 0.0,
            Some(limit_db @ 0.0..) => db_to_gain(-limit_db as f32),
            Some(limit_db) => {
                return Err(Error::Misuse(format!("the attenuation limit is {limit_db} dB, and must be 0 or more")));
            }
        };
        Ok(())
    }

    /// Takes the next samples, and appends to `output` those that are ready.
    pub fn push(&mut self, mut samples: &[f32], output: &mut Vec<f32>) -> Result<(), Error> {
        let mut left = self.layout.length(samples)?;
        output.append(&mut self.waiting);
        while left > 0 {
            let taken = left.min(self.delay_samples + 1 - self.filled);
            let block;
            (block, samples) = samples.split_at(taken * self.layout.channels);
            for (index, channel) in self.channels.iter_mut().enumerate() {
                self.layout.extract(block, index, &mut channel.history[self.filled..][..taken]);
            }
            left -= taken;
            self.filled += taken;
            self.held_samples += taken;
            if self.filled > self.delay_samples {
                self.step(output)?;
            }
        }
        Ok(())
    }

    /// Replaces the next samples by as many of the output, as an audio callback must. The output is then exactly
    /// [`delay_samples`](Self::delay_samples) late, and starts with that much silence.
    pub fn process(&mut self, samples: &mut [f32]) -> Result<(), Error> {
        self.layout.length(samples)?;
        let channels = self.layout.channels;
        let mut waiting = std::mem::take(&mut self.waiting);
        // Only the first call finds less than this.
        waiting.resize((self.delay_samples - self.held_samples) * channels, 0.0);
        for block in samples.chunks_mut(self.transform.stft.hop_samples * channels) {
            self.push(block, &mut waiting)?;
            block.copy_from_slice(&waiting[..block.len()]);
            waiting.drain(..block.len());
        }
        self.waiting = waiting;
        Ok(())
    }

    /// Appends the rest, so that the output is as long as the input.
    pub fn finish(mut self, output: &mut Vec<f32>) -> Result<(), Error> {
        let length = output.len() + self.waiting.len() + self.held_samples * self.layout.channels;
        self.push(&vec![0.0; self.delay_samples * self.layout.channels], output)?;
        output.truncate(length);
        Ok(())
    }

    /// Takes all the samples that are left, and returns all the output that is left.
    pub fn enhance(mut self, samples: &[f32]) -> Result<Vec<f32>, Error> {
        let mut output = Vec::with_capacity(samples.len() + self.delay_samples * self.layout.channels);
        self.push(samples, &mut output)?;
        self.finish(&mut output)?;
        Ok(output)
    }

    /// Cleans one frame of each channel.
    fn step(&mut self, output: &mut Vec<f32>) -> Result<(), Error> {
        let (hop, count, start) = (self.transform.stft.hop_samples, self.layout.channels, output.len());
        for (index, channel) in self.channels.iter_mut().enumerate() {
            self.cleaned.clear();
            channel.enhance(&mut self.transform)?;
            if self.early_steps == 0 {
                channel.synthesis.push(&self.transform.bins, &mut self.cleaned);
            }
            // The first frames give less than a hop, since they start before the recording.
            let noisy = &channel.history[hop - self.cleaned.len()..hop];
            output.resize(start + noisy.len() * count, 0.0);
            for ((instant, noisy), cleaned) in output[start..].chunks_exact_mut(count).zip(noisy).zip(&self.cleaned) {
                instant[index] = self.kept * noisy + (1.0 - self.kept) * cleaned;
            }
            channel.history.copy_within(hop.., 0);
        }
        self.early_steps = self.early_steps.saturating_sub(1);
        self.filled -= hop;
        self.held_samples -= self.cleaned.len();
        Ok(())
    }
}

impl Channel {
    /// Gives the network the history's last frame, and leaves the enhanced spectrum of its first in `transform`.
    fn enhance(&mut self, transform: &mut Transform) -> Result<(), Error> {
        let ahead = self.history.len() - transform.stft.window_samples;
        let answered = &self.history[..transform.stft.window_samples];
        let enhanced = self.run.step(transform.analyse(&self.history[ahead..]))?;
        // Silence stays silent, even through a network that maps spectra and has a bias.
        if answered.iter().all(|&sample| sample == 0.0) {
            transform.bins.fill(Complex32::ZERO);
            return Ok(());
        }
        if ahead > 0 && transform.is_wider_than_model() {
            transform.analyse(answered);
        }
        transform.replace(enhanced);
        Ok(())
    }
}
