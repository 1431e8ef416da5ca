//! The feature mapper on audio: from samples to what its recogniser reads.

use auricle_audio::{Channel, Mixdown, Resampler};
use auricle_signal::framer::Framer;
use auricle_signal::packer::Packer;

use crate::layout::Layout;
use crate::{Error, Mapper, MapperStream};

/// A recording that is being mapped. It gives frames, or for Whisper normalised windows of 30 s.
pub struct Mapping {
    layout: Layout,
    mixdown: Mixdown,
    resampler: Resampler,
    framer: Framer,
    stream: MapperStream,
    packer: Packer,
}

impl Mapper {
    /// Starts on a recording with interleaved channels, which are averaged.
    pub fn listen(&self, rate_hz: u32, channels: usize) -> Result<Mapping, Error> {
        let layout = Layout::new(rate_hz, channels)?;
        let no_audio = "this mapper was trained on another program's features, so it takes no audio";
        let mel = self.mel().ok_or_else(|| Error::Misuse(no_audio.into()))?;
        Ok(Mapping {
            layout,
            mixdown: Mixdown::new(channels, Channel::Average).expect("an average lacks no channel"),
            resampler: Resampler::new(rate_hz, mel.sample_rate),
            framer: Framer::new(mel),
            stream: self.stream(),
            packer: Packer::new(mel),
        })
    }
}

impl Mapping {
    /// The shape of each item that it gives: `[bands]`, or Whisper's `[bands, 3000]`.
    pub fn item_shape(&self) -> Vec<usize> {
        self.packer.item_shape()
    }

    /// Takes the next samples, and appends to `output` the items that they complete.
    pub fn push(&mut self, samples: &[f32], output: &mut Vec<f32>) -> Result<(), Error> {
        self.layout.length(samples)?;
        let (mut resampled, mut mapped) = (Vec::new(), Vec::new());
        self.resampler.push(self.mixdown.mix(samples), &mut resampled);
        self.stream.push(&self.framer.push(&resampled), &mut mapped)?;
        self.packer.push(&mapped, output);
        Ok(())
    }

    /// Appends the rest.
    pub fn finish(mut self, output: &mut Vec<f32>) -> Result<(), Error> {
        let (mut resampled, mut mapped) = (Vec::new(), Vec::new());
        self.resampler.push(self.mixdown.finish(), &mut resampled);
        self.resampler.finish(&mut resampled);
        self.stream.push(&self.framer.push(&resampled), &mut mapped)?;
        self.stream.push(&self.framer.finish(), &mut mapped)?;
        self.stream.finish(&mut mapped)?;
        self.packer.push(&mapped, output);
        self.packer.finish(output);
        Ok(())
    }
}
