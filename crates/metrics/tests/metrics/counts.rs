use auricle_metrics::bootstrap::{self, Share};
use auricle_metrics::detection::{BoundaryDelays, Confusion, boundary_delays, roc_auc, roc_curve};
use auricle_metrics::{Edits, Error, edit_distance};
use proptest::prelude::*;
use serde_json::Value;

use crate::{assert_near, expected, seeded};

fn numbers(list: &Value) -> Vec<f64> {
    list.as_array().unwrap().iter().map(|number| number.as_f64().unwrap()).collect()
}

#[test]
fn error_rates_match_jiwer() {
    for case in expected("edits").as_array().unwrap() {
        let words = |side: &str| case[side].as_str().unwrap().split_whitespace().collect::<Vec<_>>();
        let edits = edit_distance(&words("reference"), &words("hypothesis"));
        assert_near(edits.rate().unwrap(), &case["wer"], 1e-12);
        // Tools break ties between alignments differently, but none can have fewer substitutions than ours.
        let kinds = numbers(&case["kinds"]);
        assert!(edits.substitutions as f64 <= kinds[0]);
        assert_eq!(edits.insertions as f64 - edits.deletions as f64, kinds[1] - kinds[2]);
    }
}

#[test]
fn edits_are_split_by_kind_and_pooled() {
    let edits = edit_distance(b"abcdefg", b"Xbcefgyz");
    assert_eq!(edits, Edits { substitutions: 1, insertions: 2, deletions: 1, reference_tokens: 7 });
    let unprompted = edit_distance(b"", b"abc");
    assert_eq!(unprompted.rate(), None);
    assert_eq!([edits, unprompted].into_iter().sum::<Edits>().rate(), Some(1.0));
}

#[test]
fn detection_scores_match_scikit_learn_with_ties() {
    let wanted = expected("detection");
    let labels: Vec<bool> = numbers(&wanted["labels"]).iter().map(|&label| label == 1.0).collect();
    let scores = numbers(&wanted["scores"]);
    let curve = roc_curve(&labels, &scores).unwrap();
    assert_eq!(curve.len(), numbers(&wanted["hit_rates"]).len());
    for (index, point) in curve.iter().enumerate() {
        assert_near(point.hit_rate, &wanted["hit_rates"][index], 1e-12);
        assert_near(point.false_alarm_rate, &wanted["false_alarm_rates"][index], 1e-12);
    }
    assert_near(roc_auc(&labels, &scores).unwrap(), &wanted["roc_auc"], 1e-12);
    let halves = labels.chunks(100).zip(scores.chunks(100));
    let counts: Confusion = halves.map(|(labels, scores)| Confusion::at_threshold(labels, scores, 0.5).unwrap()).sum();
    assert_near(counts.f1().unwrap(), &wanted["f1"], 1e-12);
    assert_near(counts.accuracy().unwrap(), &wanted["accuracy"], 1e-12);
    assert_near(counts.miss_rate().unwrap(), &wanted["miss_rate"], 1e-12);
    assert_near(counts.false_alarm_rate().unwrap(), &wanted["false_alarm_rate"], 1e-12);
}

#[test]
fn a_curve_needs_both_classes_and_finite_scores() {
    assert_eq!(roc_auc(&[true, true], &[0.1f32, 0.2]), Err(Error::OneClass));
    assert_eq!(roc_auc(&[true, false], &[0.1, f32::NAN]), Err(Error::NotFinite));
    assert_eq!(roc_auc(&[true, false], &[0.0, -0.0]), Ok(0.5));
}

#[test]
fn delays_are_measured_at_each_segment_that_was_found() {
    let flags = |picture: &str| picture.chars().map(|frame| frame == '#').collect::<Vec<_>>();
    let labels = flags("..####....##...###..###..");
    let called = flags("....#.##......########...");
    let wanted = BoundaryDelays { onset_frames: vec![2, -1, -2], offset_frames: vec![-1, 2, -1], missed_segments: 1 };
    assert_eq!(boundary_delays(&labels, &called), Ok(wanted));
}

fn mean(shares: &[Share]) -> Option<bootstrap::Estimate> {
    bootstrap::estimate(shares.len(), |drawn| bootstrap::pooled(shares, drawn))
}

#[test]
fn intervals_match_scipy_within_resampling_noise() {
    let wanted = expected("bootstrap");
    let shares = |name: &str| numbers(&wanted[name]).into_iter().map(Share::from).collect::<Vec<_>>();
    let [system, baseline] = ["system", "baseline"].map(shares);
    let alone = mean(&system);
    let difference = |drawn: &[usize]| Some(bootstrap::pooled(&system, drawn)? - bootstrap::pooled(&baseline, drawn)?);
    let paired = bootstrap::estimate(system.len(), difference);
    for (estimate, name) in [(alone, "interval"), (paired, "paired_interval")] {
        let (low, high) = estimate.unwrap().interval.unwrap();
        assert_near(low, &wanted[name][0], 0.04 * (high - low));
        assert_near(high, &wanted[name][1], 0.04 * (high - low));
    }
}

#[test]
fn a_pooled_mean_weighs_by_count_and_one_item_has_no_interval() {
    let shares = [Share { sum: 1.0, count: 1.0 }, Share { sum: 0.0, count: 9.0 }];
    assert_eq!(mean(&shares).unwrap().value, 0.1);
    assert_eq!(mean(&shares[..1]).unwrap().interval, None);
    assert_eq!(mean(&[]), None);
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn swapping_the_sides_swaps_insertions_and_deletions(a in "[abc]{0,10}", b in "[abc]{0,10}") {
        let (there, back) = (edit_distance(a.as_bytes(), b.as_bytes()), edit_distance(b.as_bytes(), a.as_bytes()));
        prop_assert_eq!((there.substitutions, there.insertions), (back.substitutions, back.deletions));
        prop_assert_eq!(a.len() + there.insertions - there.deletions, b.len());
    }
}
