//! Files that were joined end to end, as one recording with the rate and the channels of the first.

use super::{Decoder, Faults, Spec};
use crate::{Cause, Resampler};

/// Opens the next file, from its bytes.
pub(super) type Open = fn(crate::input::Input) -> Result<Box<dyn Decoder>, Cause>;

pub(super) struct Joined {
    spec: Spec,
    part: Box<dyn Decoder>,
    open: Open,
    is_first: bool,
    /// The frames that the present part has given, and the faults of those before it.
    part_frames: u64,
    earlier_faults: Faults,
    /// For a part with another rate or other channels than the first.
    converter: Option<Converter>,
    samples: Vec<f32>,
}

impl Joined {
    pub(super) fn new(part: Box<dyn Decoder>, open: Open) -> Self {
        let (spec, earlier_faults) = (part.spec(), Faults::default());
        Self { spec, part, open, is_first: true, part_frames: 0, earlier_faults, converter: None, samples: Vec::new() }
    }

    /// Says whether there is one.
    fn start_next_part(&mut self) -> Result<bool, Cause> {
        let Some(rest) = self.part.next_part()? else { return Ok(false) };
        let next = (self.open)(rest);
        let is_short = self.part.spec().frames.is_some_and(|frames| self.part_frames < frames);
        self.earlier_faults.cut_off |= is_short || next.is_err();
        match next {
            Ok(next) => {
                self.earlier_faults = self.faults();
                (self.part, self.is_first, self.part_frames) = (next, false, 0);
                Ok(true)
            }
            // Only the stump of a file was joined on.
            Err(Cause::Damaged(_) | Cause::NotAudio) => Ok(false),
            Err(Cause::Unsupported(what)) => Err(Cause::Unsupported(format!("{what} in a file that was joined on"))),
            Err(cause) => Err(cause),
        }
    }

    fn finish_converting(&mut self, block: &mut Vec<f32>) {
        if let Some(converter) = self.converter.take() {
            converter.finish(block);
        }
    }
}

impl Decoder for Joined {
    fn spec(&self) -> Spec {
        self.spec
    }

    fn read(&mut self, block: &mut Vec<f32>) -> Result<bool, Cause> {
        // An Ogg file goes from one part to the next by itself.
        let from = self.part.spec();
        if self.converter.as_ref().is_some_and(|converter| !converter.from.is_like(from)) {
            self.finish_converting(block);
        }
        self.samples.clear();
        let more = self.part.read(&mut self.samples)?;
        self.part_frames += (self.samples.len() / from.channels) as u64;
        if from.is_like(self.spec) {
            block.extend_from_slice(&self.samples);
        } else {
            self.is_first = false;
            self.converter.get_or_insert_with(|| Converter::new(from, self.spec)).push(&self.samples, block);
        }
        if more || self.start_next_part()? {
            return Ok(true);
        }
        self.finish_converting(block);
        Ok(false)
    }

    fn seek(&mut self, frame: u64) -> Result<Option<u64>, Cause> {
        let reached = if self.is_first { self.part.seek(frame)? } else { None };
        self.part_frames = reached.unwrap_or(self.part_frames);
        Ok(reached)
    }

    fn faults(&self) -> Faults {
        let (earlier, present) = (self.earlier_faults, self.part.faults());
        let lost_frames = present.lost_frames * u64::from(self.spec.rate_hz) / u64::from(self.part.spec().rate_hz);
        Faults {
            cut_off: earlier.cut_off || present.cut_off,
            lost_frames: earlier.lost_frames + lost_frames,
            ..present
        }
    }
}

/// Changes the rate of frames. Where the number of channels changes too, each gets the mean of all.
struct Converter {
    from: Spec,
    /// One for each channel that comes out, with what it has given.
    channels: Vec<(Resampler, Vec<f32>)>,
}

impl Converter {
    fn new(from: Spec, to: Spec) -> Self {
        let channels = (0..to.channels).map(|_| (Resampler::new(from.rate_hz, to.rate_hz), Vec::new())).collect();
        Self { from, channels }
    }

    fn push(&mut self, samples: &[f32], block: &mut Vec<f32>) {
        let keeps_channels = self.channels.len() == self.from.channels;
        for (index, (resampler, output)) in self.channels.iter_mut().enumerate() {
            let pick = |frame: &[f32]| match keeps_channels {
                true => frame[index],
                false => frame.iter().sum::<f32>() / frame.len() as f32,
            };
            output.clear();
            resampler.push(&samples.chunks_exact(self.from.channels).map(pick).collect::<Vec<_>>(), output);
        }
        interleave(&self.channels.iter().map(|(_, output)| output).collect::<Vec<_>>(), block);
    }

    fn finish(self, block: &mut Vec<f32>) {
        let finish = |(resampler, _): (Resampler, _)| {
            let mut output = Vec::new();
            resampler.finish(&mut output);
            output
        };
        interleave(&self.channels.into_iter().map(finish).collect::<Vec<_>>(), block);
    }
}

fn interleave(channels: &[impl AsRef<[f32]>], block: &mut Vec<f32>) {
    for frame in 0..channels[0].as_ref().len() {
        block.extend(channels.iter().map(|channel| channel.as_ref()[frame]));
    }
}
