//! The 10 ms frames on which every detector is scored, whatever its own rate.

use std::ops::Range;

use auricle_lists::SpeechProbability;

pub const FRAME_S: f64 = 0.01;
const FIRST_CENTRE_S: f64 = 0.005;

/// The frames whose centres lie within a recording.
#[derive(Clone, Copy)]
pub struct Grid {
    frames: usize,
}

impl Grid {
    pub fn new(duration_s: f64) -> Self {
        Self { frames: ((duration_s - FIRST_CENTRE_S) / FRAME_S).ceil() as usize }
    }

    /// Labels often change exactly at a centre, where the last bit decides. So these round as those of
    /// `numpy.arange(0.005, duration, 0.01)` do, and scores agree with a script's to many decimals.
    pub fn centres_s(self) -> impl Iterator<Item = f64> {
        let step_s = (FIRST_CENTRE_S + FRAME_S) - FIRST_CENTRE_S;
        (0..self.frames).map(move |frame| FIRST_CENTRE_S + frame as f64 * step_s)
    }

    /// Whether each frame's centre is in one of the turns, which may overlap.
    pub fn labels(self, turns_s: &[Range<f64>]) -> Vec<bool> {
        let (centres_s, mut labels) = (self.centres_s().collect::<Vec<_>>(), vec![false; self.frames]);
        for turn in turns_s {
            let [first, end] = [turn.start, turn.end].map(|time_s| centres_s.partition_point(|&at| at < time_s));
            labels[first..end.max(first)].fill(true);
        }
        labels
    }

    /// The probability at each centre: linear between the given ones, of which there must be one, and level outside.
    pub fn interpolate(self, given: &[SpeechProbability]) -> Vec<f64> {
        let at = |centre_s: f64| {
            let next = given.partition_point(|point| point.time_s <= centre_s);
            let before = given[next.saturating_sub(1)];
            let Some(after) = given.get(next).filter(|_| next > 0) else { return before.probability };
            let slope = (after.probability - before.probability) / (after.time_s - before.time_s);
            slope * (centre_s - before.time_s) + before.probability
        };
        self.centres_s().map(at).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_take_the_label_and_the_probability_at_their_centres() {
        let grid = Grid::new(0.052);
        assert_eq!(grid.labels(&[0.004..0.02, 0.01..0.016, 0.04..9.0]), [true, true, false, false, true]);
        let given = [(0.01, 0.2), (0.03, 1.0)].map(|(time_s, probability)| SpeechProbability { time_s, probability });
        let percent: Vec<f64> = grid.interpolate(&given).iter().map(|value| (100.0 * value).round()).collect();
        assert_eq!(percent, [20.0, 40.0, 80.0, 100.0, 100.0]);
        assert_eq!(Grid::new(0.0).centres_s().count(), 0);
    }
}
