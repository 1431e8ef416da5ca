//! Finding the speech in a clean recording from its levels.
//!
//! Vowels are loud below 1 kHz, where breaths are not, so they anchor each segment. It then grows over the weaker sound
//! next to them, in that band or in the fricatives' one. Every threshold keeps clear of the recording's own background.
//! The figures were fitted to forced alignments of read English.

use std::ops::Range;

use auricle_signal::filter::{self, Biquad};
use auricle_signal::mix;

use super::ranges::joined;

const FRAMES_PER_S: usize = 100;

/// How far under the loud vowels a vowel, its edge and a fricative may lie.
const VOWEL_DB: f32 = 24.0;
const EDGE_DB: f32 = 30.0;
const FRICATIVE_DB: f32 = 35.0;

/// How far over the background an edge and a vowel must lie.
const EDGE_MARGIN_DB: f32 = 13.0;
const VOWEL_MARGIN_DB: f32 = 17.0;

/// A frame under this is digital silence, which says nothing about the background.
const SILENCE_DB: f32 = -115.0;

/// Steady sound under this is a background, and not a held voice.
const STEADY_VOICE_DB: f32 = -45.0;

/// Less is a click.
const FEWEST_VOWEL_FRAMES: usize = 3;
/// Weak sound further than this from a vowel is not part of a word.
const REACH_FRAMES: usize = 20;
/// The closure of a plosive, which a word grows across.
const CLOSURE_FRAMES: usize = 6;
/// What aligners count before the first sound of a phrase, and after its last.
const PADDING_FRAMES: [usize; 2] = [3, 2];

/// The stretches of speech, as ranges of samples in the order of their starts. They may overlap.
pub(super) fn speech(samples: &[f32], sample_rate: u32) -> Vec<Range<usize>> {
    let frame_samples = sample_rate as usize / FRAMES_PER_S;
    let edge = |hz: f32| (hz / sample_rate as f32).min(0.4);
    let low = levels_db(samples, frame_samples, [Biquad::high_pass(edge(120.0)), Biquad::low_pass(edge(1000.0))]);
    let high = levels_db(samples, frame_samples, [Biquad::high_pass(edge(3000.0))]);
    let Some([vowel_db, edge_db, fricative_db]) = thresholds_db(&low, &high) else { return Vec::new() };

    let vowels = |frames: Range<usize>| low[frames].iter().filter(|&&level| level > vowel_db).count();
    let in_word = |&frame: &usize| {
        let near = frame.saturating_sub(REACH_FRAMES)..low.len().min(frame + REACH_FRAMES + 1);
        (low[frame] > edge_db.min(vowel_db) || high[frame] > fricative_db) && vowels(near) > 0
    };
    let words = joined((0..low.len()).filter(in_word).map(|frame| frame..frame + 1), CLOSURE_FRAMES);
    let [before, after] = PADDING_FRAMES;
    let padded = |word: Range<usize>| {
        word.start.saturating_sub(before) * frame_samples..samples.len().min((word.end + after) * frame_samples)
    };
    words.into_iter().filter(|word| vowels(word.clone()) >= FEWEST_VOWEL_FRAMES).map(padded).collect()
}

/// The thresholds of vowels, edges and fricatives; `None` if nothing can be speech.
fn thresholds_db(low: &[f32], high: &[f32]) -> Option<[f32; 3]> {
    let background_db = quantile(low, SILENCE_DB, 0.03)?;
    // Only what stands out sets the level, so that a recording may be nearly all pause.
    let Some(loud_db) = quantile(low, background_db + EDGE_MARGIN_DB, 0.88) else {
        let steady_db = quantile(low, SILENCE_DB, 0.9).filter(|&level| level > STEADY_VOICE_DB)?;
        return Some([steady_db - 6.0, f32::INFINITY, f32::INFINITY]);
    };
    let hiss_db = quantile(high, SILENCE_DB, 0.03).unwrap_or(SILENCE_DB);
    Some([
        (loud_db - VOWEL_DB).max((background_db + VOWEL_MARGIN_DB).min(loud_db - 6.0)),
        (loud_db - EDGE_DB).max(background_db + EDGE_MARGIN_DB),
        (loud_db - FRICATIVE_DB).max(hiss_db + EDGE_MARGIN_DB),
    ])
}

/// Each frame's level in a band, averaged with its two neighbours.
fn levels_db<const N: usize>(samples: &[f32], frame_samples: usize, band: [Biquad; N]) -> Vec<f32> {
    let mut filtered = samples.to_vec();
    filter::apply(band, &mut filtered);
    let powers: Vec<f32> = filtered.chunks(frame_samples).map(mix::power).collect();
    let around = |frame: usize| powers[frame.saturating_sub(1)..powers.len().min(frame + 2)].iter().sum::<f32>() / 3.0;
    (0..powers.len()).map(|frame| 10.0 * (around(frame) + 1e-12).log10()).collect()
}

/// Among the levels over `above_db`, the one that `share` of them lie under.
fn quantile(levels: &[f32], above_db: f32, share: f32) -> Option<f32> {
    let mut levels: Vec<f32> = levels.iter().copied().filter(|&level| level > above_db).collect();
    levels.sort_unstable_by(f32::total_cmp);
    levels.get((share * levels.len() as f32) as usize).copied()
}
