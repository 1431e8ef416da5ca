//! One corpus gives the same entries in every form of list, however the list was saved.

use std::io::Write;

use auricle_audio::Channel;
use auricle_lists::{Form, Options, SpeakerRule, list, list_packed, pair};
use flate2::write::GzEncoder;

use crate::corpus::{Corpus, SEGMENT_LISTS, WHOLE_LISTS, ids, ramp, reasons};

fn assert_all_agree(corpus: &Corpus) {
    for name in WHOLE_LISTS.map(|(name, _)| name).into_iter().chain(["kaldi"]) {
        assert_eq!(corpus.entries(name), corpus.whole_entries(), "{name}");
    }
    for name in SEGMENT_LISTS.map(|(name, _)| name).into_iter().chain(["talk"]) {
        assert_eq!(corpus.entries(name), corpus.segment_entries(), "{name}");
    }
}

#[test]
fn every_form_gives_the_same_entries_in_every_encoding() {
    let savers: [fn(&str) -> Vec<u8>; 6] = [
        |text| text.into(),
        |text| format!("\u{feff}\r\n{}\r\n\r\n", text.replace('\n', "\r\n\r\n")).into(),
        |text| text.replace('\n', "\r").into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
        |text| {
            let mut encoder = GzEncoder::new(Vec::new(), Default::default());
            encoder.write_all(text.as_bytes()).unwrap();
            encoder.finish().unwrap()
        },
    ];
    let corpus = Corpus::new();
    for save in savers {
        Corpus::lists().for_each(|(name, text)| drop(corpus.write(name, save(text))));
        assert_all_agree(&corpus);
    }
}

#[test]
fn lhotses_own_files_give_them_too() {
    let corpus = Corpus::new();
    for name in ["whole_recordings.jsonl.gz", "whole_cuts.jsonl", "whole_cuts.json"] {
        assert_eq!(corpus.entries(&format!("lhotse/{name}")), corpus.whole_entries(), "{name}");
    }
    for name in ["talk_recordings.jsonl", "talk_cuts.jsonl.gz"] {
        assert_eq!(corpus.entries(&format!("lhotse/{name}")), corpus.segment_entries(), "{name}");
    }
    std::fs::remove_file(corpus.path("lhotse/talk_supervisions.jsonl")).unwrap();
    assert_eq!(ids(&corpus.entries("lhotse/talk_recordings.jsonl")), ["talk"]);
}

#[test]
fn lhotse_cuts_keep_their_channel_and_only_labels_that_hold() {
    let listing = Corpus::new().list("lhotse/odd_cuts.jsonl").unwrap();
    assert_eq!(
        (listing.form, reasons(&listing.rejected)),
        (Form::Lhotse, vec![("faster", "unsupported"), ("padded", "unsupported")])
    );
    let entries = listing.entries.iter();
    let found: Vec<_> =
        entries.map(|entry| (&*entry.id, entry.channel, entry.speaker.as_deref(), entry.text.as_deref())).collect();
    let expected = [
        ("both-channels", None, None, None),
        ("cut-through", None, Some("anna"), None),
        ("right-channel", Some(1), None, None),
        ("two-speakers", None, None, Some("one two")),
    ];
    assert_eq!(found, expected);
}

#[test]
fn a_segment_reads_its_own_samples() {
    let listing = Corpus::new();
    let entry = &listing.list("talk").unwrap().entries[0];
    assert_eq!(entry.recording.as_deref(), Some("talk"));
    assert_eq!(entry.open(8000, Channel::Average).unwrap().read_to_end().unwrap().samples, ramp(14_000)[4000..]);
}

#[test]
fn segments_without_ids_are_named_by_their_times() {
    let corpus = Corpus::new();
    let line = |times: &str| format!("{{\"audio_filepath\": \"audio/talk.wav\", {times}}}\n");
    corpus.write("list", [line("\"duration\": 1.0"), line("\"offset\": 1.5"), line("\"duration\": 2.99")].concat());
    assert_eq!(ids(&corpus.entries("list")), ["talk", "talk-00000000-00001000", "talk-00001500-end"]);
}

