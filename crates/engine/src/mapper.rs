//! The feature mapper: a network from noisy frames of features to clean ones.

use auricle_signal::mel::MelConfig;
use serde::Deserialize;

use crate::network::{MOST_LOOK_AHEAD_FRAMES, Network, Run};
use crate::{Error, ModelFile};

#[derive(Clone, Copy, Deserialize)]
struct Settings {
    features: Features,
    network: Sizes,
}

#[derive(Clone, Copy, Deserialize)]
struct Sizes {
    /// The frames that it sees on each side. A step's output belongs to the frame this many steps earlier.
    context: usize,
}

#[derive(Clone, Copy, Deserialize)]
struct Features {
    width: usize,
    mel: Option<MelConfig>,
}

/// A loaded mapper. Its clones and streams share the weights.
#[derive(Clone)]
pub struct Mapper {
    network: Network,
    settings: Settings,
}

impl Mapper {
    /// From an exported model.
    pub fn new(file: &ModelFile) -> Result<Self, Error> {
        let (network, settings): (_, Settings) = Network::load(file, "actor")?;
        let width = settings.features.width;
        let fits_mel = settings.features.mel.is_none_or(|mel| mel.bands == width);
        if width == 0
            || !fits_mel
            || network.values() != [width; 2]
            || settings.network.context > MOST_LOOK_AHEAD_FRAMES
        {
            return Err(network.misfit());
        }
        Ok(Self { network, settings })
    }

    /// The values in a frame.
    pub fn width(&self) -> usize {
        self.settings.features.width
    }

    /// How audio becomes its features, unless it was trained on another program's.
    pub fn mel(&self) -> Option<MelConfig> {
        self.settings.features.mel
    }

    /// How many frames a stream holds back.
    pub fn delay_frames(&self) -> usize {
        self.settings.network.context
    }

    /// Starts on an utterance.
    pub fn stream(&self) -> MapperStream {
        MapperStream {
            run: self.network.start(),
            width: self.width(),
            context_frames: self.delay_frames(),
            early_steps: 2 * self.delay_frames(),
            last: Vec::new(),
        }
    }

    /// Cleans one utterance's `frames × width` features.
    pub fn map(&self, features: &[f32]) -> Result<Vec<f32>, Error> {
        let (mut stream, mut mapped) = (self.stream(), Vec::with_capacity(features.len()));
        stream.push(features, &mut mapped)?;
        stream.finish(&mut mapped)?;
        Ok(mapped)
    }
}

/// An utterance that is being mapped. As in training, its first and last frames stand in for those beyond its ends.
pub struct MapperStream {
    run: Run,
    width: usize,
    context_frames: usize,
    /// How many of the coming steps only fill the network's context.
    early_steps: usize,
    /// The latest frame, and empty before the first.
    last: Vec<f32>,
}

impl MapperStream {
    /// Takes the next `frames × width` features, and appends to `output` the frames that are ready.
    pub fn push(&mut self, features: &[f32], output: &mut Vec<f32>) -> Result<(), Error> {
        let (values, width) = (features.len(), self.width);
        if !values.is_multiple_of(width) {
            return Err(Error::Misuse(format!("a block of {values} values does not divide into frames of {width}")));
        }
        if let Some(value) = features.iter().find(|value| !value.is_finite()) {
            return Err(Error::Misuse(format!("a feature is {value}, and must be finite")));
        }
        for frame in features.chunks_exact(width) {
            let times = if self.last.is_empty() { 1 + self.context_frames } else { 1 };
            frame.clone_into(&mut self.last);
            self.repeat_last(times, output)?;
        }
        Ok(())
    }

    /// Appends the rest, so that the output is as long as the input.
    pub fn finish(mut self, output: &mut Vec<f32>) -> Result<(), Error> {
        if self.last.is_empty() { Ok(()) } else { self.repeat_last(self.context_frames, output) }
    }

    fn repeat_last(&mut self, times: usize, output: &mut Vec<f32>) -> Result<(), Error> {
        for _ in 0..times {
            let mapped = self.run.step(&self.last)?;
            match self.early_steps {
                0 => output.extend_from_slice(mapped),
                _ => self.early_steps -= 1,
            }
        }
        Ok(())
    }
}
