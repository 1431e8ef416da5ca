//! A bad line is rejected alone; a list that cannot be understood is an error that says why.

use auricle_audio::Channel;
use auricle_lists::{Options, list};

use crate::corpus::{Corpus, ids, ramp, reasons};

#[test]
fn bad_rows_are_rejected_and_the_rest_carry_on() {
    let corpus = Corpus::new();
    let rows = [
        "id,path,start,end",
        "good,audio/talk.wav,1,2",
        "good,audio/talk.wav,1,2",
        "good,audio/talk.wav,2,3",
        "backwards,audio/talk.wav,2,1",
        "grouped,audio/talk.wav,\"1,500\",",
        "infinite,audio/talk.wav,inf,",
        "no-file,,1,2",
        "",
        "wide,audio/talk.wav,1,5,2,5",
        "id,path,start,end",
        "x-no-start,audio/talk.wav,,2",
        "x-unknown-start,audio/talk.wav,NaN,",
    ];
    corpus.write("list.csv", rows.join("\n"));
    let listing = corpus.list("list.csv").unwrap();
    assert_eq!((ids(&listing.entries), listing.entries[0].start_s), (vec!["good"], 1.0));
    let expected = [
        ("backwards", "bad-time"),
        ("good", "repeated-id"),
        ("grouped", "bad-time"),
        ("infinite", "bad-time"),
        ("line 10", "bad-line"),
        ("no-file", "bad-line"),
        ("x-no-start", "bad-time"),
        ("x-unknown-start", "bad-time"),
    ];
    assert_eq!(
        (reasons(&listing.rejected), reasons(&listing.strays)),
        (expected.into(), vec![("good", "listed-twice")])
    );
}

#[test]
fn a_broken_json_line_or_segment_costs_only_itself() {
    let corpus = Corpus::new();
    corpus.write(
        "list",
        "{\"audio_filepath\": \"audio/ta\n{\"audio_filepath\": \"audio/talk.wav\"}\n{\"text\": \"x\"}\n",
    );
    assert_eq!(reasons(&corpus.list("list").unwrap().rejected), [("line 1", "bad-line"), ("line 3", "bad-line")]);
    corpus.write("list", r#"{"z": {"length": 1}, "a": {"wav": "audio/talk.wav"}, "a": {"wav": "audio/anna/a2.wav"}}"#);
    assert_eq!(reasons(&corpus.list("list").unwrap().rejected), [("a", "repeated-id"), ("z", "bad-line")]);
    corpus.write("talk/segments", "a talk 1 -1\nb other 0 1\nc talk 1\n");
    let listing = corpus.list("talk").unwrap();
    assert_eq!(
        (listing.entries[0].duration_s, reasons(&listing.rejected)),
        (None, vec![("b", "missing"), ("c", "bad-line")])
    );
}

#[test]
fn a_lone_quote_between_tabs_is_text() {
    let corpus = Corpus::new();
    corpus.write("list.tsv", "path\tsentence\naudio/anna/a2.wav\t\"Go on\naudio/boris/a2.wav\tI said.\"\n");
    let texts: Vec<_> = corpus.entries("list.tsv").into_iter().filter_map(|entry| entry.text).collect();
    assert_eq!(texts, ["\"Go on", "I said.\""]);
}

#[test]
fn commands_run_only_when_permitted() {
    let corpus = Corpus::new();
    corpus.write("piped/wav.scp", "x touch ran; cat audio/talk.wav |\n");
    let error = corpus.list("piped").unwrap_err().to_string();
    assert!(error.contains("wav.scp:1") && error.contains("--allow-commands"), "{error}");
    let listing = list(corpus.path("piped"), &Options { allow_commands: true, ..Options::default() }).unwrap();
    assert!(!corpus.path("ran").exists());
    assert_eq!(listing.entries[0].open(8000, Channel::Average).unwrap().read_to_end().unwrap().samples, ramp(24_000));
    assert!(corpus.path("ran").exists());
}

#[test]
fn what_cannot_be_understood_is_named() {
    let corpus = Corpus::new();
    for (content, words) in [
        (&b""[..], "list: it is empty"),
        (b"path,text\n", "list: it holds no audio"),
        (b"who,what\na,b\n", "needs a header with a column `path`"),
        (b"audio/talk.wav,anna,hello\n", "needs a header with a column `path`"),
        (b"path,text,Path\na.wav,b,c.wav\n", "list:1: two columns are named `Path`"),
        (b"path,text\na.wav,\"open\nb.wav,shut\n", "list:2: a quote opens"),
        (b"path,text\na.wav,caf\xe9\n", "line 2 is not UTF-8"),
        (b"p\0a\0t\0h\0", "line 1 is not UTF-8"),
        (b"PK\x03\x04", "save it as CSV"),
        (b"{\n\"a\": {\"wav\": \"a.wav\"},\n\"b\": {", "not valid JSON: EOF while parsing an object"),
    ] {
        corpus.write("list", content);
        let error = corpus.list("list").expect_err(words).to_string();
        assert!(error.contains(words), "{words}: {error}");
    }
    assert!(corpus.list("lhotse").unwrap_err().to_string().contains("to read a list, name it"));
    assert!(corpus.list("lhotse/talk_supervisions.jsonl").unwrap_err().to_string().contains("name the recordings"));
    assert!(corpus.list("absent").unwrap_err().to_string().contains("absent: No such file"));
}
