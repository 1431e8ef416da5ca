//! Writing a result that is audio.

use std::path::{Path, PathBuf};

use anyhow::Result;
use auricle_audio::{Original, WriteError, Writer};
use auricle_stage::atomic::{NoRoom, write_error};

use crate::args::is_stream;
use crate::output::Output;
use crate::recording::Warnings;

/// A path that the runner gave, open for audio. Its extension picks the format, and a stream gets WAV.
pub struct Sound {
    path: PathBuf,
    writer: Writer,
}

impl Sound {
    /// With the rate, channels, depth, tags and picture of `like`.
    pub fn create(path: &Path, like: &Original) -> Result<Self> {
        let writer = if is_stream(path) {
            let (name, stream) = Output::create(path)?.into_parts();
            Writer::to_stream(name, stream, like)
        } else {
            Writer::create(path, like)
        };
        Ok(Self { path: path.into(), writer: writer.map_err(|error| unwritten(path, error))? })
    }

    /// Appends interleaved frames.
    pub fn write(&mut self, samples: &[f32]) -> Result<()> {
        self.writer.write(samples).map_err(|error| unwritten(&self.path, error))
    }

    /// Completes the file.
    pub fn finish(self) -> Result<Warnings> {
        let lowered_db = self.writer.finish().map_err(|error| unwritten(&self.path, error))?;
        let warning = |lowered_db| format!("its peaks were lowered by up to {lowered_db:.1} dB, so as not to clip");
        Ok(lowered_db.map(warning).into_iter().collect())
    }
}

/// A full disk must stay recognisable, since it ends the run.
fn unwritten(path: &Path, error: WriteError) -> anyhow::Error {
    let by_kind = error.io_kind().map(|kind| write_error(path, kind.into()));
    by_kind.filter(anyhow::Error::is::<NoRoom>).unwrap_or_else(|| error.into())
}
