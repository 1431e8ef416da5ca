//! The corpus that `tests/expected/lhotse_manifests.py` describes too, and its list in every form.

use std::fs;
use std::path::{Path, PathBuf};

use auricle_audio::{Location, wav_bytes};
use auricle_lists::{Entry, Error, Listing, Options, Unlisted, list};
use proptest::test_runner::{Config, RngSeed};
use tempfile::TempDir;

/// Id, samples at 8 kHz, and text.
const WHOLE: [(&str, usize, &str); 3] =
    [("anna/a 1", 8001, "Yes, \"she\" said"), ("anna/a2", 12_345, "été"), ("boris/a2", 4000, "да")];

/// Lists of the whole files.
pub const WHOLE_LISTS: [(&str, &str); 7] = [
    (
        "nemo.json",
        r#"{"audio_filepath": "audio/boris/a2.wav", "duration": 0.5, "text": "\u0434\u0430", "speaker": "boris"}
{"audio_filepath": "audio/anna/a 1.wav", "duration": 1.0, "text": "Yes, \"she\" said", "speaker": "anna"}
{"audio_filepath": "audio/anna/a2.wav", "offset": 0, "duration": 1.54, "text": "été", "speaker": "anna"}
"#,
    ),
    (
        "speechbrain.json",
        r#"{
  "anna/a 1": {"wav": "{data_root}/anna/a 1.wav", "length": 1.0, "spk_id": "anna", "words": "Yes, \"she\" said"},
  "anna/a2": {"wav": "{data_root}/anna/a2.wav", "length": 1.54, "spk_id": "anna", "words": "été"},
  "boris/a2": {"wav": "{data_root}/boris/a2.wav", "length": 0.5, "spk_id": "boris", "words": "да"}
}
"#,
    ),
    (
        "speechbrain.csv",
        r#"ID,duration,wav,spk_id,wrd
anna/a 1,1.0,$data_root/audio/anna/a 1.wav,anna,"Yes, ""she"" said"
anna/a2,1.54,$data_root/audio/anna/a2.wav,anna,été
boris/a2,0.5,$data_root/audio/boris/a2.wav,boris,да
"#,
    ),
    (
        "voice/train.tsv",
        "client_id\tpath\tsentence_id\tsentence\tup_votes\tsegment\nanna\tanna/a 1.wav\t7\tYes, \"she\" said\t2\t\n\
         anna\tanna/a2.wav\t8\tété\t2\t\nboris\tboris/a2.wav\t8\tда\t3\t\n",
    ),
    (
        "spreadsheet.csv",
        "sep=;\nAudio;;\n;;\nFile Name; Transcript ;SPEAKER;\naudio\\anna\\a 1.wav; \"Yes, \"\"she\"\" said\";anna;\n;;;\n\
         ./audio/anna/a2.wav;été;anna\naudio/boris/a2.wav;да;boris;\n",
    ),
    (
        "array.json",
        r#"[{"path": "audio/anna/a 1.wav", "text": "Yes, \"she\" said"},
{"path": "audio/anna/a2.wav", "text": "été"},
{"path": "audio/boris/a2.wav", "text": "да"}]"#,
    ),
    ("kaldi/wav.scp", "anna/a 1\taudio/anna/a 1.wav\nanna/a2\taudio/anna/a2.wav\nboris/a2\taudio/boris/a2.wav\n"),
];

/// Lists of two segments of one recording.
pub const SEGMENT_LISTS: [(&str, &str); 6] = [
    (
        "talk.csv",
        "id,path,start,end,speaker,text\nfirst,audio/talk.wav,0.5,1.75,anna,one\nsecond,audio/talk.wav,0:02,2.5,boris,two\n",
    ),
    (
        "talk-ms.csv",
        "id;path;start (ms);duration;speaker;text\nfirst;audio/talk.wav;500;1,250;anna;one\nsecond;audio/talk.wav;2000;0,5;boris;two\n",
    ),
    (
        "talk-sb.csv",
        "ID,duration,wav,start,stop,spk_id,wrd\nfirst,3.0,audio/talk.wav,4000,14000,anna,one\nsecond,3.0,audio/talk.wav,16000,20000,boris,two\n",
    ),
    (
        "talk-sb.json",
        r#"{"first": {"wav": {"file": "audio/talk.wav", "start": 4000, "stop": 14000}, "spk_id": "anna", "words": "one"},
"second": {"wav": {"file": "audio/talk.wav", "start": 16000, "stop": 20000}, "spk_id": "boris", "words": "two"}}"#,
    ),
    (
        "talk.jsonl",
        r#"{"id": "first", "audio_filepath": "audio/talk.wav", "offset": 0.5, "duration": 1.25, "speaker": "anna", "text": "one"}
{"id": "second", "audio_filepath": "audio/talk.wav", "offset": 2, "duration": 0.5, "speaker": "boris", "text": "two"}"#,
    ),
    ("talk/wav.scp", "talk ../audio/talk.wav\n"),
];

