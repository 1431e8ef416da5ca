//! From probabilities to stretches of speech.

use crate::Detection;

/// How probabilities become segments. The rules apply in this order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SegmentRules {
    /// Speech starts where the probability reaches this.
    pub onset: f64,
    /// It ends where the probability falls below this.
    pub offset: f64,
    /// A shorter pause is part of the speech around it.
    pub min_pause_s: f64,
    /// Shorter speech is dropped.
    pub min_speech_s: f64,
    /// Added on both sides, within the recording. Segments that then meet are joined.
    pub padding_s: f64,
}

impl Default for SegmentRules {
    fn default() -> Self {
        Self { onset: 0.5, offset: 0.35, min_pause_s: 0.2, min_speech_s: 0.1, padding_s: 0.05 }
    }
}

/// A stretch of speech.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Segment {
    /// From the recording's start.
    pub start_s: f64,
    /// Likewise.
    pub end_s: f64,
}

/// Takes a recording's detections in order, and gives each segment as soon as nothing can change it.
pub struct Segmenter {
    rules: SegmentRules,
    /// The speech that may still go on. Its end is infinite until a pause begins.
    open: Option<Segment>,
    /// A padded segment that a later one may still meet.
    padded: Option<Segment>,
}

impl Segmenter {
    /// For a recording's start.
    pub fn new(rules: SegmentRules) -> Self {
        Self { rules, open: None, padded: None }
    }

    /// Takes the next detection.
    pub fn push(&mut self, Detection { time_s, speech_prob }: Detection) -> Option<Segment> {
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

    /// Gives the last segment of a recording that is `duration_s` long.
    pub fn finish(mut self, duration_s: f64) -> Option<Segment> {
        let clipped = |segment: Segment| Segment { end_s: segment.end_s.min(duration_s), ..segment };
        self.open = self.open.map(clipped);
        self.close();
        self.padded.map(clipped)
    }

    fn close(&mut self) {
        let long_enough = |speech: &Segment| {
            speech.end_s > speech.start_s && speech.end_s - speech.start_s >= self.rules.min_speech_s
        };
        if let Some(speech) = self.open.take().filter(long_enough) {
            // One that is still held meets this one, or it would have been given.
            let start_s = self.padded.map_or((speech.start_s - self.rules.padding_s).max(0.0), |held| held.start_s);
            self.padded = Some(Segment { start_s, end_s: speech.end_s + self.rules.padding_s });
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Each digit is a second's probability, in tenths.
    fn segments(digits: &str, [min_pause_s, min_speech_s, padding_s]: [f64; 3]) -> Vec<[f64; 2]> {
        let mut segmenter =
            Segmenter::new(SegmentRules { min_pause_s, min_speech_s, padding_s, ..SegmentRules::default() });
        let detection =
            |(at, digit): (usize, u8)| Detection { time_s: at as f64, speech_prob: f32::from(digit - b'0') / 10.0 };
        let mut found: Vec<_> = digits.bytes().enumerate().filter_map(|each| segmenter.push(detection(each))).collect();
        found.extend(segmenter.finish(digits.len() as f64));
        found.iter().map(|segment| [segment.start_s, segment.end_s]).collect()
    }

    #[test]
    fn each_rule_does_what_it_says() {
        assert_eq!(segments("0449443449", [0.0; 3]), [[3.0, 6.0], [9.0, 10.0]]);
        assert_eq!(segments("9009000900", [3.0, 0.0, 0.0]), [[0.0, 4.0], [7.0, 8.0]]);
        assert_eq!(segments("9009900009", [0.0, 2.0, 0.0]), [[3.0, 5.0]]);
        assert_eq!(segments("9009000099", [0.0, 0.0, 1.0]), [[0.0, 5.0], [7.0, 10.0]]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]
        #[test]
        fn segments_are_in_order_apart_and_within_the_recording(
            digits in prop::collection::vec(b'0'..=b'9', 1..60),
            lengths in prop::array::uniform3(0.0..4.0),
        ) {
            let found = segments(str::from_utf8(&digits).unwrap(), lengths);
            prop_assert!(found.as_flattened().is_sorted_by(|a, b| a < b));
            prop_assert!(found.iter().all(|[start, end]| *start >= 0.0 && *end <= digits.len() as f64 && end - start >= lengths[1]));
        }
    }
}
