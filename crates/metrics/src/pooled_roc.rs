//! One ROC curve over the frames of many recordings, in a form that can be resampled by recording.

use crate::detection::{RocPoint, area, roc_curve};
use crate::input::{Result, check_lengths};

/// The curve, whose two rates together rise by 2, is cut into about this many stretches.
const STRETCHES: f64 = 256.0;

/// The ROC curve of all frames together. Its area is not the mean of the recordings' own: it also asks that one
/// recording's speech outscores another's noise.
#[derive(Debug, Clone)]
pub struct PooledRoc {
    /// The ends of the stretches.
    outline: Vec<RocPoint>,
    /// By recording and stretch: the other frames and the speech frames.
    counts: Vec<Vec<[u32; 2]>>,
    /// The exact area, less that under the outline.
    sliver: f64,
}

impl PooledRoc {
    /// From each recording's labels and scores. Only the whole needs both kinds of label.
    pub fn new(recordings: &[(&[bool], &[f64])]) -> Result<Self> {
        recordings.iter().try_for_each(|(labels, scores)| check_lengths(labels.len(), scores.len()))?;
        let (labels, scores): (Vec<&[bool]>, Vec<&[f64]>) = recordings.iter().copied().unzip();
        let curve = roc_curve(&labels.concat(), &scores.concat())?;
        let progress = |point: &RocPoint| point.hit_rate + point.false_alarm_rate;
        let (mut outline, mut reached) = (vec![curve[0]], 0.0);
        for (place, point) in curve.iter().enumerate().skip(1) {
            if curve.get(place + 1).is_none_or(|next| progress(next) - reached > 2.0 / STRETCHES) {
                outline.push(*point);
                reached = progress(point);
            }
        }
        let count = |(labels, scores): &(&[bool], &[f64])| {
            let mut counts = vec![[0; 2]; outline.len() - 1];
            for (&label, &score) in labels.iter().zip(*scores) {
                counts[outline[1..].partition_point(|end| end.threshold > score)][usize::from(label)] += 1;
            }
            counts
        };
        Ok(Self { counts: recordings.iter().map(count).collect(), sliver: area(&curve) - area(&outline), outline })
    }

    /// A few hundred points of the curve, from (0, 0) to (1, 1), which are enough to draw it.
    pub fn outline(&self) -> &[RocPoint] {
        &self.outline
    }

    /// The area for the recordings at the indices `drawn`; `None` if their frames are all of one kind.
    ///
    /// With each recording once, it is exact. For other draws, the order of scores within a stretch is taken to matter
    /// as much as it does in the whole, so that a draw costs the same however long the recordings are.
    pub fn auc(&self, drawn: &[usize]) -> Option<f64> {
        let mut totals = vec![[0u32; 2]; self.outline.len() - 1];
        for &recording in drawn {
            let counts = self.counts[recording].as_flattened();
            totals.as_flattened_mut().iter_mut().zip(counts).for_each(|(total, count)| *total += count);
        }
        let (mut others, mut speech, mut wins) = (0.0, 0.0, 0.0);
        for [more_others, more_speech] in totals.into_iter().map(|pair| pair.map(f64::from)) {
            wins += more_others * (speech + more_speech / 2.0);
            others += more_others;
            speech += more_speech;
        }
        (others * speech > 0.0).then(|| (wins / (others * speech) + self.sliver).clamp(0.0, 1.0))
    }
}

#[cfg(test)]
mod tests {
    use auricle_signal::random::{between, chance, stream};

    use super::*;
    use crate::detection::roc_auc;

    #[test]
    fn the_area_is_of_all_frames_and_not_a_mean_of_recordings() {
        let labels = &[false, true][..];
        let roc = PooledRoc::new(&[(labels, &[0.1, 0.2]), (labels, &[0.3, 0.4]), (&[false], &[0.4])]).unwrap();
        assert_eq!([roc.auc(&[0, 0]), roc.auc(&[0, 1]), roc.auc(&[2])], [Some(1.0), Some(0.75), None]);
        assert!((roc.auc(&[0, 1, 2]).unwrap() - 3.5 / 6.0).abs() < 1e-12);
    }

    #[test]
    fn a_draw_is_close_to_the_exact_area_of_its_frames() {
        let recording = |index: u64| -> (Vec<bool>, Vec<f64>) {
            let mut rng = stream(1, "frames", index);
            let frame = |_| {
                let speech = chance(&mut rng, 0.4);
                let score = between(&mut rng, [-0.2, 0.5 + 0.1 * index as f32]) + if speech { 0.5 } else { 0.0 };
                (speech, f64::from(score.clamp(0.0, 1.0)))
            };
            (0..2_000).map(frame).unzip()
        };
        let all: Vec<_> = (0..5).map(recording).collect();
        let roc = PooledRoc::new(&all.iter().map(|(labels, scores)| (&labels[..], &scores[..])).collect::<Vec<_>>());
        for (drawn, tolerance) in [([0, 1, 2, 3, 4], 1e-12), ([0, 0, 1, 1, 3], 1e-4), ([4, 4, 4, 2, 3], 1e-4)] {
            let (labels, scores): (Vec<_>, Vec<_>) = drawn.iter().map(|&index| all[index].clone()).unzip();
            let exact = roc_auc(&labels.concat(), &scores.concat()).unwrap();
            assert!((roc.as_ref().unwrap().auc(&drawn).unwrap() - exact).abs() < tolerance, "{drawn:?}");
        }
    }
}
