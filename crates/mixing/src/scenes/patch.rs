//! Cutting the reference network's patches out of a scene.

use std::ops::Range;

use auricle_signal::patch::{Patch, PatchFrontEnd};

use super::Scene;

impl Scene {
    /// The samples at which a whole patch can start.
    pub fn patch_starts(&self, front_end: &PatchFrontEnd) -> Range<usize> {
        0..(self.samples.len() + 1).saturating_sub(front_end.config().span_samples())
    }

    /// The patch from one of those [starts](Self::patch_starts).
    pub fn patch(&self, front_end: &PatchFrontEnd, start: usize) -> Patch {
        let span = front_end.config().span_samples();
        let spectrogram = front_end.frames(&self.samples[start..start + span]);
        Patch { spectrogram, is_speech: self.activity.is_speech(start + span / 2) }
    }
}
