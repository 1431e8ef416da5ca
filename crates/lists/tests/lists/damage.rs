//! Cut and corrupted text gives a result or an error, never a panic.

use auricle_lists::{Options, list, read_conditions, read_ctm, read_rttm, read_transcripts};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::TestRunner;

use crate::corpus::{Corpus, seeded};

const INSERTS: [&[u8]; 20] = [
    b"\"",
    b",",
    b";",
    b"\t",
    b"\n",
    b"\r",
    b" ",
    b"|",
    b"{",
    b"[",
    b"]",
    b"-",
    b"e308",
    b"/",
    b"..",
    b"\0",
    b"\xff",
    b"\\u0000",
    b"null",
    "é".as_bytes(),
];

#[test]
fn every_reader_survives_every_damaged_file() {
    let corpus = Corpus::new();
    corpus.write("a.rttm", "SPEAKER a 1 2.5 0.125 <NA> <NA> y <NA> <NA>\nSPEAKER b 1 0 1 <NA> <NA> x <NA> <NA>\n");
    corpus.write("a.ctm", "a 1 2.5 0.125 y 0.9\na A 0.25 1 x\n");
    let lhotse =
        ["odd_cuts.jsonl", "whole_cuts.json", "talk_cuts.jsonl.gz", "talk_recordings.jsonl", "talk_supervisions.jsonl"];
    let names = Corpus::lists().map(|(name, _)| name).chain(["a.rttm", "a.ctm"]).map(str::to_owned);
    let names: Vec<_> = names.chain(lhotse.map(|name| format!("lhotse/{name}"))).collect();
    let edits = prop::collection::vec((any::<Index>(), 0..6usize, select(&INSERTS[..])), 0..4);
    let cases = (select(names), edits, any::<Option<Index>>());
    let result = TestRunner::new(seeded(1500)).run(&cases, |(name, edits, cut)| {
        let original = std::fs::read(corpus.path(&name)).unwrap();
        let mut bytes = original.clone();
        for (at, removed, insert) in edits {
            let at = at.index(bytes.len());
            bytes.splice(at..bytes.len().min(at + removed), insert.iter().copied());
        }
        bytes.truncate(cut.map_or(usize::MAX, |cut| cut.index(bytes.len())));
        let path = corpus.write(&name, bytes);
        let source = match name.split_once('/') {
            Some((folder @ ("kaldi" | "talk"), _)) => folder.to_owned(),
            _ => name.replace("supervisions", "recordings"),
        };
        let listing = list(corpus.path(&source), &Options::default());
        let spans = [read_rttm(&path), read_ctm(&path)];
        let errors = [read_transcripts(&path).err(), read_conditions(&path).err()];
        corpus.write(&name, original);

        let is_time = |seconds: f64| seconds.is_finite() && seconds >= 0.0;
        for entries in listing.iter().map(|listing| &listing.entries) {
            prop_assert!(entries.is_sorted_by(|a, b| a.id < b.id) && !entries[0].id.is_empty());
            prop_assert!(entries.iter().all(|entry| is_time(entry.start_s) && entry.duration_s.is_none_or(is_time)));
        }
        for (_, spans) in spans.iter().flatten().flat_map(|labels| labels.iter()) {
            prop_assert!(spans.iter().all(|span| is_time(span.start_s) && is_time(span.duration_s)));
        }
        prop_assert!(errors.iter().flatten().all(|error| error.to_string().contains(&name)));
        Ok(())
    });
    result.unwrap();
}
