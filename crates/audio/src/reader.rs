//! Streaming the frames of a recording.

use std::cell::Cell;
use std::fmt;
use std::io::Read;
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::sync::Once;

use crate::command::CommandOutput;
use crate::formats::{self, Decoder, Spec};
use crate::input::Input;
use crate::{Cause, Error, Note};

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

/// Streams a recording at its own rate, with all its channels and without its encoder's delay.
pub struct Reader {
    name: String,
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
        let path = path.as_ref();
        Self::new(path.display().to_string(), Input::open(path).map_err(Cause::from))
    }

    /// Opens any stream of bytes, such as standard input. `name` is for messages.
    pub fn from_stream(name: impl Into<String>, stream: impl Read + Send + Sync + 'static) -> Result<Self, Error> {
        Self::new(name.into(), Ok(Input::stream(stream)))
    }

    /// Opens a file, or starts a command and reads its output.
    pub fn from_location(location: &Location) -> Result<Self, Error> {
        match location {
            Location::File(path) => Self::open(path),
            Location::Command { line, directory } => {
                Self::new(location.to_string(), CommandOutput::start(line, directory).map(Input::stream))
            }
        }
    }

    fn new(name: String, input: Result<Input, Cause>) -> Result<Self, Error> {
        let decoder = guarded(|| formats::open(input?)).map_err(|cause| cause.of(&name))?;
        Ok(Self { name, spec: decoder.spec(), decoder, block: Vec::new(), position: 0, wanted: 0, ended: false })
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

thread_local! {
    static DECODING: Cell<bool> = const { Cell::new(false) };
}

/// Runs a decoder, and turns its panic into an error: one bad file must not end a run over a corpus.
fn guarded<T>(decode: impl FnOnce() -> Result<T, Cause>) -> Result<T, Cause> {
    static QUIET: Once = Once::new();
    QUIET.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !DECODING.get() {
                report(panic);
            }
        }));
    });
    DECODING.set(true);
    let result = panic::catch_unwind(AssertUnwindSafe(decode));
    DECODING.set(false);
    result.unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Cause::Damaged(format!("the decoder gave up ({})", text.unwrap_or("no message"))))
    })
}
