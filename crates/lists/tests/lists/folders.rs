//! Folders as users have them.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use auricle_lists::{Guess, SpeakerRule};

use crate::corpus::{Corpus, ids, reasons};

#[test]
fn a_messy_folder_gives_each_recording_once() {
    let corpus = Corpus::empty();
    corpus.record(&["in/a/x.WAV", "in/b/x.wav", "in/b/x.flac", "in/b/._x.wav", "in/b/речь 1.v2.wav", "in/take.001"]);
    corpus.record(&["in/=1+$(x) <\"b\">.dat", "in/.git/y.wav", "out/z.wav", "sibling.wav"]);
    corpus.write("in/broken.mp3", "not audio");
    corpus.write("in/notes.md", "not audio");
    std::fs::copy(corpus.path("sibling.wav"), corpus.path("in").join(OsStr::from_bytes(b"caf\xe9.wav"))).unwrap();
    for (name, target) in [
        ("in/a/loop", ".."),
        ("in/again", "a"),
        ("in/up", ".."),
        ("in/linked", "../out"),
        ("in/linked twice", "../out"),
        ("in/file.wav", "../sibling.wav"),
        ("in/gone.wav", "nowhere"),
        ("in/self", "self"),
    ] {
        corpus.link(name, target);
    }
    let listing = corpus.list("in").unwrap();
    let expected =
        ["=1+$(x) <\"b\">", "a/x", "b/x", "b/речь 1.v2", "broken", "caf%E9", "file", "gone", "linked/z", "take.001"];
    assert_eq!(ids(&listing.entries), expected);
    assert!(listing.entries[5].open(8000, Default::default()).is_ok());
    assert!(listing.entries[2].location.to_string().ends_with("x.flac"));
    assert_eq!(reasons(&listing.rejected), [("b/x", "repeated-id")]);
    let strays = [
        (".git", "hidden"),
        ("a/loop/", "link-loop"),
        ("again/", "link-loop"),
        ("b/._x.wav", "hidden"),
        ("linked twice/", "link-loop"),
        ("notes.md", "not-audio"),
        ("self", "broken-link"),
        ("up/", "link-loop"),
    ];
    assert_eq!(reasons(&listing.strays), strays);
}

#[test]
fn known_layouts_give_their_speakers() {
    use SpeakerRule::{Folder, LibriSpeech, Unknown};
    let libri =
        &["c/set/19/198/19-198-0001.flac", "c/set/19/227/19-227-0001.flac", "c/set/26/495/26-495-0000.flac"][..];
    for (files, source, speakers, rule) in [
        (libri, "c/set", "19 19 26", LibriSpeech),
        (libri, "c", "19 19 26", LibriSpeech),
        (libri, "c/set/19", "19 19", LibriSpeech),
        (&["c/TEST/DR1/FAKS0/SA1.WAV", "c/TRAIN/DR2/MARC0/SA1.WAV"], "c", "FAKS0 MARC0", Folder),
        (&["c/vox/id1/v1/1.wav", "c/vox/id1/v2/1.wav", "c/vox/id2/v3/1.wav"], "c", "id1 id1 id2", Folder),
        (&["c/anna/1.wav", "c/anna/2.wav"], "c", "anna anna", Folder),
        (&["c/train/1.wav", "c/test/2.wav"], "c", "", Unknown),
        (&["c/1.wav", "c/2.wav"], "c", "", Unknown),
    ] {
        let corpus = Corpus::empty();
        corpus.record(files);
        let listing = corpus.list(source).unwrap();
        let found: Vec<_> = listing.entries.into_iter().filter_map(|entry| entry.speaker).collect();
        assert_eq!((&*found.join(" "), listing.speakers), (speakers, rule), "{files:?}");
    }
}

