//! Percentile bootstrap intervals. The draws depend only on the number of items, so results repeat exactly.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// How many times the items are drawn again.
pub const RESAMPLES: usize = 2_000;
/// The share of resamples that an interval spans.
pub const CONFIDENCE: f64 = 0.95;

/// A statistic and how far it would move with another sample of the same size.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Estimate {
    /// The statistic on the items as they are.
    pub value: f64,
    /// The lower and upper bound. One item says nothing about spread, and has none.
    pub interval: Option<(f64, f64)>,
}

/// One item's part in a pooled mean: an utterance's word errors and words, or its score and 1.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Share {
    /// What the item adds to the numerator.
    pub sum: f64,
    /// What it adds to the denominator.
    pub count: f64,
}

impl From<f64> for Share {
    fn from(score: f64) -> Self {
        Self { sum: score, count: 1.0 }
    }
}

/// Any statistic of `items` things, given as a function of the indices drawn. Draws that it has no value for are
/// passed over; the result is `None` if it has none for the items as they are.
pub fn estimate(items: usize, statistic: impl Fn(&[usize]) -> Option<f64>) -> Option<Estimate> {
    let mut drawn: Vec<usize> = (0..items).collect();
    let value = statistic(&drawn)?;
    if items < 2 {
        return Some(Estimate { value, interval: None });
    }
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let mut values: Vec<f64> = (0..RESAMPLES)
        .filter_map(|_| {
            drawn.fill_with(|| random.random_range(0..items));
            statistic(&drawn)
        })
        .collect();
    values.sort_by(f64::total_cmp);
    let tail = (1.0 - CONFIDENCE) / 2.0;
    Some(Estimate { value, interval: quantile(&values, tail).zip(quantile(&values, 1.0 - tail)) })
}

/// The sum of the sums over the sum of the counts, of the items that are `drawn`. `None` if nothing is counted.
pub fn pooled(shares: &[Share], drawn: &[usize]) -> Option<f64> {
    let (sum, count) = drawn.iter().fold((0.0, 0.0), |(sum, count), &i| (sum + shares[i].sum, count + shares[i].count));
    (count > 0.0).then(|| sum / count)
}

fn quantile(sorted: &[f64], share: f64) -> Option<f64> {
    let position = share * sorted.len().checked_sub(1)? as f64;
    let (below, above) = (sorted[position.floor() as usize], sorted[position.ceil() as usize]);
    Some(below + (above - below) * position.fract())
}
