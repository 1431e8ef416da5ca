//! A CTC recogniser's output for one utterance.

use crate::{BLANK, Token};

/// A wildcard scores as a frame's best label less this, in nats, so that it takes only frames that nothing else fits.
pub const WILDCARD_COST: f32 = 0.3;

/// Log-probabilities of each label in each frame. Frame `t` is centred on `t * frame_s`.
#[derive(Clone, Debug, PartialEq)]
pub struct Emissions {
    /// The number of labels, the blank included.
    pub classes: usize,
    /// The time between frames.
    pub frame_s: f64,
    /// Natural logarithms, as `frames × classes`.
    pub log_probs: Vec<f32>,
}

impl Emissions {
    /// The frames, in order.
    pub fn frames(&self) -> impl ExactSizeIterator<Item = &[f32]> {
        self.log_probs.chunks_exact(self.classes)
    }

    /// The posteriorgram, as `frames × classes`. A temperature above 1 flattens each frame, and one below sharpens it.
    pub fn posteriors(&self, temperature: f32) -> Vec<f32> {
        let mut all = Vec::with_capacity(self.log_probs.len());
        for frame in self.frames() {
            let top = frame[best_label(frame)];
            let weights = frame.iter().map(|log_prob| ((log_prob - top) / temperature).exp());
            let total: f32 = weights.clone().sum();
            all.extend(weights.map(|weight| weight / total));
        }
        all
    }

    /// Each frame's likeliest label, blanks included.
    pub fn best_labels(&self) -> Vec<usize> {
        self.frames().map(best_label).collect()
    }

    /// The labels of the likeliest path: repeats merged, and then blanks dropped.
    pub fn greedy(&self) -> Vec<usize> {
        let mut labels = self.best_labels();
        labels.dedup();
        labels.retain(|&label| label != BLANK);
        labels
    }
}

fn best_label(frame: &[f32]) -> usize {
    (0..frame.len()).fold(BLANK, |best, label| if frame[label] > frame[best] { label } else { best })
}

/// The score of a token in a frame.
pub(crate) fn score(frame: &[f32], token: Token) -> f32 {
    token.label().map_or_else(|| frame[best_label(frame)] - WILDCARD_COST, |label| frame[label])
}
