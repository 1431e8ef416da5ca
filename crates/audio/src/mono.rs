//! A recording as one channel at a chosen rate.

use crate::mixdown::{Channel, Mixdown};
use crate::{Cause, Error, Note, Reader, Resampler, resampled_len};

/// Lists round their times, and some count an MP3's padding. A segment may overshoot its recording by this much.
const SEGMENT_SLACK_S: f64 = 0.1;

/// Which part of a recording to read. The default is all of it, with the channels averaged.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Selection {
    /// Where to start.
    pub start_s: f64,
    /// How much to read; `None` reads to the end.
    pub duration_s: Option<f64>,
    /// How several channels become one.
    pub channel: Channel,
}

/// A whole recording as one channel.
#[derive(Debug, Clone, PartialEq)]
pub struct Mono {
    /// The samples, all finite; full scale is ±1.
    pub samples: Vec<f32>,
    /// What is doubtful about them.
    pub notes: Vec<Note>,
}

/// Streams a recording, or a segment of it, as one channel of finite samples at a chosen rate, in bounded memory.
pub struct MonoReader {
    reader: Reader,
    rate_hz: u32,
    start_s: f64,
    /// Frames of the recording that the segment spans, and that were read so far.
    wanted: Option<u64>,
    taken: u64,
    mixdown: Mixdown,
    /// Gone once the input has ended.
    resampler: Option<Resampler>,
    output: Vec<f32>,
}

impl MonoReader {
    /// Starts reading `selection` from a reader that has given no samples yet.
    pub fn new(mut reader: Reader, rate_hz: u32, selection: Selection) -> Result<Self, Error> {
        let mixdown = Mixdown::new(reader.channels(), selection.channel).map_err(|cause| cause.of(reader.name()))?;
        let from_hz = reader.rate_hz();
        let frames = |seconds: f64| (seconds * f64::from(from_hz)).round() as u64;
        reader.skip_to(frames(selection.start_s))?;
        Ok(Self {
            reader,
            rate_hz,
            start_s: selection.start_s,
            wanted: selection.duration_s.map(frames),
            taken: 0,
            mixdown,
            resampler: Some(Resampler::new(from_hz, rate_hz)),
            output: Vec::new(),
        })
    }

    /// The recording underneath: its name, own rate and channels.
    pub fn reader(&self) -> &Reader {
        &self.reader
    }

    /// How many samples the header and the selection promise. Headers can lie: never allocate by it.
    pub fn expected_samples(&self) -> Option<u64> {
        let from_hz = self.reader.rate_hz();
        let start = (self.start_s * f64::from(from_hz)).round() as u64;
        let left = self.reader.frames().map(|frames| frames.saturating_sub(start));
        left.into_iter().chain(self.wanted).min().map(|frames| resampled_len(frames, from_hz, self.rate_hz))
    }

    /// The next samples (never none, and any number), or `None` at the end. No samples at all is an error.
    pub fn next_block(&mut self) -> Result<Option<&[f32]>, Error> {
        self.output.clear();
        while self.output.is_empty() {
            let Some(resampler) = &mut self.resampler else { return Ok(None) };
            let channels = self.reader.channels();
            let left = self.wanted.map_or(u64::MAX, |wanted| wanted - self.taken);
            match if left == 0 { None } else { self.reader.next_block()? } {
                Some(block) => {
                    let frames = ((block.len() / channels) as u64).min(left);
                    self.taken += frames;
                    resampler.push(self.mixdown.mix(&block[..frames as usize * channels]), &mut self.output);
                }
                None => self.finish()?,
            }
        }
        Ok(Some(&self.output))
    }

    fn finish(&mut self) -> Result<(), Error> {
        if let Some(mut resampler) = self.resampler.take() {
            resampler.push(self.mixdown.finish(), &mut self.output);
            resampler.finish(&mut self.output);
        }
        match self.taken {
            0 if self.start_s > 0.0 && self.wanted != Some(0) => Err(Cause::OutOfRange { start_s: self.start_s }),
            0 => Err(Cause::Empty),
            _ => Ok(()),
        }
        .map_err(|cause| cause.of(self.reader.name()))
    }

    /// What is doubtful about the samples so far. It is complete once [`Self::next_block`] has given `None`.
    pub fn notes(&self) -> Vec<Note> {
        let mut notes = self.reader.notes();
        if let Some(wanted) = self.wanted.filter(|_| self.resampler.is_none()) {
            let missing_s = (wanted - self.taken) as f64 / f64::from(self.reader.rate_hz());
            if missing_s > SEGMENT_SLACK_S && !notes.iter().any(|note| matches!(note, Note::CutOff { .. })) {
                notes.push(Note::CutOff { missing_s: Some(missing_s) });
            }
        }
        notes.extend(self.mixdown.notes());
        notes
    }

    /// Reads all that is left.
    pub fn read_to_end(mut self) -> Result<Mono, Error> {
        let mut samples = Vec::new();
        while let Some(block) = self.next_block()? {
            samples.extend_from_slice(block);
        }
        Ok(Mono { samples, notes: self.notes() })
    }
}
