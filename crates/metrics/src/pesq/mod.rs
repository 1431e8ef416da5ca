//! PESQ (ITU-T P.862), by the `pesq` crate: pure Rust, with no fixed-size utterance table and no unguarded global.

use crate::input::{Error, NARROW_BAND_RATE, Result, WIDE_BAND_RATE, check_pair, check_rate, telephone_rate};
use crate::polyphase::Polyphase;

/// Whether this build has PESQ. Without it, [`pesq_wb`] and [`pesq_nb`] return [`Error::PesqNotBuilt`].
pub const PESQ_AVAILABLE: bool = cfg!(feature = "pesq");

/// The model was validated on clips of up to 30 s, and transforms a whole clip at once. Up to this length a clip is
/// still scored whole, so that results agree with other tools wherever those work.
const LONGEST_WHOLE_S: usize = 120;
const LONGEST_PIECE_S: usize = 30;

#[derive(Clone, Copy)]
enum Band {
    Narrow,
    Wide,
}

/// Wide-band PESQ: P.862.2 MOS-LQO, before Corrigendum 2. Audio above 16 kHz is resampled to it.
///
/// A clip over two minutes gets the mean over equal pieces of at most 30 s, leaving out those without speech.
pub fn pesq_wb(clean: &[f32], estimate: &[f32], rate: u32) -> Result<f64> {
    check_rate(rate, WIDE_BAND_RATE)?;
    score(clean, estimate, rate, Band::Wide)
}

/// Narrow-band PESQ: P.862 mapped to MOS-LQO by P.862.1. It runs at 16 kHz, or at 8 kHz for audio below that.
///
/// Long clips are treated as in [`pesq_wb`].
pub fn pesq_nb(clean: &[f32], estimate: &[f32], rate: u32) -> Result<f64> {
    check_rate(rate, NARROW_BAND_RATE)?;
    score(clean, estimate, rate, Band::Narrow)
}

fn score(clean: &[f32], estimate: &[f32], rate: u32, band: Band) -> Result<f64> {
    check_pair(clean, estimate)?;
    let model_rate = telephone_rate(rate);
    let resampler = Polyphase::new(rate, model_rate);
    let (clean, estimate) = (resampler.apply(clean), resampler.apply(estimate));
    let second = model_rate as usize;
    let pieces =
        if clean.len() > LONGEST_WHOLE_S * second { clean.len().div_ceil(LONGEST_PIECE_S * second) } else { 1 };
    let piece_samples = clean.len().div_ceil(pieces);

    let mut scores = Vec::new();
    for (clean, estimate) in clean.chunks(piece_samples).zip(estimate.chunks(piece_samples)) {
        match model::mos_lqo(clean, estimate, model_rate, band) {
            Ok(score) => scores.push(score),
            Err(Error::NoSpeech) => {}
            Err(error) => return Err(error),
        }
    }
    if scores.is_empty() { Err(Error::NoSpeech) } else { Ok(scores.iter().sum::<f64>() / scores.len() as f64) }
}

#[cfg(feature = "pesq")]
mod model;

#[cfg(not(feature = "pesq"))]
mod model {
    use super::{Band, Error, Result};

    pub(super) fn mos_lqo(_clean: &[f32], _estimate: &[f32], _rate: u32, _band: Band) -> Result<f64> {
        Err(Error::PesqNotBuilt)
    }
}
