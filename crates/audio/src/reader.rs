//! Streaming the frames of a recording.

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::formats::{self, Decoder, Spec, guarded};
use crate::process::Process;
use crate::source::Source;
use crate::{Cause, Error, Headerless, Note, Original};

/// Where a recording is.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Location {
    /// In a file.
    File(PathBuf),
    /// In the output of a shell command that the user has permitted.
    Command {
        /// The command, for `sh -c`.
        line: String,
        /// Where it runs.
        directory: PathBuf,
    },
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            Self::Command { line, .. } => write!(f, "{line} |"),
        }
    }
}

/// Streams a recording at its own rate, with all its channels and without its encoder's delay. A video's sound
/// keeps its place against the picture: silence stands before a late start, and in gaps.
pub struct Reader {
    name: String,
    /// Where its tags and its picture can be read again.
    file: Option<PathBuf>,
    spec: Spec,
    decoder: Box<dyn Decoder>,
    block: Vec<f32>,
    /// The frame that the decoder gives next, and the first that is wanted.
    position: u64,
    wanted: u64,
    ended: bool,
}

impl Reader {
    /// Opens a file or a named pipe, by its content.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::from_location(&Location::File(path.as_ref().to_owned()))
    }

    /// Opens any stream of bytes, such as standard input. `name` is for messages. A stream with no header is read as
    /// `headerless` says.
    pub fn from_stream(
        name: impl Into<String>,
        stream: impl Read + Send + Sync + 'static,
        headerless: Option<Headerless>,
    ) -> Result<Self, Error> {
        Self::new(name.into(), None, Ok(Source::pipe(stream)), headerless)
    }

    /// Opens a file, or starts a command and reads its output.
    pub fn from_location(location: &Location) -> Result<Self, Error> {
        Self::from_location_or(location, None)
    }

    /// As [`Self::from_location`]. A recording with no header is read as `headerless` says.
    pub fn from_location_or(location: &Location, headerless: Option<Headerless>) -> Result<Self, Error> {
        let (path, source) = match location {
            Location::File(path) => (Some(&**path), File::open(path).and_then(Source::new).map_err(Cause::from)),
            Location::Command { line, directory } => {
                let mut shell = Command::new("sh");
                shell.args(["-c", line]).current_dir(directory).stdin(Stdio::null());
                (None, Process::start(&mut shell).map(Source::pipe).map_err(|error| Cause::Command(error.to_string())))
            }
        };
        Self::new(location.to_string(), path, source, headerless)
    }

    fn new(
        name: String,
        path: Option<&Path>,
        source: Result<Source, Cause>,
        headerless: Option<Headerless>,
    ) -> Result<Self, Error> {
        let file = path.filter(|_| matches!(source, Ok(Source::File(_)))).map(Path::to_owned);
        let decoder = guarded(|| formats::open(source?, path, headerless)).map_err(|cause| cause.of(&name))?;
        Ok(Self { name, file, spec: decoder.spec(), decoder, block: Vec::new(), position: 0, wanted: 0, ended: false })
    }

    /// What a [`crate::Writer`] needs to give the recording back as it came.
    pub fn original(&self) -> Original {
        Original::of_recording(self.spec, self.file.clone())
    }

    /// The path, command or stream, as it is shown to the user.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The sample rate, within [`crate::RATES_HZ`].
    pub fn rate_hz(&self) -> u32 {
        self.spec.rate_hz
    }

    /// The number of channels, at least 1.
    pub fn channels(&self) -> usize {
        self.spec.channels
    }

    /// How many frames the header promises, if it says. Headers can lie: never allocate by it.
    pub fn frames(&self) -> Option<u64> {
        self.spec.frames
    }

    /// Moves forward, so that the next block starts at exactly `frame`. Files seek; pipes are read through.
    /// A frame that has been passed already changes nothing.
    pub fn skip_to(&mut self, frame: u64) -> Result<(), Error> {
        self.wanted = self.wanted.max(frame);
        if frame > self.position && !self.ended {
            let near = guarded(|| self.decoder.seek(frame));
            self.ended = near.is_err();
            self.position = near.map_err(|cause| cause.of(&self.name))?.unwrap_or(self.position);
        }
        Ok(())
    }

    /// The next whole frames, interleaved, or `None` at the end. Full scale is ±1; a float file's samples come as they
    /// are, finite or not. After an error, the recording has ended.
    pub fn next_block(&mut self) -> Result<Option<&[f32]>, Error> {
        while !self.ended {
            self.block.clear();
            let more = guarded(|| self.decoder.read(&mut self.block));
            self.ended = !matches!(more, Ok(true));
            more.map_err(|cause| cause.of(&self.name))?;
            let frames = (self.block.len() / self.spec.channels) as u64;
            let unwanted = self.wanted.saturating_sub(self.position);
            self.position += frames;
            if unwanted < frames {
                return Ok(Some(&self.block[unwanted as usize * self.spec.channels..]));
            }
        }
        Ok(None)
    }

    /// Whether the recording was cut off or had gaps, as far as it has been read.
    pub fn notes(&self) -> Vec<Note> {
        let seconds = |frames: u64| frames as f64 / f64::from(self.spec.rate_hz);
        let faults = self.decoder.faults();
        let missing = self
            .spec
            .frames
            .map(|frames| frames.saturating_sub(self.position))
            .filter(|&frames| frames > faults.slack_frames);
        let mut notes = Vec::new();
        if self.ended && (missing.is_some() || faults.cut_off) {
            notes.push(Note::CutOff { missing_s: missing.map(seconds) });
        }
        if faults.lost_frames > 0 {
            notes.push(Note::Gaps { lost_s: seconds(faults.lost_frames) });
        }
        notes
    }
}
