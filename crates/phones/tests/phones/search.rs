use std::collections::BTreeMap;

use auricle_phones::{Alignment, Alphabet, BLANK, Emissions, Token, WILDCARD_COST, frames_needed};
use proptest::prelude::*;

const CLASSES: usize = 3;

fn emissions(frames: &[[f32; CLASSES]]) -> Emissions {
    let log_probs = frames.iter().flat_map(|frame| frame.map(|weight| (weight / frame.iter().sum::<f32>()).ln()));
    Emissions { classes: CLASSES, frame_s: 0.03, log_probs: log_probs.collect() }
}

fn any_emissions() -> impl Strategy<Value = Emissions> {
    prop::collection::vec(prop::array::uniform3(0.01f32..1.0), 0..7).prop_map(|frames| emissions(&frames))
}

/// Label `CLASSES` is the wildcard.
fn log_prob(emissions: &Emissions, path: &[usize]) -> f64 {
    let wildcard = |frame: &[f32]| frame.iter().copied().fold(f32::MIN, f32::max) - WILDCARD_COST;
    emissions.frames().zip(path).map(|(frame, &label)| f64::from(*frame.get(label).unwrap_or(&wildcard(frame)))).sum()
}

fn paths(labels: usize, frames: usize) -> impl Iterator<Item = Vec<usize>> {
    let frames = frames as u32;
    (0..labels.pow(frames)).map(move |code| (0..frames).map(|frame| code / labels.pow(frame) % labels).collect())
}

fn collapsed(path: &[usize]) -> Vec<usize> {
    path.chunk_by(|a, b| a == b).map(|run| run[0]).filter(|&label| label != BLANK).collect()
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn beam_search_equals_brute_force(emissions in any_emissions()) {
        let mut totals = BTreeMap::<_, f64>::new();
        for path in paths(CLASSES, emissions.frames().len()) {
            *totals.entry(collapsed(&path)).or_default() += log_prob(&emissions, &path).exp();
        }
        let best = totals.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap().0;
        prop_assert_eq!(emissions.beam_search(200), best);
    }

    #[test]
    fn alignment_equals_brute_force(emissions in any_emissions(), labels in prop::collection::vec(1..=CLASSES, 0..5)) {
        let token = |&label: &usize| if label == CLASSES { Token::Wildcard } else { Token::Label(label as u32) };
        let (tokens, frames): (Vec<_>, _) = (labels.iter().map(token).collect(), emissions.frames().len());
        let spelling = paths(CLASSES + 1, frames).filter(|path| collapsed(path) == labels);
        let best = spelling.map(|path| log_prob(&emissions, &path)).max_by(f64::total_cmp);
        let found = emissions.align(&tokens);
        prop_assert_eq!(best.is_some(), frames >= frames_needed(&tokens));
        prop_assert_eq!(best.is_some(), found.is_ok());
        if let (Some(best), Ok(found)) = (best, found) {
            let path: Vec<_> = found.path.iter().map(|index| index.map_or(BLANK, |index| labels[index])).collect();
            prop_assert_eq!(collapsed(&path), labels);
            prop_assert!((log_prob(&emissions, &path) - best).abs() < 1e-9 && (found.log_prob - best).abs() < 1e-9);
        }
    }
}

#[test]
fn beam_search_sums_the_paths_that_greedy_decoding_keeps_apart() {
    let unsure = emissions(&[[0.6, 0.39, 0.01]; 2]);
    assert_eq!((unsure.greedy(), unsure.beam_search(2)), (vec![], vec![1]));
    // Far past where plain probabilities underflow.
    let long = emissions(&[[0.05, 0.9, 0.05], [0.9, 0.05, 0.05], [0.05, 0.9, 0.05], [0.05, 0.05, 0.9]].repeat(4000));
    assert_eq!(long.greedy(), [1, 1, 2].repeat(4000));
    assert_eq!(long.beam_search(4), long.greedy());
}

#[test]
fn a_temperature_takes_roots() {
    let posteriors = emissions(&[[1.0, 4.0, 9.0]]).posteriors(2.0);
    assert!(posteriors.iter().zip([1.0, 2.0, 3.0]).all(|(found, root)| (found - root / 6.0).abs() < 1e-6));
    assert_eq!(emissions(&[[1.0, 4.0, 9.0]]).posteriors(1e-30), [0.0, 0.0, 1.0]);
}

#[test]
fn segments_share_short_gaps_and_leave_pauses() {
    let mut path = vec![None; 14];
    (path[0], path[3], path[4], path[13]) = (Some(0), Some(1), Some(1), Some(2));
    let tokens = vec![Token::Label(2), Token::Wildcard, Token::Label(1)];
    let segments = Alignment { tokens, path, frame_s: 0.02, log_prob: 0.0 }.segments(0.04, 0.275);
    let alphabet: Alphabet = ["B", "AA"].into_iter().collect();
    let ctm: String = segments.iter().map(|segment| segment.ctm_line("u", &alphabet)).collect();
    assert_eq!(ctm, "u 1 0.000 0.030 B\nu 1 0.030 0.100 <unk>\nu 1 0.210 0.065 AA\n");
}
