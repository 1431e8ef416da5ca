//! Lining up the two sides of a pair.

use auricle_audio::estimate_delay;

use crate::judge::Doubt;
use crate::settings::Settings;

/// Below this correlation a delay or a polarity may be chance. Speech 10 dB under its noise gives 0.3.
const SURE_CORRELATION: f32 = 0.2;

/// Below this, the sides seem not to hold the same speech. They are kept, since a far microphone can be as unlike.
const RELATED_CORRELATION: f32 = 0.05;

/// A shift must raise the correlation by this factor.
const WORTHWHILE: f32 = 1.005;

/// How to mend a pair. The default changes nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Alignment {
    /// Positive where the noisy side is late.
    pub delay_samples: isize,
    pub inverted: bool,
}

/// Finds the alignment from the start of both sides, and notes what it mends.
pub fn align(clean: &[f32], noisy: &[f32], settings: &Settings, doubts: &mut Vec<Doubt>) -> Alignment {
    if settings.max_pair_delay_s == 0.0 {
        return Alignment::default();
    }
    let delay = estimate_delay(clean, noisy, settings.samples(settings.max_pair_delay_s));
    let strength = delay.correlation.abs().max(delay.correlation_at_zero.abs());
    if strength < RELATED_CORRELATION {
        doubts.push(Doubt::new("pair-unlike", format!("its sides hardly correlate ({strength:.3}); are they a pair?")));
    }
    if strength < SURE_CORRELATION {
        return Alignment::default();
    }
    let shifted = delay.correlation.abs() > WORTHWHILE * delay.correlation_at_zero.abs();
    let (delay_samples, correlation) =
        if shifted { (delay.samples, delay.correlation) } else { (0, delay.correlation_at_zero) };
    if shifted {
        let side = if delay_samples > 0 { "late" } else { "early" };
        doubts.push(Doubt::new("pair-delay", format!("the noisy side was {} samples {side}", delay_samples.abs())));
    }
    if correlation < 0.0 {
        doubts.push(Doubt::new("pair-polarity", "the noisy side was inverted"));
    }
    Alignment { delay_samples, inverted: correlation < 0.0 }
}

/// Judges the sides' whole lengths. Where they may differ, the longer one's end is dropped.
pub fn lengths(clean: u64, noisy: u64, alignment: Alignment, settings: &Settings) -> Result<Option<Doubt>, Doubt> {
    // A delay either lengthens its side, or pushes the end out of a file of the same length.
    let difference = noisy as i64 - clean as i64;
    let unexplained = difference.unsigned_abs().min(difference.abs_diff(alignment.delay_samples as i64));
    let (clean_s, noisy_s) = (settings.seconds(clean), settings.seconds(noisy));
    let doubt =
        Doubt::new("pair-length", format!("the clean side has {clean_s:.4} s and the noisy side {noisy_s:.4} s"));
    if settings.seconds(unexplained) > settings.max_pair_difference_s {
        Err(doubt)
    } else {
        Ok((unexplained > 0).then_some(doubt))
    }
}
