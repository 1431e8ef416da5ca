//! The first rules: the two thresholds, the shortest pause and speech, and the padding.

use auricle_signal::Detection;

use super::rules::{Segment, SegmentRules};

/// Finds stretches of speech of any length.
pub struct Speech {
    rules: SegmentRules,
    /// The last detection's time.
    now_s: f64,
    /// The speech that may still go on. Its end is infinite until a pause begins.
    open: Option<Segment>,
    /// A padded segment that a later one may still meet.
    padded: Option<Segment>,
}

impl Speech {
    pub fn new(rules: SegmentRules) -> Self {
        Self { rules, now_s: 0.0, open: None, padded: None }
    }

    /// Takes the next detection, and gives a stretch as soon as nothing can change it.
    pub fn push(&mut self, Detection { time_s, speech_prob }: Detection) -> Option<Segment> {
        self.now_s = time_s;
        if self.open.is_some_and(|open| time_s - open.end_s >= self.rules.min_pause_s) {
            self.close();
        }
        if f64::from(speech_prob) >= self.rules.onset {
            self.open = Some(Segment { start_s: self.open.map_or(time_s, |open| open.start_s), end_s: f64::INFINITY });
        } else if let Some(open) = self.open.as_mut().filter(|_| f64::from(speech_prob) < self.rules.offset) {
            open.end_s = open.end_s.min(time_s);
        }
        let next_start_s = self.open.map_or(time_s, |open| open.start_s) - self.rules.padding_s;
        self.padded.take_if(|padded| padded.end_s < next_start_s)
    }

    /// Gives the last stretch of a recording that is `duration_s` long.
    pub fn finish(&mut self, duration_s: f64) -> Option<Segment> {
        self.open = self.open.map(|open| until(open, duration_s));
        self.close();
        self.padded.take().map(|padded| until(padded, duration_s))
    }

    /// What the next stretch is certain to cover, from its very start, whatever follows.
    pub fn certain(&self) -> Option<Segment> {
        match self.open.map(|open| until(open, self.now_s)).filter(|open| self.is_long_enough(open)) {
            Some(open) => Some(Segment { start_s: self.earliest_start_s(), end_s: open.end_s }),
            None => self.padded.map(|padded| until(padded, self.now_s)),
        }
    }

    /// No stretch that is still to be given starts before this.
    pub fn earliest_start_s(&self) -> f64 {
        let own_s = self.open.map_or(self.now_s, |open| open.start_s) - self.rules.padding_s;
        // One that is still held meets the open one, or it would have been given.
        self.padded.map_or(own_s.max(0.0), |held| held.start_s)
    }

    fn is_long_enough(&self, speech: &Segment) -> bool {
        speech.end_s > speech.start_s && speech.end_s - speech.start_s >= self.rules.min_speech_s
    }

    fn close(&mut self) {
        if let Some(speech) = self.open.filter(|open| self.is_long_enough(open)) {
            self.padded =
                Some(Segment { start_s: self.earliest_start_s(), end_s: speech.end_s + self.rules.padding_s });
        }
        self.open = None;
    }
}

fn until(segment: Segment, time_s: f64) -> Segment {
    Segment { end_s: segment.end_s.min(time_s), ..segment }
}
