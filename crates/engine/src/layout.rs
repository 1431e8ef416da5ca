//! The audio that a stream takes.

use std::ops::RangeInclusive;

use auricle_audio::RATES_HZ;

use crate::Error;

/// Each channel has a network's memory, so a mistaken count must not pass.
const CHANNELS: RangeInclusive<usize> = 1..=1024;

/// A rate and a number of interleaved channels, both in range.
#[derive(Clone, Copy)]
pub struct Layout {
    pub rate_hz: u32,
    pub channels: usize,
}

impl Layout {
    pub fn new(rate_hz: u32, channels: usize) -> Result<Self, Error> {
        if !RATES_HZ.contains(&rate_hz) {
            let (lowest, highest) = RATES_HZ.into_inner();
            return Err(Error::Misuse(format!("the sample rate is {rate_hz} Hz, and must be {lowest} to {highest}")));
        }
        if !CHANNELS.contains(&channels) {
            return Err(Error::Misuse(format!("there are {channels} channels, and must be 1 to {}", CHANNELS.end())));
        }
        Ok(Self { rate_hz, channels })
    }

    /// How many samples each channel has in a block.
    pub fn length(&self, block: &[f32]) -> Result<usize, Error> {
        let (samples, channels) = (block.len(), self.channels);
        if !samples.is_multiple_of(channels) {
            return Err(Error::Misuse(format!(
                "a block of {samples} samples does not divide into {channels} channels"
            )));
        }
        Ok(samples / channels)
    }

    /// Fills `samples` with one channel of a block, as a network may hear it.
    pub fn extract(&self, block: &[f32], channel: usize, samples: &mut [f32]) {
        if self.channels == 1 {
            // Without a stride, the loop is vectorised.
            samples.iter_mut().zip(block).for_each(|(sample, x)| *sample = usable(*x));
        } else {
            let instants = block.chunks_exact(self.channels);
            samples.iter_mut().zip(instants).for_each(|(sample, instant)| *sample = usable(instant[channel]));
        }
    }
}

/// The sample that a network hears for `x`. One that is no number, or absurd, would spoil its state for good.
pub fn usable(x: f32) -> f32 {
    if x.abs() <= 1e6 { x } else { 0.0 }
}