#[test]
fn transcripts_and_utt2spk_in_a_folder_are_used() {
    let corpus = Corpus::empty();
    corpus.record(&["1/2/1-2-0.flac", "t/SA1.WAV", "u/a.wav", "u/b.wav", "u/c.wav"]);
    corpus.write("1/2/1-2.trans.txt", "1-2-0 CHAPTER ONE\n");
    corpus.write("t/SA1.TXT", "0 46797 Dark suit.\n");
    corpus.write("u/a.txt", "\u{feff}two\r\nlines\r\n");
    corpus.write("text", "b from Kaldi\n");
    corpus.write("utt2spk", "u/a anna\nb boris\n");
    corpus.write("README.txt", "hello");
    let listing = corpus.list("").unwrap();
    let found: Vec<_> = listing.entries.iter().map(|entry| (entry.text.as_deref(), entry.speaker.as_deref())).collect();
    let expected = [
        (Some("CHAPTER ONE"), None),
        (Some("Dark suit."), None),
        (Some("two lines"), Some("anna")),
        (Some("from Kaldi"), Some("boris")),
        (None, None),
    ];
    assert_eq!((found, reasons(&listing.strays)), (expected.into(), vec![("README.txt", "not-audio")]));
    assert_eq!(listing.speakers, SpeakerRule::Utt2spk);
}

/// The speakers and the rule of a folder in which `{a}` and `{b}` in `template` take every value, each twice for `{n}`.
fn speakers_of(template: &str, a: &str, b: &str) -> (String, SpeakerRule) {
    let corpus = Corpus::empty();
    for (a, b) in a.split(' ').flat_map(|a| b.split(' ').map(move |b| (a, b))) {
        let name = |n| format!("c/{}.wav", template.replace("{a}", a).replace("{b}", b).replace("{n}", n));
        corpus.record(&[&name("001"), &name("002")]);
    }
    let listing = corpus.list("c").unwrap();
    let speakers: BTreeSet<_> = listing.entries.into_iter().filter_map(|entry| entry.speaker).collect();
    (Vec::from_iter(speakers).join(" "), listing.speakers)
}

#[test]
fn speakers_are_found_below_occasions_and_in_names() {
    use SpeakerRule::{Folder, Name};
    let days = "day1 day2 Day_3 2024-05-01 monday session4 mic-b";
    for (template, speakers, others, rule) in [
        ("{b}/{a}/{n}", "anna june", days, Folder),
        ("{a}/{b}/{n}", "anna june", days, Folder),
        ("{b}/corpus/{a}/{n}", "anna june", "train test", Folder),
        ("{b}/{a}/{n}", "p225 p226", "home car hall", Folder),
        ("{a}/{a}_{b}_{n}", "p225 p226", "x", Folder),
        ("{a}/{b}-please{n}x", "anna june", "call hold wait", Folder),
        ("{a}_{n}", "p225 p226", "-", Name),
        ("all/{a}_{n}_{b}", "p225 p226", "mic1 mic2", Name),
        ("{b}/clean_{a}_{n}", "spk1 spk2", "home car hall", Name),
    ] {
        assert_eq!(speakers_of(template, speakers, others), (speakers.into(), rule), "{template}");
    }
    for template in ["take_{n}", "{a}/{n}", "prompt_{n}"] {
        assert_eq!(speakers_of(template, "day1 day2", "-"), (String::new(), SpeakerRule::Unknown), "{template}");
    }
}

#[test]
fn where_paths_can_be_read_in_two_ways_the_rule_is_a_guess() {
    for (template, others, id, rival) in [
        ("{b}/{a}/{n}", "car home", "car/anna/001", Some("car")),
        ("{a}/{b}/{n}", "car home", "anna/car/001", Some("car")),
        ("{a}/{b}/{n}", "1 2 3 4", "anna/1/001", Some("1")),
        ("{b}/{a}_{n}", "car home", "car/anna_001", Some("car")),
        ("{a}_{n}", "-", "anna_001", None),
    ] {
        let guess = Guess { id: id.into(), taken: "anna".into(), rival: rival.map(Into::into) };
        assert_eq!(speakers_of(template, "anna bob cy", others), ("anna bob cy".into(), SpeakerRule::Guess(guess)));
    }
}
