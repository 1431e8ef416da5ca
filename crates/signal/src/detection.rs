//! What a voice activity detector gives.

use std::fmt;

/// A detector's answer for one instant. It displays as a row of a table under [`Detection::HEADER`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Detection {
    /// The instant, from the recording's start.
    pub time_s: f64,
    /// The probability that it is speech.
    pub speech_prob: f32,
}

impl Detection {
    /// The first line of a CSV file of detections.
    pub const HEADER: &str = "time_s,speech_prob";
}

impl fmt::Display for Detection {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:.4},{}", self.time_s, self.speech_prob)
    }
}
