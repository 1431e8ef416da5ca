//! Scores for a detector that gives each frame a number. A label of `true` means speech.

use std::ops::Range;

use crate::input::{Error, Result, check_lengths};

/// What happens when every score from `threshold` up counts as speech.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct RocPoint {
    /// Infinite for the first point, where nothing is speech.
    pub threshold: f64,
    /// The share of other frames that are called speech.
    pub false_alarm_rate: f64,
    /// The share of speech frames that are found.
    pub hit_rate: f64,
}

/// The ROC curve from (0, 0) to (1, 1), with one point for each distinct score.
pub fn roc_curve<S: Copy + Into<f64>>(labels: &[bool], scores: &[S]) -> Result<Vec<RocPoint>> {
    check_scores(labels, scores)?;
    let positives = labels.iter().filter(|&&label| label).count();
    let negatives = labels.len() - positives;
    if positives == 0 || negatives == 0 {
        return Err(Error::OneClass);
    }
    let mut ranked: Vec<(f64, bool)> =
        scores.iter().zip(labels).map(|(&score, &label)| (score.into(), label)).collect();
    ranked.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));

    let mut curve = vec![RocPoint { threshold: f64::INFINITY, false_alarm_rate: 0.0, hit_rate: 0.0 }];
    let (mut called, mut hits) = (0, 0);
    for tied in ranked.chunk_by(|a, b| a.0 == b.0) {
        called += tied.len();
        hits += tied.iter().filter(|(_, label)| *label).count();
        curve.push(RocPoint {
            threshold: tied[0].0,
            false_alarm_rate: (called - hits) as f64 / negatives as f64,
            hit_rate: hits as f64 / positives as f64,
        });
    }
    Ok(curve)
}

/// The area under the ROC curve: the chance that a speech frame outscores another frame, with ties counting half.
pub fn roc_auc<S: Copy + Into<f64>>(labels: &[bool], scores: &[S]) -> Result<f64> {
    Ok(area(&roc_curve(labels, scores)?))
}

pub(crate) fn area(curve: &[RocPoint]) -> f64 {
    let trapezoid =
        |a: RocPoint, b: RocPoint| (b.false_alarm_rate - a.false_alarm_rate) * (a.hit_rate + b.hit_rate) / 2.0;
    curve.windows(2).map(|pair| trapezoid(pair[0], pair[1])).sum()
}

fn check_scores<S: Copy + Into<f64>>(labels: &[bool], scores: &[S]) -> Result<()> {
    check_lengths(labels.len(), scores.len())?;
    if scores.iter().all(|&score| score.into().is_finite()) { Ok(()) } else { Err(Error::NotFinite) }
}

/// Frames counted by label and decision. Add these up over recordings. A rate of nothing is `None`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Confusion {
    /// Speech, called speech.
    pub hits: usize,
    /// Speech, not called so.
    pub misses: usize,
    /// Not speech, but called so.
    pub false_alarms: usize,
    /// Not speech, and not called so.
    pub correct_rejections: usize,
}

impl Confusion {
    /// Counts with every score from `threshold` up taken as speech.
    pub fn at_threshold<S: Copy + Into<f64>>(labels: &[bool], scores: &[S], threshold: S) -> Result<Self> {
        check_scores(labels, scores)?;
        let mut counts = Self::default();
        for (&label, &score) in labels.iter().zip(scores) {
            *match (label, score.into() >= threshold.into()) {
                (true, true) => &mut counts.hits,
                (true, false) => &mut counts.misses,
                (false, true) => &mut counts.false_alarms,
                (false, false) => &mut counts.correct_rejections,
            } += 1;
        }
        Ok(counts)
    }

    /// The harmonic mean of precision and recall for speech.
    pub fn f1(&self) -> Option<f64> {
        share(2 * self.hits, self.misses + self.false_alarms)
    }

    /// The share of speech frames that were missed.
    pub fn miss_rate(&self) -> Option<f64> {
        share(self.misses, self.hits)
    }

    /// The share of other frames that were called speech.
    pub fn false_alarm_rate(&self) -> Option<f64> {
        share(self.false_alarms, self.correct_rejections)
    }

    /// The share of all frames that were decided rightly.
    pub fn accuracy(&self) -> Option<f64> {
        share(self.hits + self.correct_rejections, self.misses + self.false_alarms)
    }
}

impl std::iter::Sum for Confusion {
    fn sum<I: Iterator<Item = Self>>(counts: I) -> Self {
        counts.fold(Self::default(), |a, b| Self {
            hits: a.hits + b.hits,
            misses: a.misses + b.misses,
            false_alarms: a.false_alarms + b.false_alarms,
            correct_rejections: a.correct_rejections + b.correct_rejections,
        })
    }
}

fn share(part: usize, rest: usize) -> Option<f64> {
    (part + rest > 0).then(|| part as f64 / (part + rest) as f64)
}

/// How late a detector is at the edges of speech, in frames; negative is early. One entry for each segment it found.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct BoundaryDelays {
    /// From a segment's start to the start of the first detection that overlaps it.
    pub onset_frames: Vec<i64>,
    /// From a segment's end to the end of the last detection that overlaps it.
    pub offset_frames: Vec<i64>,
    /// Segments that no detection overlaps.
    pub missed_segments: usize,
}

/// Measures each labelled segment's edges. A detection that bridges a pause counts only up to the neighbouring segment.
pub fn boundary_delays(labels: &[bool], decisions: &[bool]) -> Result<BoundaryDelays> {
    check_lengths(labels.len(), decisions.len())?;
    let (segments, detections) = (runs(labels), runs(decisions));
    let mut delays = BoundaryDelays::default();
    for (index, segment) in segments.iter().enumerate() {
        let first = detections.partition_point(|detection| detection.end <= segment.start);
        let past_last = detections.partition_point(|detection| detection.start < segment.end);
        if first >= past_last {
            delays.missed_segments += 1;
            continue;
        }
        let earliest = index.checked_sub(1).map_or(0, |previous| segments[previous].end);
        let latest = segments.get(index + 1).map_or(labels.len(), |next| next.start);
        delays.onset_frames.push(detections[first].start.max(earliest) as i64 - segment.start as i64);
        delays.offset_frames.push(detections[past_last - 1].end.min(latest) as i64 - segment.end as i64);
    }
    Ok(delays)
}

/// Each unbroken stretch of `true`.
pub fn runs(flags: &[bool]) -> Vec<Range<usize>> {
    let mut end = 0;
    let spans = flags.chunk_by(|a, b| a == b).filter_map(|run| {
        end += run.len();
        run[0].then(|| end - run.len()..end)
    });
    spans.collect()
}
