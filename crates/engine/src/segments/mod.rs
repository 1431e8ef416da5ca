//! From probabilities to segments: speech is found, split where it is too long, and packed.

mod pauses;
mod rules;
mod speech;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;

use auricle_signal::Detection;

use self::pauses::Pauses;
pub use self::rules::{Segment, SegmentRules};
use self::speech::Speech;

/// Takes a recording's detections in order, and gives each segment once nothing can change it. What it remembers is
/// bounded by its rules, however long the recording.
pub struct Segmenter {
    speech: Speech,
    /// Only with a longest length.
    pauses: Option<Pauses>,
    /// The last split. The speech before it has been passed on.
    split_s: f64,
    pack_s: Option<f64>,
    /// The piece that the next segment may still fit into.
    packed: Option<Segment>,
    ready: VecDeque<Segment>,
}

impl Segmenter {
    /// For a recording's start, with rules that pass their [check](SegmentRules::check).
    pub fn new(rules: SegmentRules) -> Self {
        Self {
            speech: Speech::new(rules),
            pauses: rules.longest_s().map(|longest_s| Pauses::new(longest_s, rules.onset)),
            split_s: 0.0,
            pack_s: rules.pack_s.and(rules.longest_s()),
            packed: None,
            ready: VecDeque::new(),
        }
    }

    /// Takes the next detection, and gives the next segment if one is complete.
    pub fn push(&mut self, detection: Detection) -> Option<Segment> {
        self.take(detection);
        self.next_ready()
    }

    /// Gives the last segments of a recording that is `duration_s` long.
    pub fn finish(mut self, duration_s: f64) -> Vec<Segment> {
        self.end(duration_s);
        self.ready.into()
    }

    pub(crate) fn take(&mut self, detection: Detection) {
        if let Some(pauses) = &mut self.pauses {
            pauses.push(detection);
        }
        if let Some(speech) = self.speech.push(detection) {
            self.split(speech, true);
        }
        if let Some(speech) = self.speech.certain() {
            self.split(speech, false);
        }
        let earliest_s = self.speech.earliest_start_s().max(self.split_s);
        if let Some(pauses) = &mut self.pauses {
            pauses.forget_before(earliest_s);
        }
        self.give_packed_unless_it_reaches(earliest_s);
    }

    pub(crate) fn end(&mut self, duration_s: f64) {
        if let Some(speech) = self.speech.finish(duration_s) {
            self.split(speech, true);
        }
        self.ready.extend(self.packed.take());
    }

    pub(crate) fn next_ready(&mut self) -> Option<Segment> {
        self.ready.pop_front()
    }

    /// The start of the next segment that it will give, once that is certain.
    pub(crate) fn next_start_s(&self) -> Option<f64> {
        let held = self.ready.front().or(self.packed.as_ref()).map(|segment| segment.start_s);
        held.or_else(|| Some(self.speech.certain()?.start_s.max(self.split_s)))
    }

    /// Passes on the pieces of `speech` that are settled.
    fn split(&mut self, speech: Segment, is_complete: bool) {
        let mut rest = Segment { start_s: speech.start_s.max(self.split_s), ..speech };
        while let Some(split_s) = self.pauses.as_ref().and_then(|pauses| pauses.split(rest, is_complete)) {
            self.pack(Segment { end_s: split_s, ..rest });
            rest.start_s = split_s;
            self.split_s = split_s;
        }
        if is_complete {
            self.pack(rest);
        }
    }

    fn pack(&mut self, segment: Segment) {
        if self.pack_s.is_none() {
            return self.ready.push_back(segment);
        }
        self.give_packed_unless_it_reaches(segment.end_s);
        self.packed.get_or_insert(segment).end_s = segment.end_s;
    }

    fn give_packed_unless_it_reaches(&mut self, time_s: f64) {
        let is_full = |packed: &mut Segment| self.pack_s.is_some_and(|pack_s| time_s - packed.start_s > pack_s);
        self.ready.extend(self.packed.take_if(is_full));
    }
}
