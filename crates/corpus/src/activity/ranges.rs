//! Stretches of samples or frames.

use std::ops::Range;

/// `ranges`, which are in the order of their starts, with every gap under `shortest_gap` closed.
pub fn joined(ranges: impl IntoIterator<Item = Range<usize>>, shortest_gap: usize) -> Vec<Range<usize>> {
    let mut all: Vec<Range<usize>> = Vec::new();
    for range in ranges.into_iter().filter(|range| !range.is_empty()) {
        match all.last_mut() {
            Some(last) if range.start < last.end + shortest_gap => last.end = last.end.max(range.end),
            _ => all.push(range),
        }
    }
    all
}
