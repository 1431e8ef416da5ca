//! Transcripts, RTTM, CTM and conditions, and which id each label means.

use auricle_lists::{Keys, Labels, Span, read_conditions, read_ctm, read_rttm, read_transcripts, transcript_fits};
use proptest::prelude::*;

use crate::corpus::{Corpus, seeded};

fn labels<T>(pairs: impl IntoIterator<Item = (&'static str, T)>) -> Labels<T> {
    pairs.into_iter().map(|(name, label)| (name.to_owned(), label)).collect()
}

#[test]
fn transcripts_read_the_same_with_any_separator() {
    let corpus = Corpus::empty();
    let expected = labels([("a", "Well, yes: no".to_owned()), ("b", "two".to_owned())]);
    for text in [
        "a Well, yes: no\nb  two \n",
        "a\tWell, yes: no\nb\ttwo",
        "a\tWell, yes: no\nb two",
        "a,\"Well, yes: no\"\nb,two\n",
        "a; Well, yes: no\nb; two\n",
        "a: Well, yes: no\nb: two\n",
        "a|Well, yes: no|Well, yes: no\nb|2|two\n",
        "Text,ID\n\"Well, yes: no\",a\ntwo,b\n",
        "{\"audio_filepath\": \"a.wav\", \"text\": \"Well, yes: no\"}\n{\"audio_filepath\": \"b.wav\", \"text\": \"two\"}",
    ] {
        assert_eq!(read_transcripts(corpus.write("text", text)).unwrap(), expected, "{text}");
    }
    corpus.write("folder/a.txt", "Well, yes: no");
    corpus.write("folder/x/1.trans.txt", "b two");
    assert_eq!(read_transcripts(corpus.path("folder")).unwrap(), expected);
    let error = read_transcripts(corpus.write("text", "a one\na one\na two\n")).unwrap_err();
    assert!(error.to_string().contains("text:3: `a` came before"), "{error}");
}

#[test]
fn time_labels_read_the_same_with_any_separator() {
    let corpus = Corpus::empty();
    let span = |start_s, duration_s, label: &str| Span { start_s, duration_s, channel: Some(0), label: label.into() };
    let expected = labels([("a", vec![span(0.25, 1.0, "x"), span(2.5, 0.125, "y")])]);
    let rttm = ";; note\nSPKR-INFO a 1 <NA> <NA> <NA> unknown x <NA>\nSPEAKER a 1 2.5 0.125 <NA> <NA> y <NA> <NA>\n\
                speaker a 1 0.25 1 <NA> <NA> x <NA> <NA>\n";
    let ctm = "file channel start duration word\na 1 2.5 0.125 y 0.9\na A 0.25 1 x\n";
    for (separator, point) in [(" ", "."), ("  ", ","), ("\t", "."), (",", "."), (", ", "."), (";", ",")] {
        let saved = |text: &str| corpus.write("labels", text.replace('.', point).replace(' ', separator));
        assert_eq!(read_rttm(saved(rttm)).unwrap(), expected, "{separator}");
        assert_eq!(read_ctm(saved(ctm)).unwrap(), expected, "{separator}");
    }
    for (text, words) in [
        ("a 1 0 1 x\na 1 nan 1 x", ":2: `nan` is not a time"),
        ("a 1 0 -1 x", "negative"),
        ("a 0 1 x", "a CTM line is"),
    ] {
        let error = read_ctm(corpus.write("labels", text)).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
    assert!(read_rttm(corpus.write("labels", "a 1 0 1 x")).unwrap_err().to_string().contains("an RTTM line is"));
}

#[test]
fn conditions_keep_every_column() {
    let corpus = Corpus::empty();
    for text in ["id,noise,snr_db\n=a,\"cars, far\",-2.5\n", "Test set\n\nNoise;ID;SNR_dB;\ncars, far;'=a;−2,5;\n"] {
        let conditions = read_conditions(corpus.write("conditions", text)).unwrap();
        assert_eq!(conditions.columns, ["noise", "snr_db"]);
        assert_eq!(conditions.rows, labels([("=a", vec!["cars, far".to_owned(), "-2.5".to_owned()])]));
    }
    assert!(read_conditions(corpus.write("conditions", "a,b\n1,2\n")).unwrap_err().to_string().contains("`id`"));
}

#[test]
fn a_label_fits_by_id_or_by_an_unambiguous_end_of_its_path() {
    let labels = labels([
        ("a", 1),
        ("shared", 2),
        ("x/b.WAV", 3),
        ("/data/y/b.flac", 4),
        ("x/c", 5),
        ("p/d", 6),
        ("q/d", 7),
        ("e", 8),
    ]);
    let expected = [
        ("x/a", Some(1)),
        ("x/shared", None),
        ("y/shared", None),
        ("x/b", Some(3)),
        ("y/b", Some(4)),
        ("y/c", None),
        ("d", None),
        ("e", Some(8)),
        ("x/e", None),
    ];
    let matcher = labels.matcher(expected.map(|(id, _)| id));
    assert_eq!(expected.map(|(id, _)| (id, matcher.get(id).copied())), expected);
    assert_eq!(matcher.unused().collect::<Vec<_>>(), ["p/d", "q/d", "x/c"]);
}

#[test]
fn channels_count_from_one_unless_the_file_has_a_zero() {
    let corpus = Corpus::empty();
    for (names, expected) in [
        (["1", "2"], [Some(0), Some(1)]),
        (["B", "a"], [Some(1), Some(0)]),
        (["1", "0"], [Some(1), Some(0)]),
        (["<NA>", "2"], [None, Some(1)]),
    ] {
        let text = format!("call {} 0 1 yes\ncall {} 1 1 no\n", names[0], names[1]);
        let labels = read_ctm(corpus.write("ctm", text)).unwrap();
        let channels: Vec<_> = labels.iter().flat_map(|(_, spans)| spans).map(|span| span.channel).collect();
        assert_eq!(channels, expected);
    }
}

#[test]
fn an_underscore_stands_for_a_space_where_only_one_id_fits() {
    let labels = labels([("take_2", 1), ("a_b", 2), ("c d", 3), ("e_f_g", 4)]);
    let expected = [
        ("day 1/take 2", Some(1)),
        ("a_b", Some(2)),
        ("a b", None),
        ("c_d", Some(3)),
        ("e f_g", None),
        ("e_f g", None),
    ];
    let matcher = labels.matcher(expected.map(|(id, _)| id));
    assert_eq!(expected.map(|(id, _)| (id, matcher.get(id).copied())), expected);
}

#[test]
fn a_name_with_spaces_shifts_no_field_of_rttm() {
    let labels = read_rttm(Corpus::empty().write("rttm", "SPEAKER take 2 1 0.5 3 <NA> <NA> anna <NA> <NA>")).unwrap();
    let span = Span { start_s: 0.5, duration_s: 3.0, channel: Some(0), label: "anna".into() };
    assert_eq!(labels.iter().collect::<Vec<_>>(), [("take 2", &vec![span])]);
}

#[test]
fn hurried_speech_fits_and_a_chapter_does_not() {
    let words = |count| "hurry, ".repeat(count);
    assert!(transcript_fits(&words(24), 3.0) && transcript_fits(&words(2), 0.1));
    assert!(!transcript_fits(&words(50), 3.0) && !transcript_fits(&"- ".repeat(5000), 3.0));
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn every_id_has_a_key_of_its_own_that_is_read_back(ids in prop::collection::btree_set("[a_ \t/]{1,3}", 1..30)) {
        let keys = Keys::new(&ids);
        let labels: Labels<&String> = ids.iter().map(|id| (keys.get(id).into_owned(), id)).collect();
        prop_assert!(labels.len() == ids.len() && labels.iter().all(|(key, _)| !key.contains(char::is_whitespace)));
        let matcher = labels.matcher(&ids);
        prop_assert!(ids.iter().all(|id| matcher.get(id) == Some(&id)));
    }
}
