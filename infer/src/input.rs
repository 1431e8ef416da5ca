//! The recordings that `IN` names.

use std::io::IsTerminal;
use std::path::Path;

use anyhow::{Result, ensure};
use auricle_audio::{Channel, Location, MonoReader, Reader, Selection};
use auricle_lists::Entry;
use auricle_stage::{signals, usage};

/// Whether a path stands for standard input or output.
pub fn is_pipe(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// One recording, or a list's part of one.
pub enum Input {
    Pipe,
    Listed(Entry),
}

impl Input {
    /// What its outputs are named after.
    pub fn id(&self) -> &str {
        match self {
            Self::Pipe => "stdin",
            Self::Listed(entry) => &entry.id,
        }
    }

    /// Its file, if it has one.
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::Listed(Entry { location: Location::File(path), .. }) => Some(path),
            _ => None,
        }
    }

    /// As one channel at `rate_hz`.
    pub fn mono(&self, rate_hz: u32, channel: Channel) -> Result<MonoReader> {
        Ok(match self {
            Self::Pipe => MonoReader::new(standard_input()?, rate_hz, Selection { channel, ..Selection::default() })?,
            Self::Listed(entry) => entry.open(rate_hz, channel)?,
        })
    }

    /// At its own rate, with all its channels unless a list names one.
    pub fn frames(&self) -> Result<Frames> {
        let Self::Listed(entry) = self else {
            return Ok(Frames { reader: standard_input()?, channel: None, left: u64::MAX, started: false });
        };
        let mut reader = Reader::from_location(&entry.location)?;
        let (channels, rate_hz) = (reader.channels(), f64::from(reader.rate_hz()));
        ensure!(entry.channel < Some(channels), "{}: the list names a channel beyond its {channels}", reader.name());
        let frames = |seconds: f64| (seconds * rate_hz).round() as u64;
        reader.skip_to(frames(entry.start_s))?;
        Ok(Frames { reader, channel: entry.channel, left: entry.duration_s.map_or(u64::MAX, frames), started: false })
    }
}

fn standard_input() -> Result<Reader> {
    if std::io::stdin().is_terminal() {
        return Err(usage("IN is -, but standard input is a terminal. Pipe audio into it, or name a file."));
    }
    Ok(Reader::from_stream("standard input", std::io::stdin())?)
}

/// A recording's frames.
pub struct Frames {
    pub reader: Reader,
    channel: Option<usize>,
    left: u64,
    started: bool,
}

impl Frames {
    pub fn channels(&self) -> usize {
        if self.channel.is_some() { 1 } else { self.reader.channels() }
    }

    /// The next frames, interleaved, or `None` at the end. No frames at all is an error.
    pub fn next_block(&mut self) -> Result<Option<Vec<f32>>> {
        signals::check()?;
        let channels = self.reader.channels();
        let Some(block) = (if self.left == 0 { None } else { self.reader.next_block()? }) else {
            ensure!(self.started, "{}: there is no audio in it, or in the listed part of it", self.reader.name());
            return Ok(None);
        };
        let frames = self.left.min((block.len() / channels) as u64);
        (self.left, self.started) = (self.left - frames, true);
        let (first, stride) = self.channel.map_or((0, 1), |channel| (channel, channels));
        Ok(Some(block[first..frames as usize * channels].iter().step_by(stride).copied().collect()))
    }
}
