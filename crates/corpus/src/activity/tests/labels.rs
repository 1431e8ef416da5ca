use std::f32::consts::TAU;

use auricle_signal::{mix, noise, random};

use crate::activity::Activity;
use crate::{Span, SpanKind, Utterance};

const RATE: u32 = 16_000;

fn samples(time_s: f32) -> usize {
    (time_s * RATE as f32).round() as usize
}

/// A 300 Hz voice during each of `bursts_s`, over hiss of this amplitude.
fn voiced(length_s: f32, bursts_s: &[[f32; 2]], hiss: f32) -> Utterance {
    let mut signal = noise::white(&mut random::stream(1, "test", 0), samples(length_s));
    mix::scale(&mut signal, hiss);
    for n in bursts_s.iter().flat_map(|&[start, end]| samples(start)..samples(end)) {
        signal[n] += 0.2 * (TAU * 300.0 * n as f32 / RATE as f32).sin();
    }
    Utterance { id: "a".into(), samples: signal, ..Utterance::default() }
}

fn assert_segments(activity: &Activity, expected_s: &[[f32; 2]], within_s: f32) {
    let found: Vec<_> = activity.segments.iter().flat_map(|segment| [segment.start, segment.end]).collect();
    let near = |(&found, &expected): (&usize, &f32)| found.abs_diff(samples(expected)) <= samples(within_s);
    assert!(found.len() == 2 * expected_s.len() && found.iter().zip(expected_s.as_flattened()).all(near), "{found:?}");
}

#[test]
fn short_pauses_are_speech_at_any_level_and_over_any_background() {
    for (hiss, gain) in [(0.0, 1.0), (0.0005, 1.0), (0.05, 1.0), (0.005, 0.01)] {
        let mut utterance = voiced(4.0, &[[0.5, 1.0], [1.15, 1.5], [2.0, 3.0]], hiss);
        mix::scale(&mut utterance.samples, gain);
        let activity = Activity::of(&utterance, RATE);
        assert_segments(&activity, &[[0.5, 1.5], [2.0, 3.0]], 0.05);
        assert!(activity.model_labelled);
    }
}

#[test]
fn silence_hiss_and_breaths_are_not_speech_even_where_speech_is_rare() {
    for (length_s, hiss) in [(0.001, 0.0), (2.0, 0.0), (2.0, 0.005)] {
        assert_segments(&Activity::of(&voiced(length_s, &[], hiss), RATE), &[], 0.0);
    }
    let mut utterance = voiced(30.0, &[[10.0, 10.5]], 0.0005);
    let breath = noise::white(&mut random::stream(2, "test", 0), samples(0.4));
    mix::add(&mut utterance.samples[samples(12.0)..], &breath, 0.02);
    assert_segments(&Activity::of(&utterance, RATE), &[[10.0, 10.5]], 0.05);
}

#[test]
fn rttm_is_taken_as_it_is_and_ctm_loses_its_silences() {
    let span = |kind, start_s, end_s, label: &str| Span { kind, start_s, end_s, label: label.into() };
    let tokens = [(0.0, 0.3, "SIL_S"), (0.3, 0.5, "S_B"), (0.6, 0.9, "<unk>"), (0.9, 1.5, "<eps>"), (1.5, 9.0, "sip")];
    let ctm = tokens.map(|(start_s, end_s, label)| span(SpanKind::Ctm, start_s, end_s, label));
    let rttm = [(0.1, 0.8), (0.2, 0.4), (0.9, 1.0)].map(|(start_s, end_s)| span(SpanKind::Rttm, start_s, end_s, "a"));
    for (spans, expected) in [
        (ctm.to_vec(), &[[0.3, 0.9], [1.5, 2.0]][..]),
        ([&ctm[..], &rttm].concat(), &[[0.1, 0.8], [0.9, 1.0]]),
        (Vec::new(), &[]),
    ] {
        let activity = Activity::of(&Utterance { spans: Some(spans), ..voiced(2.0, &[[1.0, 1.2]], 0.001) }, RATE);
        assert_segments(&activity, expected, 0.0);
        assert!(!activity.model_labelled);
    }
}
