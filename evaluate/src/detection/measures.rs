//! The metrics of detection. All but the ROC's area are ratios of counts.

use auricle_metrics::Error;
use auricle_metrics::bootstrap::Share;
use auricle_metrics::detection::{Confusion, boundary_delays, roc_auc};

use super::grid::FRAME_S;
use crate::metric::Metric;
use crate::metric::Unit::{Fraction, Milliseconds, Score};
use crate::scores::{Frames, Outcome, ROC_AUC};

pub const THRESHOLD: f64 = 0.5;
pub const F1: &str = "f1";
const MISS_RATE: &str = "miss_rate";
const FALSE_ALARM_RATE: &str = "false_alarm_rate";
const ONSET_DELAY: &str = "onset_delay_ms";
const OFFSET_DELAY: &str = "offset_delay_ms";

pub fn catalogue() -> Vec<Metric> {
    let auc = "over all 10 ms frames together, with scores interpolated to their centres; ties count half";
    let onset = "mean time from a segment's start to that of its first detection; negative is early";
    let offset = "mean time from a segment's end to that of its last detection; negative is early";
    vec![
        Metric::own(ROC_AUC, "ROC-AUC", Score, Some(true), auc).in_headline(),
        Metric::own(F1, "F1", Score, Some(true), "of speech over all frames, at a threshold of 0.5").in_headline(),
        Metric::own(MISS_RATE, "Misses", Fraction, Some(false), "speech frames that score under 0.5"),
        Metric::own(FALSE_ALARM_RATE, "False alarms", Fraction, Some(false), "other frames that score 0.5 or more"),
        Metric::own(ONSET_DELAY, "Onset delay", Milliseconds, None, onset),
        Metric::own(OFFSET_DELAY, "Offset delay", Milliseconds, None, offset),
    ]
}

/// A recording with no speech, or nothing else, lacks some values of its own and still counts in the pooled ones.
pub fn measure(frames: Frames) -> Result<Outcome, Error> {
    let Frames { speech, scores } = &frames;
    let Confusion { hits, misses, false_alarms, correct_rejections } =
        Confusion::at_threshold(speech, scores, THRESHOLD)?;
    let delays = boundary_delays(speech, &scores.iter().map(|&score| score >= THRESHOLD).collect::<Vec<_>>())?;
    let share = |part: usize, rest: usize| Share { sum: part as f64, count: (part + rest) as f64 };
    let in_ms = |delays: &[i64]| Share {
        sum: delays.iter().sum::<i64>() as f64 * (1000.0 * FRAME_S),
        count: delays.len() as f64,
    };

    let mut outcome = Outcome::default();
    outcome.set(ROC_AUC, roc_auc(speech, scores).map_or(share(0, 0), Share::from));
    outcome.set(F1, share(2 * hits, misses + false_alarms));
    outcome.set(MISS_RATE, share(misses, hits));
    outcome.set(FALSE_ALARM_RATE, share(false_alarms, correct_rejections));
    outcome.set(ONSET_DELAY, in_ms(&delays.onset_frames));
    outcome.set(OFFSET_DELAY, in_ms(&delays.offset_frames));
    outcome.count([
        ("frames", speech.len()),
        ("speech_frames", hits + misses),
        ("segments_found", delays.onset_frames.len()),
        ("segments_missed", delays.missed_segments),
    ]);
    outcome.frames = Some(frames);
    Ok(outcome)
}
