//! Frames of features as their recogniser takes them.

use std::f32::consts::LN_10;

use crate::mel::{Convention, MelConfig};

/// The frames that Whisper reads at a time: 30 s.
pub const WHISPER_FRAMES: usize = 3000;
/// Whisper raises what lies more than this many powers of ten under a window's peak.
pub const WHISPER_RANGE: f32 = 8.0;
/// It adds this to a logarithm to the base ten, and divides by it.
pub const WHISPER_SCALE: f32 = 4.0;
/// So many frames after a recording's end still hear it. They are not worth a window of their own.
const FADING_FRAMES: usize = 2;

/// Makes Whisper's frames into normalised windows of `bands × 3000`, and passes any other frames on as they are.
pub struct Packer {
    mel: MelConfig,
    held: Vec<f32>,
    has_given: bool,
}

impl Packer {
    /// Starts on a recording.
    pub fn new(mel: MelConfig) -> Self {
        Self { mel, held: Vec::new(), has_given: false }
    }

    /// The shape of what it gives one after another: a window or a frame.
    pub fn item_shape(&self) -> Vec<usize> {
        let bands = self.mel.bands;
        if self.mel.convention == Convention::Whisper { vec![bands, WHISPER_FRAMES] } else { vec![bands] }
    }

    /// Takes the next `frames × bands`, and appends the items that they complete.
    pub fn push(&mut self, frames: &[f32], output: &mut Vec<f32>) {
        if self.mel.convention != Convention::Whisper {
            return output.extend_from_slice(frames);
        }
        self.held.extend_from_slice(frames);
        while self.held.len() >= WHISPER_FRAMES * self.mel.bands {
            self.give_window(output);
        }
    }

    /// Appends the last window, filled up with silence.
    pub fn finish(mut self, output: &mut Vec<f32>) {
        let spare_frames = if self.has_given { FADING_FRAMES } else { 0 };
        if self.held.len() > spare_frames * self.mel.bands {
            self.held.resize(WHISPER_FRAMES * self.mel.bands, self.mel.offset.ln());
            self.give_window(output);
        }
    }

    fn give_window(&mut self, output: &mut Vec<f32>) {
        let bands = self.mel.bands;
        let logs: Vec<f32> = self.held.drain(..WHISPER_FRAMES * bands).map(|level| level / LN_10).collect();
        let floor = logs.iter().copied().fold(f32::MIN, f32::max) - WHISPER_RANGE;
        for band in 0..bands {
            output
                .extend(logs[band..].iter().step_by(bands).map(|log| (log.max(floor) + WHISPER_SCALE) / WHISPER_SCALE));
        }
        self.has_given = true;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_recording_gets_a_window_for_each_half_minute_that_it_begins() {
        let mel = MelConfig::whisper(2);
        for (samples, windows) in [(0, 0), (1, 1), (480_000, 1), (480_500, 2), (960_000, 2)] {
            let (mut packer, mut output) = (Packer::new(mel), Vec::new());
            packer.push(&vec![0.0; 2 * mel.frames(samples)], &mut output);
            packer.finish(&mut output);
            assert_eq!(output.len(), windows * 2 * WHISPER_FRAMES, "{samples}");
        }
    }
}
