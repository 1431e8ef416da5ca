//! What a segment is, and the settings that decide on it.

use crate::Error;

/// A piece must be able to hold a few detections.
const SHORTEST_PIECE_S: f64 = 0.1;
const DAY_S: f64 = 86_400.0;

/// A stretch of speech.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Segment {
    /// From the recording's start.
    pub start_s: f64,
    /// Likewise.
    pub end_s: f64,
}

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
    /// A longer segment is split at its likeliest pause. No segment passes it, even a packed one.
    pub max_speech_s: Option<f64>,
    /// Neighbours are joined, with the pauses between them, into pieces of at most this. A longer segment is split first.
    pub pack_s: Option<f64>,
}

impl Default for SegmentRules {
    fn default() -> Self {
        Self::with_onset(0.5)
    }
}

impl SegmentRules {
    /// The defaults, with this onset and the offset that suits it.
    pub fn with_onset(onset: f64) -> Self {
        let offset = 0.7 * onset;
        Self { onset, offset, min_pause_s: 0.2, min_speech_s: 0.1, padding_s: 0.05, max_speech_s: None, pack_s: None }
    }

    /// Refuses a value that is out of range.
    pub fn check(&self) -> Result<(), Error> {
        for (name, value, [least, most]) in [
            ("the onset", Some(self.onset), [0.0, 1.0]),
            ("the offset", Some(self.offset), [0.0, self.onset]),
            ("the shortest pause", Some(self.min_pause_s), [0.0, DAY_S]),
            ("the shortest speech", Some(self.min_speech_s), [0.0, DAY_S]),
            ("the padding", Some(self.padding_s), [0.0, DAY_S]),
            ("the longest speech", self.max_speech_s, [SHORTEST_PIECE_S, DAY_S]),
            ("the length to pack to", self.pack_s, [SHORTEST_PIECE_S, DAY_S]),
        ] {
            if let Some(value) = value.filter(|value| !(least..=most).contains(value)) {
                return Err(Error::Misuse(format!("{name} is {value}, and must be from {least} to {most}")));
            }
        }
        Ok(())
    }

    /// The length that no segment may pass, if there is one.
    pub(super) fn longest_s(&self) -> Option<f64> {
        let limits = self.max_speech_s.into_iter().chain(self.pack_s);
        limits.reduce(f64::min).map(|longest_s| longest_s.max(SHORTEST_PIECE_S))
    }
}
