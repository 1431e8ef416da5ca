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

#[cfg(not(feature = "pesq"))]
mod model {
    use super::{Band, Error, Result};

    pub(super) fn mos_lqo(_clean: &[f32], _estimate: &[f32], _rate: u32, _band: Band) -> Result<f64> {
        Err(Error::PesqNotBuilt)
    }
}

/// The crate's stages are called one by one. Its entry points round to 16 bits, which changes the score of quiet or
/// clipping audio, halve the rate for the narrow band, and run the perceptual model twice.
///
/// One difference from ITU's code lies in a stage that is not public. Where a badly disturbed stretch runs into a clip's end,
/// the crate takes one more frame into it before aligning it again. docs/results.md says how far that moves a score.
#[cfg(feature = "pesq")]
mod model {
    use ::pesq::types::{RATE_8K, RATE_16K, SignalBuffer};
    use ::pesq::{PesqError, disturbance, input, psychoacoustic, score};

    use super::{Band, Error, Result, WIDE_BAND_RATE};
    use crate::input::is_silent;

    pub(super) fn mos_lqo(clean: &[f32], estimate: &[f32], rate: u32, band: Band) -> Result<f64> {
        if is_silent(clean) {
            return Err(Error::NoSpeech);
        }
        if is_silent(estimate) {
            return Err(Error::SilentEstimate);
        }
        // The crate indexes by delays that it estimates from the audio. A miss must cost one score, not a training run.
        let outcome = std::panic::catch_unwind(|| run(clean, estimate, rate, band)).map_err(|_| Error::PesqFailed)?;
        match outcome {
            Ok(score) if score.is_finite() => Ok(f64::from(score)),
            Ok(_) => Err(Error::PesqFailed),
            Err(PesqError::SignalTooShort { .. }) => Err(Error::TooShort { needed_ms: 250 }),
            Err(PesqError::NoUtterancesFound) => Err(Error::NoSpeech),
        }
    }

    fn run(clean: &[f32], estimate: &[f32], rate: u32, band: Band) -> std::result::Result<f32, PesqError> {
        let peak = clean.iter().chain(estimate).fold(0.0f32, |peak, sample| peak.max(sample.abs()));
        let (clean, estimate) = (buffer(clean, peak, rate)?, buffer(estimate, peak, rate)?);
        let mut pair = match band {
            Band::Narrow => input::process_pair(clean, estimate)?,
            Band::Wide => input::process_pair_wideband(clean, estimate)?,
        };
        let first_frame = psychoacoustic::frame_range(&pair.reference, pair.nominal_max()).start;
        // P.862 leaves a silent opening out of the totals, but runs its gain control through it; the crate starts both
        // late. A loud first sample makes it start at once, and changes no spectrum, since the window is zero there.
        let first_sample = pair.reference.signal_start();
        pair.reference.samples[first_sample] = 1e4;
        let frames = disturbance::frame_disturbances(&pair.reference, &pair.degraded, &pair.utterances);
        let totals = disturbance::aggregate(&frames, first_frame);
        let raw = f64::from(score::raw_score(totals.symmetric, totals.asymmetric));
        Ok(match band {
            Band::Narrow => score::mos_lqo(raw),
            Band::Wide => score::mos_lqo_wb(raw),
        })
    }

    fn buffer(samples: &[f32], peak: f32, rate: u32) -> std::result::Result<SignalBuffer, PesqError> {
        let layout = if rate == WIDE_BAND_RATE { RATE_16K } else { RATE_8K };
        let mut buffer = SignalBuffer::from_pcm_at(&vec![0; samples.len()], layout)?;
        let start = buffer.signal_start();
        for (slot, sample) in buffer.samples[start..].iter_mut().zip(samples) {
            *slot = sample / peak;
        }
        Ok(buffer)
    }
}