const KALDI_FILES: [(&str, &str); 5] = [
    ("kaldi/utt2spk", "anna/a 1\tanna\nanna/a2\tanna\nboris/a2\tboris\n"),
    ("kaldi/text", "anna/a 1\tYes, \"she\" said\nanna/a2\tété\nboris/a2\tда\n"),
    ("talk/segments", "second talk 2.00 2.50\nfirst  talk 0.50 1.75\n"),
    ("talk/spk2utt", "anna first\nboris second\n"),
    ("talk/text", "first one\nsecond two\n"),
];

pub struct Corpus(TempDir);

impl Corpus {
    pub fn empty() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn new() -> Self {
        let corpus = Self::empty();
        for (id, samples, _) in WHOLE {
            corpus.write(&format!("audio/{id}.wav"), wav_bytes(&ramp(samples), 8000));
        }
        corpus.write("audio/talk.wav", wav_bytes(&ramp(24_000), 8000));
        for (name, text) in Self::lists() {
            corpus.write(name, text);
        }
        corpus.link("voice/clips", "../audio");
        corpus.link("anna", "audio/anna");
        corpus.link("boris", "audio/boris");
        for file in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/expected/lhotse")).unwrap() {
            let file = file.unwrap();
            corpus.write(&format!("lhotse/{}", file.file_name().display()), fs::read(file.path()).unwrap());
        }
        corpus
    }

    /// Every list file that is written here, and its text.
    pub fn lists() -> impl Iterator<Item = (&'static str, &'static str)> {
        WHOLE_LISTS.into_iter().chain(SEGMENT_LISTS).chain(KALDI_FILES)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn record(&self, names: &[&str]) {
        names.iter().for_each(|name| drop(self.write(name, wav_bytes(&ramp(10), 8000))));
    }

    pub fn link(&self, name: &str, target: &str) {
        std::os::unix::fs::symlink(target, self.path(name)).unwrap();
    }

    pub fn list(&self, name: &str) -> Result<Listing, Error> {
        list(self.path(name), &Options::default())
    }

    /// A list's entries, with their files' real paths. Only some forms name recordings.
    pub fn entries(&self, name: &str) -> Vec<Entry> {
        let listing = self.list(name).unwrap_or_else(|error| panic!("{name}: {error}"));
        assert_eq!(listing.rejected, [], "{name}");
        let plain = |entry: Entry| {
            let Location::File(path) = &entry.location else { panic!("{name}: {entry:?}") };
            let path = path.canonicalize().unwrap_or_else(|_| panic!("{name}: {entry:?}"));
            Entry { location: Location::File(path), recording: None, ..entry }
        };
        listing.entries.into_iter().map(plain).collect()
    }

    fn entry(&self, id: &str, file: &str, speaker: &str, text: &str) -> Entry {
        let location = Location::File(self.path(&format!("audio/{file}.wav")).canonicalize().unwrap());
        Entry { speaker: Some(speaker.into()), text: Some(text.into()), ..Entry::new(id, location) }
    }

    pub fn whole_entries(&self) -> Vec<Entry> {
        WHOLE.map(|(id, _, text)| self.entry(id, id, id.split('/').next().unwrap(), text)).into()
    }

    pub fn segment_entries(&self) -> Vec<Entry> {
        vec![
            Entry { start_s: 0.5, duration_s: Some(1.25), ..self.entry("first", "talk", "anna", "one") },
            Entry { start_s: 2.0, duration_s: Some(0.5), ..self.entry("second", "talk", "boris", "two") },
        ]
    }
}

pub fn ramp(samples: usize) -> Vec<f32> {
    (0..samples).map(|n| n as f32 / 32768.0).collect()
}

pub fn ids(entries: &[Entry]) -> Vec<&str> {
    entries.iter().map(|entry| &*entry.id).collect()
}

pub fn reasons(unlisted: &[Unlisted]) -> Vec<(&str, &str)> {
    unlisted.iter().map(|item| (&*item.id, item.reason)).collect()
}

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
