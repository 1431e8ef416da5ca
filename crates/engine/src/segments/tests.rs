use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn rules([min_pause_s, min_speech_s, padding_s]: [f64; 3]) -> SegmentRules {
    SegmentRules { min_pause_s, min_speech_s, padding_s, ..SegmentRules::default() }
}

/// Each digit is one hop's probability, in tenths.
fn detections(digits: &str, hop_s: f64) -> impl Iterator<Item = Detection> {
    let probabilities = digits.bytes().map(|digit| f32::from(digit - b'0') / 10.0);
    probabilities.enumerate().map(move |(at, speech_prob)| Detection { time_s: at as f64 * hop_s, speech_prob })
}

fn segments(digits: &str, hop_s: f64, rules: SegmentRules) -> Vec<[f64; 2]> {
    let mut segmenter = Segmenter::new(rules);
    let mut found: Vec<_> = detections(digits, hop_s).filter_map(|detection| segmenter.push(detection)).collect();
    found.extend(segmenter.finish(digits.len() as f64 * hop_s));
    found.iter().map(|segment| [segment.start_s, segment.end_s]).collect()
}

#[test]
fn each_rule_does_what_it_says() {
    let plain = rules([0.0; 3]);
    assert_eq!(segments("0449443449", 1.0, plain), [[3.0, 6.0], [9.0, 10.0]]);
    assert_eq!(segments("9009000900", 1.0, rules([3.0, 0.0, 0.0])), [[0.0, 4.0], [7.0, 8.0]]);
    assert_eq!(segments("9009900009", 1.0, rules([0.0, 2.0, 0.0])), [[3.0, 5.0]]);
    assert_eq!(segments("9009000099", 1.0, rules([0.0, 0.0, 1.0])), [[0.0, 5.0], [7.0, 10.0]]);
    let packed = SegmentRules { pack_s: Some(5.0), ..plain };
    assert_eq!(segments("909090900999999", 1.0, packed), [[0.0, 5.0], [6.0, 7.0], [9.0, 13.0], [13.0, 15.0]]);
}

#[test]
fn long_speech_is_split_at_its_likeliest_pause_and_not_at_its_edges() {
    let limited = |lengths, max_speech_s| SegmentRules { max_speech_s: Some(max_speech_s), ..rules(lengths) };
    assert_eq!(segments("9969979989999", 1.0, limited([0.0; 3], 8.0)), [[0.0, 2.0], [2.0, 5.0], [5.0, 13.0]]);
    assert_eq!(segments("00999799900", 1.0, limited([0.0, 0.0, 1.0], 8.0)), [[1.0, 5.0], [5.0, 10.0]]);
    // The brief dip at 1 s is deeper than the pause around 2 s.
    let digits = format!("{0}0{1}222{0}", "9".repeat(16), "9".repeat(14));
    assert_eq!(segments(&digits, 1.0 / 16.0, limited([0.3, 0.0, 0.0], 3.0)), [[0.0, 2.0], [2.0, 3.125]]);
}

#[test]
fn a_rule_out_of_range_is_refused() {
    let plain = SegmentRules::default();
    plain.check().unwrap();
    for (rules, cause) in [
        (SegmentRules { offset: 0.6, ..plain }, "the offset is 0.6, and must be from 0 to 0.5"),
        (SegmentRules { padding_s: f64::NAN, ..plain }, "the padding is NaN"),
        (SegmentRules { max_speech_s: Some(0.0), ..plain }, "the longest speech is 0"),
    ] {
        assert!(rules.check().unwrap_err().to_string().starts_with(cause));
    }
}

/// Segments that meet, as one.
fn joined(segments: &[[f64; 2]]) -> Vec<[f64; 2]> {
    segments.chunk_by(|a, b| a[1] == b[0]).map(|run| [run[0][0], run[run.len() - 1][1]]).collect()
}

/// Probabilities that hold for a while, as real ones do.
fn digits() -> impl Strategy<Value = String> {
    let runs = prop::collection::vec((b'0'..=b'9', 1..8usize), 1..30);
    runs.prop_map(|runs| runs.iter().map(|&(digit, length)| char::from(digit).to_string().repeat(length)).collect())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn segments_are_in_order_apart_and_within_the_recording(digits in digits(), lengths in prop::array::uniform3(0.0..4.0)) {
        let found = segments(&digits, 1.0, rules(lengths));
        prop_assert!(found.as_flattened().is_sorted_by(|a, b| a < b));
        prop_assert!(found.iter().all(|[start, end]| *start >= 0.0 && *end <= digits.len() as f64 && end - start >= lengths[1]));
    }

    #[test]
    fn no_segment_passes_a_limit_and_no_speech_is_lost(
        digits in digits(),
        lengths in prop::array::uniform3(0.0..0.4),
        max_speech_s in prop::option::of(0.1..3.0),
        pack_s in prop::option::of(0.1..3.0),
    ) {
        let plain = segments(&digits, 0.032, rules(lengths));
        let found = segments(&digits, 0.032, SegmentRules { max_speech_s, pack_s, ..rules(lengths) });
        let longest_s = max_speech_s.unwrap_or(f64::INFINITY).min(pack_s.unwrap_or(f64::INFINITY));
        prop_assert!(found.as_flattened().is_sorted());
        prop_assert!(found.iter().all(|[start, end]| start < end && end - start <= longest_s));
        let covered = joined(&found);
        if pack_s.is_none() {
            prop_assert_eq!(covered, plain);
        } else {
            prop_assert!(plain.iter().all(|[start, end]| covered.iter().any(|[from, to]| from <= start && end <= to)));
            prop_assert!(found.windows(2).all(|pair| pair[1][1] - pair[0][0] > longest_s), "two pieces would fit into one");
        }
    }

    #[test]
    fn an_announced_start_is_that_of_the_next_segment(
        digits in digits(),
        lengths in prop::array::uniform3(0.0..0.4),
        max_speech_s in prop::option::of(0.1..3.0),
        pack_s in prop::option::of(0.1..3.0),
    ) {
        let rules = SegmentRules { max_speech_s, pack_s, ..rules(lengths) };
        let expected = segments(&digits, 0.032, rules);
        let (mut segmenter, mut given) = (Segmenter::new(rules), 0);
        for detection in detections(&digits, 0.032) {
            given += usize::from(segmenter.push(detection).is_some());
            if let Some(start_s) = segmenter.next_start_s() {
                prop_assert_eq!(expected.get(given).map(|segment| segment[0]), Some(start_s));
            }
        }
    }
}
