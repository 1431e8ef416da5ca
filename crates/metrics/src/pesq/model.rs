//! The perceptual model on one clip.
//!
//! The crate's stages are called one by one. Its entry points round to 16 bits, which changes the score of quiet or
//! clipping audio, halve the rate for the narrow band, and run the perceptual model twice.
//!
//! One difference from ITU's code lies in a stage that is not public. Where a badly disturbed stretch runs into a clip's end,
//! the crate takes one more frame into it before aligning it again. docs/results.md says how far that moves a score.

use ::pesq::input::AlignedPair;
use ::pesq::types::{RATE_8K, RATE_16K, Rate, SignalBuffer};
use ::pesq::{PesqError, disturbance, dsp, input_buffers, input_filters, psychoacoustic, score, utterances, vad};
use auricle_signal::mix;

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
    let peak = mix::peak(clean).max(mix::peak(estimate));
    let (clean, estimate) = (buffer(clean, peak, rate)?, buffer(estimate, peak, rate)?);
    let mut pair = aligned(clean, estimate, band)?;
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

/// The stages of `input::process_pair`, for two signals of one length.
fn aligned(
    mut clean: SignalBuffer,
    mut estimate: SignalBuffer,
    band: Band,
) -> std::result::Result<AlignedPair, PesqError> {
    input_buffers::normalize_levels(&mut clean, &mut estimate);
    let (reference, degraded) = match band {
        Band::Narrow => input_filters::apply_irs_receive(&mut clean, &mut estimate),
        Band::Wide => input_filters::apply_wideband(&mut clean, &mut estimate),
    };
    input_filters::remove_dc(&mut clean);
    input_filters::remove_dc(&mut estimate);
    filter_both(clean.rate, &mut clean.samples, &mut estimate.samples);
    let activity = [&clean, &estimate].map(vad::voice_activity_detection);
    let utterances = utterances::align_utterances(&clean, &estimate, &activity[0], &activity[1])?;
    Ok(AlignedPair { reference, degraded, utterances })
}

/// `dsp::apply_input_iir` to the bit. That takes one section at a time, so each sample waits for the one before.
fn filter_both(rate: Rate, first: &mut [f32], second: &mut [f32]) {
    let sections = if rate == RATE_16K { &dsp::IIR_SECTIONS_16K[..] } else { &dsp::IIR_SECTIONS[..] };
    for sections in sections.as_chunks::<4>().0 {
        let mut states = [[[0.0f32; 2]; 2]; 4];
        for (first, second) in first.iter_mut().zip(&mut *second) {
            let mut x = [*first, *second];
            for ([b0, b1, b2, a1, a2], [near, far]) in sections.iter().zip(&mut states) {
                let new = [0, 1].map(|side| x[side] - a1 * near[side] - a2 * far[side]);
                x = [0, 1].map(|side| b0 * new[side] + b1 * near[side] + b2 * far[side]);
                (*near, *far) = (new, *near);
            }
            [*first, *second] = x;
        }
    }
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

#[cfg(test)]
mod tests {
    use auricle_signal::{noise, random};

    use super::*;

    #[test]
    fn the_alignment_filter_is_the_crates_own() {
        for rate in [RATE_8K, RATE_16K] {
            let mut expected = [0, 1].map(|side| noise::white(&mut random::stream(1, "test", side), 500));
            let [mut first, mut second] = expected.clone();
            filter_both(rate, &mut first, &mut second);
            expected.iter_mut().for_each(|side| dsp::apply_input_iir(side, rate));
            assert_eq!([first, second], expected);
        }
    }
}