#[test]
fn a_file_and_a_bare_list_are_sources() {
    let corpus = Corpus::new();
    assert_eq!(ids(&corpus.entries("audio/anna/a 1.wav")), ["a 1"]);
    corpus.write("paths.txt", "# mine\naudio/boris/a2.wav\naudio/anna/a 1.wav\n");
    assert_eq!(ids(&corpus.entries("paths.txt")), ["anna/a 1", "boris/a2"]);
    corpus.write("keyed.txt", "x audio/anna/a 1.wav\n");
    assert_eq!(ids(&corpus.entries("keyed.txt")), ["x"]);
}

#[test]
fn the_listing_says_where_speakers_came_from() {
    let corpus = Corpus::new();
    for (name, rule) in [
        ("kaldi", SpeakerRule::Utt2spk),
        ("voice/train.tsv", SpeakerRule::Column("client_id".into())),
        ("array.json", SpeakerRule::Folder),
        ("audio/anna", SpeakerRule::Unknown),
    ] {
        assert_eq!(corpus.list(name).unwrap().speakers, rule);
    }
    let speakers = |options: Options| {
        let listing = list(corpus.path("voice/train.tsv"), &options).map_err(|error| error.to_string())?;
        Ok::<_, String>(listing.entries.into_iter().map(|entry| entry.speaker.unwrap()).collect::<Vec<_>>().join(" "))
    };
    let pattern = |pattern: &str| speakers(Options { speaker_pattern: Some(pattern.into()), ..Options::default() });
    let column = |column: &str| speakers(Options { speaker_column: Some(column.into()), ..Options::default() });
    assert_eq!(pattern(r"/a ?(\d)").unwrap(), "1 2 2");
    assert_eq!(column("Up Votes").unwrap(), "2 2 3");
    assert!(pattern("^x").unwrap_err().contains("matches no id; one is `anna/a 1`"));
    assert!(pattern("(").unwrap_err().contains("unclosed group"));
    assert!(column("who").unwrap_err().contains("no column `who`"));
}

#[test]
fn pairing_reports_missing_sides() {
    let corpus = Corpus::empty();
    corpus.record(&["clean/a.wav", "clean/x/b.wav", "clean/z.wav", "noisy/0.wav", "noisy/a.FLAC", "noisy/x/b.wav"]);
    let pairing = pair(corpus.entries("clean"), corpus.entries("noisy"));
    let paired: Vec<_> = pairing.pairs.iter().map(|(clean, noisy)| (&*clean.id, &*noisy.id)).collect();
    assert_eq!(paired, [("a", "a"), ("x/b", "x/b")]);
    assert_eq!((ids(&pairing.only_first), ids(&pairing.only_second)), (vec!["z"], vec!["0"]));
    let packed = list_packed(corpus.path("noisy"), &Options::default()).unwrap().entries;
    assert_eq!((packed.find("a"), packed.find("z")), (packed.get(1), None));
}

#[test]
fn a_name_is_the_same_in_any_spelling() {
    let corpus = Corpus::empty();
    corpus.record(&["cafe\u{301}.wav", "b.wav", "c.wav"]);
    corpus.write("list.csv", "id,path,speaker\na,café.wav,Zoë\nb,b.wav,zoe\u{308}\nc,c.wav,ZOË.\n");
    assert!(corpus.entries("list.csv").iter().all(|entry| entry.speaker.as_deref() == Some("Zoë")));
    corpus.write("text", "café au lait\n");
    assert_eq!(corpus.entries("")[2].text.as_deref(), Some("au lait"));
    corpus.write("list.jsonl", r#"{"path": "b.wav", "text": "padded\u0000\u0000"}"#);
    assert_eq!(corpus.entries("list.jsonl")[0].text.as_deref(), Some("padded"));
}
