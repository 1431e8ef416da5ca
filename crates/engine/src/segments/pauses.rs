//! Where to split speech that is too long.

use std::collections::VecDeque;

use auricle_signal::Detection;

use super::rules::Segment;

/// A split leaves this much speech on both sides, or a quarter of the limit if that is less. The probability is low at
/// the edges of any speech, and a split there would make a piece with nothing in it.
const MARGIN_S: f64 = 0.5;
/// An instant is judged by the mean probability this far to both sides, so that a real pause wins over a brief dip.
const REACH_S: f64 = 0.1;

/// The detections of the speech that may still be split.
pub struct Pauses {
    longest_s: f64,
    margin_s: f64,
    onset: f64,
    detections: VecDeque<Detection>,
}

impl Pauses {
    pub fn new(longest_s: f64, onset: f64) -> Self {
        Self { longest_s, margin_s: MARGIN_S.min(longest_s / 4.0), onset, detections: VecDeque::new() }
    }

    pub fn push(&mut self, detection: Detection) {
        self.detections.push_back(detection);
    }

    pub fn forget_before(&mut self, time_s: f64) {
        self.detections.drain(..self.count_before(time_s - REACH_S));
    }

    /// Where the first piece of `speech` ends, if that is too long. While speech goes on, the choice waits for the
    /// margin, so that a pause just before the limit has its chance.
    pub fn split(&self, speech: Segment, is_complete: bool) -> Option<f64> {
        let allowed_s = if is_complete { self.longest_s } else { self.longest_s + self.margin_s };
        (speech.end_s - speech.start_s > allowed_s)
            .then(|| self.likeliest(speech).unwrap_or(speech.start_s + self.longest_s - self.margin_s))
    }

    fn likeliest(&self, speech: Segment) -> Option<f64> {
        let spoken = || self.between(speech.start_s, speech.end_s).filter(|at| f64::from(at.speech_prob) >= self.onset);
        let (first, last) = (spoken().next()?, spoken().next_back()?);
        let candidates = self
            .between(first.time_s + self.margin_s, last.time_s - self.margin_s)
            .map(|detection| detection.time_s)
            .filter(|time_s| time_s - speech.start_s <= self.longest_s);
        // Of equals the latest wins, which makes the fewest pieces.
        let judged = candidates.rev().map(|time_s| (self.mean_around(time_s), time_s));
        judged.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, time_s)| time_s)
    }

    fn mean_around(&self, time_s: f64) -> f32 {
        let near = self.between(time_s - REACH_S, time_s + REACH_S);
        let count = near.len() as f64;
        (near.map(|detection| f64::from(detection.speech_prob)).sum::<f64>() / count) as f32
    }

    fn between(&self, start_s: f64, end_s: f64) -> std::collections::vec_deque::Iter<'_, Detection> {
        self.detections.range(self.count_before(start_s)..self.count_before(end_s.max(start_s)))
    }

    fn count_before(&self, time_s: f64) -> usize {
        self.detections.partition_point(|detection| detection.time_s < time_s)
    }
}
