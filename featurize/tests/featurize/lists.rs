//! One corpus, described in each list format, gives one dataset.

use auricle_corpus::{Part, SpanKind};
use serde_json::json;

use crate::project::{Project, rows, sound};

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
