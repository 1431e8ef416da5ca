//! A recording at its own rate.

use anyhow::{Result, ensure};
use auricle_audio::{Original, Reader};
use auricle_runner::{Recording, Warnings, warnings};
use auricle_stage::signals;

/// The frames of a recording, or of the part of it that a list names.
pub struct Frames {
    pub reader: Reader,
    channel: Option<usize>,
    /// Counted from the start of the whole recording.
    start: u64,
    position: u64,
    end: u64,
}

impl Frames {
    /// With all its channels, unless its list names one, or else `channel` does.
    pub fn open(recording: &Recording, channel: Option<usize>) -> Result<Self> {
        let mut reader = recording.reader()?;
        let channel = recording.entry.channel.or(channel);
        if let Some(channel) = channel {
            let (name, channels) = (reader.name(), reader.channels());
            ensure!(
                channel < channels,
                "{name} has {channels} channel(s), and no channel {channel} (they count from 0)"
            );
        }
        let rate_hz = f64::from(reader.rate_hz());
        let frames = |seconds: f64| (seconds * rate_hz).round() as u64;
        let start = frames(recording.entry.start_s);
        let end = start.saturating_add(recording.entry.duration_s.map_or(u64::MAX, frames));
        reader.skip_to(start)?;
        Ok(Self { reader, channel, start, position: start, end })
    }

    pub fn rate_hz(&self) -> u32 {
        self.reader.rate_hz()
    }

    pub fn channels(&self) -> usize {
        if self.channel.is_some() { 1 } else { self.reader.channels() }
    }

    /// The one channel that it gives, if it leaves the others out.
    pub fn channel(&self) -> Option<usize> {
        self.channel
    }

    /// What an output of these frames is to be like. Only a whole recording keeps its picture.
    pub fn original(&self) -> Original {
        let mut whole = self.reader.original();
        whole.channels = self.channels();
        let is_part = self.start > 0 || self.end < u64::MAX;
        if is_part { whole.excerpt(self.start as f64 / f64::from(self.rate_hz())) } else { whole }
    }

    /// The length of the whole recording, once the frames have ended. That of a part's recording is the header's.
    pub fn whole_length(&self) -> u64 {
        if self.position < self.end { self.position } else { self.reader.frames().unwrap_or(0).max(self.end) }
    }

    /// The next frames, interleaved, or `None` at the end. No frames at all is an error.
    pub fn next_block(&mut self) -> Result<Option<Vec<f32>>> {
        signals::check()?;
        let channels = self.reader.channels();
        let left = self.end - self.position;
        let Some(block) = (if left == 0 { None } else { self.reader.next_block()? }) else {
            let name = self.reader.name();
            ensure!(self.position > self.start, "{name}: there is no audio in it, or in the listed part of it");
            return Ok(None);
        };
        let frames = left.min((block.len() / channels) as u64);
        self.position += frames;
        let (first, stride) = self.channel.map_or((0, 1), |channel| (channel, channels));
        Ok(Some(block[first..frames as usize * channels].iter().step_by(stride).copied().collect()))
    }

    /// What is doubtful about the frames so far.
    pub fn warnings(&self) -> Warnings {
        warnings(self.reader.notes())
    }
}
