//! What every audio measure asks of its input, and why a score can fail.

use auricle_signal::mix;

/// Why a measure has no value for its input.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    /// The two sequences must be equally long.
    #[error("the reference has {reference} values and the estimate has {estimate}")]
    LengthMismatch { reference: usize, estimate: usize },
    /// A value is NaN or infinite.
    #[error("a value is not a finite number")]
    NotFinite,
    /// The reference holds nothing to compare with.
    #[error("the clean reference is silent")]
    SilentReference,
    /// The measure normalises the estimate's level, and it has none.
    #[error("the output is silent")]
    SilentEstimate,
    /// There is less audio, or less speech in it, than the measure needs.
    #[error("too short: at least {needed_ms} ms of speech is needed")]
    TooShort { needed_ms: u32 },
    /// PESQ's own detector found no utterance in the reference.
    #[error("PESQ finds no speech in the clean reference")]
    NoSpeech,
    /// The measure is not defined at this sample rate.
    #[error("a sample rate of {rate} Hz is outside {lowest} to {HIGHEST_RATE} Hz")]
    Rate { rate: u32, lowest: u32 },
    /// The PESQ model broke down on this pair.
    #[error("the PESQ model gives no score for this pair")]
    PesqFailed,
    /// The `pesq` feature is off.
    #[error("this build leaves PESQ out")]
    PesqNotBuilt,
    /// A ROC curve needs positive and negative examples.
    #[error("the labels hold only one class")]
    OneClass,
}

/// A score, or the reason that there is none.
pub type Result<T> = std::result::Result<T, Error>;

pub(crate) const NARROW_BAND_RATE: u32 = 8_000;
pub(crate) const WIDE_BAND_RATE: u32 = 16_000;
const HIGHEST_RATE: u32 = 384_000;

pub(crate) fn check_rate(rate: u32, lowest: u32) -> Result<()> {
    if (lowest..=HIGHEST_RATE).contains(&rate) { Ok(()) } else { Err(Error::Rate { rate, lowest }) }
}

/// The telephone rate that PESQ and the measures built on it run at, for audio at `rate`.
pub(crate) fn telephone_rate(rate: u32) -> u32 {
    if rate < WIDE_BAND_RATE { NARROW_BAND_RATE } else { WIDE_BAND_RATE }
}

pub(crate) fn check_lengths(reference: usize, estimate: usize) -> Result<()> {
    if reference == estimate { Ok(()) } else { Err(Error::LengthMismatch { reference, estimate }) }
}

pub(crate) fn check_pair(clean: &[f32], estimate: &[f32]) -> Result<()> {
    check_lengths(clean.len(), estimate.len())?;
    if !(mix::peak(clean).is_finite() && mix::peak(estimate).is_finite()) {
        return Err(Error::NotFinite);
    }
    if is_silent(clean) { Err(Error::SilentReference) } else { Ok(()) }
}

/// A constant offset carries no sound either.
pub(crate) fn is_silent(samples: &[f32]) -> bool {
    samples.iter().all(|&sample| sample == samples[0])
}
