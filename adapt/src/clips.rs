//! The audio files that a harvest writes.

use std::path::Path;

use anyhow::Result;
use auricle_signal::mix;
use auricle_stage::atomic;

/// One folder of them.
pub struct Clips<'a> {
    out: &'a Path,
    folder: &'static str,
    rate_hz: u32,
    /// As paths within `out`.
    pub files: Vec<String>,
    pub seconds: f32,
}

impl<'a> Clips<'a> {
    pub fn new(out: &'a Path, folder: &'static str, rate_hz: u32) -> Self {
        Self { out, folder, rate_hz, files: Vec::new(), seconds: 0.0 }
    }

    /// Writes a clip as it is.
    pub fn keep(&mut self, name: &str, samples: &[f32]) -> Result<()> {
        let file = format!("{}/{name}.wav", self.folder);
        atomic::write(&self.out.join(&file), auricle_audio::wav_bytes(samples, self.rate_hz))?;
        self.files.push(file);
        self.seconds += samples.len() as f32 / self.rate_hz as f32;
        Ok(())
    }

    /// Writes a clip to train on. Training sets its level, so it gets the one that loses least to 16 bits.
    pub fn add(&mut self, kind: &str, mut samples: Vec<f32>) -> Result<()> {
        let peak = mix::peak(&samples);
        if peak == 0.0 {
            return Ok(());
        }
        mix::scale(&mut samples, 0.9 / peak);
        self.keep(&format!("{kind}-{:05}", self.files.len()), &samples)
    }
}
