//! The recording that an output is to be like.

use std::path::PathBuf;

use crate::Depth;
use crate::formats::Spec;

/// The form of a recording. It comes from [`crate::Reader::original`], and also leads to the file's tags and picture.
#[derive(Debug, Clone)]
pub struct Original {
    /// The rate of the frames that will be written.
    pub rate_hz: u32,
    /// Their channels.
    pub channels: usize,
    /// How finely they are stored, where the format has a choice.
    pub depth: Depth,
    /// A pipe has none.
    pub(crate) file: Option<OriginalFile>,
    pub(crate) has_picture: bool,
    /// Where the output starts, if it holds only a part.
    pub(crate) excerpt_start_s: Option<f64>,
}

#[derive(Debug, Clone)]
pub(crate) struct OriginalFile {
    pub(crate) path: PathBuf,
    pub(crate) spec: Spec,
}

impl Original {
    /// For sound that comes from no recording.
    pub fn new(rate_hz: u32, channels: usize, depth: Depth) -> Self {
        Self { rate_hz, channels, depth, file: None, has_picture: false, excerpt_start_s: None }
    }

    pub(crate) fn of_recording(spec: Spec, path: Option<PathBuf>) -> Self {
        let file = path.map(|path| OriginalFile { path, spec });
        Self { file, has_picture: spec.has_picture, ..Self::new(spec.rate_hz, spec.channels, spec.depth) }
    }

    /// For a part that starts at `start_s`. It keeps the tags, and its time code moves on; it has no picture, other tracks
    /// or markers.
    pub fn excerpt(&self, start_s: f64) -> Self {
        Self { excerpt_start_s: Some(self.excerpt_start_s.unwrap_or(0.0) + start_s), ..self.clone() }
    }

    /// The output's time code, from the original's. Both count samples since midnight.
    pub(crate) fn time_code(&self, original: u64) -> u64 {
        let original_hz = self.file.as_ref().map_or(self.rate_hz, |file| file.spec.rate_hz);
        let scaled = u128::from(original) * u128::from(self.rate_hz) / u128::from(original_hz);
        let start = (self.excerpt_start_s.unwrap_or(0.0) * f64::from(self.rate_hz)).round() as u64;
        (scaled as u64).saturating_add(start)
    }
}
