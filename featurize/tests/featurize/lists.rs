//! One corpus, described in each list format, gives one dataset.

use auricle_corpus::{Part, SpanKind, Utterance};
use serde_json::json;

use crate::project::{Project, rows, sound, wav};

#[test]
fn every_list_format_gives_the_same_dataset() {
    let project = Project::with_corpus(6, 1);
    // The id, the speaker and the path of each utterance. Every text is "a b", and every length 0.1 s.
    let all: Vec<[String; 3]> =
        (0..6).rev().map(|n| [format!("s{n}/0"), format!("s{n}"), format!("speech/s{n}/0.wav")]).collect();
    let lines =
        |line: &dyn Fn(&[String; 3]) -> String| all.iter().map(|fields| line(fields) + "\n").collect::<String>();
    project.write("text", lines(&|[id, ..]| format!("{id} a b")));
    project.write("kaldi/text", lines(&|[id, ..]| format!("{id} a b")));
    project.write("kaldi/utt2spk", lines(&|[id, speaker, _]| format!("{id} {speaker}")));
    project.write("kaldi/wav.scp", lines(&|[id, _, path]| format!("{id} ../{path}")));
    project.write(
        "plain.csv",
        "\u{feff}Path;Speaker;Text\r\n".to_owned() + &lines(&|[_, speaker, path]| format!("{path};{speaker};a b\r")),
    );
    project.write(
        "brain.csv",
        "ID,duration,wav,spk_id,wrd\n".to_owned()
            + &lines(&|[id, speaker, path]| format!("{id},0.1,{path},{speaker},a b")),
    );
    project.write(
        "voice.tsv",
        "client_id\tpath\tsentence\n".to_owned() + &lines(&|[_, speaker, path]| format!("{speaker}\t{path}\ta b")),
    );
    let nemo = |[_, speaker, path]: &[String; 3]| json!({"audio_filepath": path, "duration": 0.1, "text": "a b", "speaker": speaker});
    project.write("nemo.jsonl", lines(&|fields| nemo(fields).to_string()));
    let brain = all.iter().map(|[id, speaker, path]| {
        (id.clone(), json!({"wav": path, "length": 0.1, "spk_id": speaker, "words": "a b"}))
    });
    project.write("brain.json", serde_json::to_string_pretty(&brain.collect::<serde_json::Map<_, _>>()).unwrap());
    let cut = |[id, speaker, path]: &[String; 3]| {
        let source = json!({"type": "file", "channels": [0], "source": path});
        let recording =
            json!({"id": id, "sources": [source], "sampling_rate": 16_000, "num_samples": 1600, "duration": 0.1});
        let said = json!({"id": id, "recording_id": id, "start": 0, "duration": 0.1, "channel": 0, "text": "a b", "speaker": speaker});
        json!({"id": id, "start": 0, "duration": 0.1, "channel": 0, "supervisions": [said], "recording": recording, "type": "MonoCut"})
    };
    project.write("cuts.jsonl", lines(&|fields| cut(fields).to_string()));

    let folder = project.dataset("out/folder", "--speech speech --text text --noise noise");
    assert_eq!(folder.summary().parts[&Part::Train].with_text, 4);
    for list in ["kaldi", "plain.csv", "brain.csv", "voice.tsv", "nemo.jsonl", "brain.json", "cuts.jsonl"] {
        let dataset = project.dataset(&format!("out/{list}"), &format!("--speech {list} --noise noise"));
        assert_eq!(dataset.fingerprint(), folder.fingerprint(), "{list}");
    }
}

#[test]
fn a_segment_gets_its_samples_and_its_part_of_the_recordings_labels() {
    let (project, samples) = (Project::new(), sound("meeting", 32_000));
    project.audio("kaldi/meeting", &samples);
    project.write("kaldi/wav.scp", "meeting meeting.wav\n");
    project.write("kaldi/segments", "first meeting 0 0.5\nsecond meeting 1.0 1.5\n");
    project.write("rttm", "SPEAKER meeting 1 1.25 0.75 <NA> <NA> anna <NA> <NA>\n");
    let found = rows(&project.dataset("data", "--speech kaldi --rttm rttm --split train"), &[Part::Train]);
    assert!(found[0].spans == Some(vec![]) && found[1].samples == samples[16_000..24_000]);
    assert_eq!(
        found[1].spans_of(SpanKind::Rttm).map(|span| (span.start_s, span.end_s)).collect::<Vec<_>>(),
        [(0.25, 0.5)]
    );

    project.write("other", "nobody says this\n");
    assert!(project.exits(1, "--speech kaldi --text other --out unused").contains("names none of the utterances"));
}

#[test]
fn each_side_of_a_call_gets_its_own_words() {
    let project = Project::new();
    project.write("calls/call 1.wav", wav(&sound("call", 32_000), 2));
    project.write("sides.csv", "path,channel\ncalls/call 1.wav,A\ncalls/call 1.wav,B\n");
    project.write("named.csv", "id,path,channel\nanswer,calls/call 1.wav,B\n");
    let source = |n: usize| json!({"type": "file", "channels": [n], "source": "calls/call 1.wav"});
    project.write("split.jsonl", json!({"id": "call 1", "sources": [source(0), source(1)], "duration": 1}).to_string());
    project.write("ctm", "call_1 A 0 0.25 hello\ncall_1 B 0.5 0.25 yes\nanswer 1 0.5 0.25 aligned\n");
    for (out, (inputs, expected)) in [
        ("sides.csv", &["hello", "yes"][..]),
        ("split.jsonl", &["hello", "yes"]),
        ("named.csv", &["aligned"]),
        ("calls --set channel=1", &["yes"]),
        ("calls", &["hello yes"]),
    ]
    .into_iter()
    .enumerate()
    {
        let dataset = project.dataset(&format!("data{out}"), &format!("--speech {inputs} --ctm ctm --split train"));
        let said = |row: &Utterance| row.spans_of(SpanKind::Ctm).map(|span| &*span.label).collect::<Vec<_>>().join(" ");
        assert_eq!(
            rows(&dataset, &[Part::Train]).iter().map(|row| said(row)).collect::<Vec<_>>(),
            expected,
            "{inputs}"
        );
    }
    project.write("rttm", "SPEAKER call_1 1 0 0.25 <NA> <NA> anna <NA> <NA>\n");
    let refusal = project.exits(1, "--speech calls --set channel=1 --rttm rttm --out unused");
    assert!(refusal.contains("labels no channel that is read"), "{refusal}");
}

#[test]
fn a_transcript_that_cannot_fit_is_listed_and_the_dataset_says_what_it_holds() {
    let project = Project::with_corpus(1, 1);
    project.write("list.csv", format!("path,normalized_text\nspeech/s0/0.wav,{}\n", "word ".repeat(5000)));
    let inputs = "--speech list.csv --noise noise";
    assert_eq!(project.exits(0, &format!("{inputs} --out data --holds")), "noise\ntranscripts\n");
    assert!(!project.path("data").exists());
    assert_eq!(rows(&project.dataset("data", inputs), &[Part::Train])[0].text, None);
    assert_eq!(project.faults("data/mended.csv"), ["0 transcript-too-long"]);
    assert_eq!(project.exits(0, "--out data --holds"), "noise\n");
}
