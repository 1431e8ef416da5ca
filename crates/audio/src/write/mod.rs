//! Writing a recording in the form in which it came. WAV is written here, and the rest by the user's ffmpeg.

mod encoder;
mod error;
mod kinds;
mod limiter;
mod memory;
mod tags;
mod wav;

use std::fs::{self, Permissions};
use std::io::{BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::{Depth, Original};
use encoder::Encoder;
use error::Failure;
pub use error::WriteError;
use kinds::Kind;
pub use kinds::{WRITTEN_EXTENSIONS, can_write, kept_extension};
use limiter::Limiter;
pub use memory::{to_16_bits, wav_bytes};
use wav::Wav;

/// As that of every stage's unfinished files, so that the same sweep clears them after a kill.
const PARTIAL_PREFIX: &str = ".partial-";
const BUFFER_BYTES: usize = 1 << 16;

/// Streams frames into a file, which appears whole on [`finish`](Self::finish) or not at all.
pub struct Writer {
    name: String,
    /// It comes before the file, so that ffmpeg has ended when a dropped writer removes that.
    sink: Sink,
    file: Option<(NamedTempFile, PathBuf)>,
    /// A file of floats needs none.
    limiter: Option<Limiter>,
    samples: Vec<f32>,
}

enum Sink {
    Wav(Wav),
    Encoder(Encoder),
}

impl Writer {
    /// Starts a file in the format that its extension names, and makes its folder. It gets the original's tags, and in a
    /// video's container its picture and other tracks.
    pub fn create(path: &Path, like: &Original) -> Result<Self, WriteError> {
        let name = path.display().to_string();
        let start = || -> Result<_, Failure> {
            let kind = Kind::of(path).ok_or(Failure::UnknownExtension)?;
            let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
            fs::create_dir_all(folder)?;
            // The umask decides who may read, as for any file.
            let anyone = Permissions::from_mode(0o666);
            let file = tempfile::Builder::new().prefix(PARTIAL_PREFIX).permissions(anyone).tempfile_in(folder)?;
            let sink = match kind {
                Kind::Wav => {
                    let output = BufWriter::with_capacity(BUFFER_BYTES, file.as_file().try_clone()?);
                    Sink::Wav(Wav::start(Box::new(output), like)?)
                }
                Kind::Encoded(target) => Sink::Encoder(Encoder::start(file.path(), &target, like)?),
            };
            Ok((sink, file))
        };
        let (sink, file) = start().map_err(|failure| failure.of(&name))?;
        Ok(Self::new(name, sink, Some((file, path.to_owned())), like))
    }

    /// Starts a WAV stream, whose header gives its length as unknown. `name` is for messages.
    pub fn to_stream(
        name: impl Into<String>,
        stream: impl Write + Send + 'static,
        like: &Original,
    ) -> Result<Self, WriteError> {
        let name = name.into();
        let wav = Wav::start(Box::new(stream), like).map_err(|failure| failure.of(&name))?;
        Ok(Self::new(name, Sink::Wav(wav), None, like))
    }

    fn new(name: String, sink: Sink, file: Option<(NamedTempFile, PathBuf)>, like: &Original) -> Self {
        let holds_floats = match &sink {
            Sink::Wav(_) => like.depth == Depth::Float32,
            Sink::Encoder(encoder) => encoder.holds_floats,
        };
        let limiter = (!holds_floats).then(|| Limiter::new(like.rate_hz, like.channels));
        Self { name, sink, file, limiter, samples: Vec::new() }
    }

    /// Appends whole frames, interleaved. A sample that is not finite counts as 0.
    pub fn write(&mut self, samples: &[f32]) -> Result<(), WriteError> {
        self.samples.clear();
        self.samples.extend(samples.iter().map(|&sample| if sample.is_finite() { sample } else { 0.0 }));
        if let Some(limiter) = &mut self.limiter {
            limiter.exchange(&mut self.samples);
        }
        self.pass_on().map_err(|failure| failure.of(&self.name))
    }

    fn pass_on(&mut self) -> Result<(), Failure> {
        match &mut self.sink {
            Sink::Encoder(encoder) => encoder.write(&self.samples),
            Sink::Wav(wav) => {
                wav.write(&self.samples)?;
                // Someone may be listening to a stream.
                if self.file.is_none() {
                    wav.flush()?;
                }
                Ok(())
            }
        }
    }

    /// Completes the file, and gives it its name. Where peaks had to be lowered so as not to clip, it says by how many
    /// decibels at most.
    pub fn finish(mut self) -> Result<Option<f64>, WriteError> {
        self.samples.clear();
        let lowered_db = self.limiter.take().and_then(|limiter| limiter.finish(&mut self.samples));
        self.publish().map_err(|failure| failure.of(&self.name))?;
        Ok(lowered_db)
    }

    fn publish(&mut self) -> Result<(), Failure> {
        self.pass_on()?;
        match (&mut self.sink, &self.file) {
            (Sink::Encoder(encoder), _) => encoder.finish()?,
            (Sink::Wav(wav), Some((file, _))) => wav.state_length(file.as_file())?,
            (Sink::Wav(_), None) => {}
        }
        if let Some((file, path)) = self.file.take() {
            file.as_file().sync_all()?;
            file.persist(path).map_err(|refused| refused.error)?;
        }
        Ok(())
    }
}
