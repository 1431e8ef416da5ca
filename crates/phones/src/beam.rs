//! CTC prefix beam search: the likeliest labelling, summed over its paths.

use std::collections::{BTreeMap, HashMap};

use crate::{BLANK, Emissions};

/// A labelling, as the node of all but its last label, and that label. Only labellings that entered a beam get a node.
type Prefix = (usize, usize);

/// The empty labelling.
const EMPTY: Prefix = (usize::MAX, BLANK);

/// The probability of a prefix's paths, by how they end. Each frame rescales them, so that they never underflow.
#[derive(Clone, Copy, Default)]
struct Mass {
    in_blank: f64,
    in_label: f64,
}

impl Mass {
    fn total(self) -> f64 {
        self.in_blank + self.in_label
    }
}

impl Emissions {
    /// The likeliest labelling among the `width` best prefixes of each frame. A wide enough beam is exact.
    pub fn beam_search(&self, width: usize) -> Vec<usize> {
        let (mut nodes, mut numbers) = (Vec::<Prefix>::new(), HashMap::new());
        let mut beam = vec![(EMPTY, Mass { in_blank: 1.0, in_label: 0.0 })];
        for frame in self.frames() {
            let probs: Vec<f64> = frame.iter().map(|&log_prob| f64::from(log_prob).exp()).collect();
            let mut next = BTreeMap::<Prefix, Mass>::new();
            for &(prefix, mass) in &beam {
                let node = *numbers.entry(prefix).or_insert_with(|| {
                    nodes.push(prefix);
                    nodes.len() - 1
                });
                let (last, same) = (prefix.1, next.entry(prefix).or_default());
                same.in_blank += mass.total() * probs[BLANK];
                same.in_label += mass.in_label * probs[last];
                for (label, prob) in probs.iter().enumerate().skip(1) {
                    // The same label twice needs a blank between.
                    let before = if label == last { mass.in_blank } else { mass.total() };
                    next.entry((node, label)).or_default().in_label += before * prob;
                }
            }
            beam = next.into_iter().collect();
            beam.sort_by(|a, b| b.1.total().total_cmp(&a.1.total()));
            beam.truncate(width.max(1));
            let top = beam[0].1.total().max(f64::MIN_POSITIVE);
            for (_, mass) in &mut beam {
                *mass = Mass { in_blank: mass.in_blank / top, in_label: mass.in_label / top };
            }
        }
        let lineage = std::iter::successors(Some(beam[0].0), |&(node, _)| nodes.get(node).copied());
        let mut labels: Vec<_> = lineage.map(|(_, label)| label).filter(|&label| label != BLANK).collect();
        labels.reverse();
        labels
    }
}
