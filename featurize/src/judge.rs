//! Doubtful audio: what is kept, and what is rejected.

use auricle_audio::Note;
use auricle_signal::mix::peak;
use auricle_signal::room;
use serde::{Deserialize, Serialize};

use crate::settings::Settings;

/// Samples that all lie this close together, two steps of 16-bit audio either way, hold no sound.
const SILENT_RANGE: f32 = 4.0 / 32_768.0;

/// Float audio may pass full scale a little. Far past it, the file holds integers or garbage.
const MAX_PEAK: f32 = 16.0;

/// Zeros in place of up to this share of the samples do no harm.
const MAX_NON_FINITE_SHARE: f64 = 0.001;

/// No room rings for longer.
pub const LONGEST_RESPONSE_S: f64 = 60.0;

/// Something wrong with a recording. As an `Err` it rejects the recording; in a list, it was mended or tolerated.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Doubt {
    /// A short, stable code.
    pub reason: String,
    pub detail: String,
}

impl Doubt {
    pub fn new(reason: &str, detail: impl ToString) -> Self {
        Self { reason: reason.into(), detail: detail.to_string() }
    }
}

impl From<auricle_audio::Error> for Doubt {
    fn from(error: auricle_audio::Error) -> Self {
        Self::new(error.reason(), error.cause)
    }
}

/// What a signal is needed for, which decides what it may get away with.
#[derive(Clone, Copy)]
pub struct Use {
    /// It is a clean target, so that clipping is a fault and no part of the noise.
    pub clean: bool,
    /// A transcript or the other side of a pair describes all of it, so that nothing may be missing.
    pub whole: bool,
}

/// Sorts the decoder's notes into those that reject the recording and those that don't.
pub fn notes(notes: &[Note], usage: Use, settings: &Settings) -> Result<Vec<Doubt>, Doubt> {
    let judge = |note: &Note| {
        let fatal = match *note {
            Note::CutOff { .. } | Note::Gaps { .. } => usage.whole,
            Note::NonFinite { share } => share > MAX_NON_FINITE_SHARE,
            Note::Clipped { share } => usage.clean && share > settings.max_clipped_share,
            Note::Cancelling { .. } => false,
        };
        let doubt = Doubt::new(note.reason(), note);
        if fatal { Err(doubt) } else { Ok(doubt) }
    };
    notes.iter().map(judge).collect()
}

/// Whether there is no sound. A constant offset is none.
pub fn is_silent(samples: &[f32]) -> bool {
    let (mut low, mut high) = (f32::INFINITY, f32::NEG_INFINITY);
    samples.iter().all(|&sample| {
        (low, high) = (low.min(sample), high.max(sample));
        high - low <= SILENT_RANGE
    })
}

/// Rejects what cannot be a room's response. `whole` says that the recording ends with these samples.
pub fn response(samples: &[f32], whole: bool) -> Result<(), Doubt> {
    if whole && room::is_response(samples) {
        return Ok(());
    }
    Err(Doubt::new(
        "no-response",
        "an impulse response is one sound that dies away; a room's own noise belongs in --noise",
    ))
}

pub fn level(samples: &[f32]) -> Result<(), Doubt> {
    // A comparison of every sample vectorises better than their maximum does.
    if samples.iter().fold(false, |loud, sample| loud | (sample.abs() > MAX_PEAK)) {
        let peak = peak(samples);
        return Err(Doubt::new("too-loud", format!("its samples reach {peak:.0}, where full scale is 1; rescale it")));
    }
    Ok(())
}
