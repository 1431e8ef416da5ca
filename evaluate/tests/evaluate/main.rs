//! `evaluate enhance` and `vad` as a user runs them, on the demo's speech with seeded noise. `evaluate models` needs
//! the other stages' programs, so it is checked in `tests/outside/test_report.py`.

mod contract;
mod detection;
mod problems;
mod scores;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

const RATE: u32 = 16_000;
const IDS: [&str; 4] = ["agent-alreadyon", "agent-incorrect", "agent-pass", "agent-user"];
const BOTH: &str = "--clean clean --noisy noisy --enhanced better";

/// A folder with `clean/`, `noisy/` and `better/`, whose noise is 20 dB weaker.
struct Corpus(tempfile::TempDir);

/// What a run printed.
struct Printed {
    stdout: String,
    stderr: String,
}

impl Corpus {
    fn new() -> Self {
        let corpus = Self(tempfile::tempdir().unwrap());
        for id in IDS {
            for (folder, noise) in [("clean", 0.0), ("noisy", 0.05), ("better", 0.005)] {
                corpus.write(&format!("{folder}/{id}"), &speech(id, noise));
            }
        }
        corpus
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, stem: &str, samples: &[f32]) {
        let path = self.path(&format!("{stem}.wav"));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, auricle_audio::wav_bytes(samples, RATE)).unwrap();
    }

    fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    #[track_caller]
    fn run(&self, arguments: &str, code: i32) -> Printed {
        self.command("enhance", arguments, code)
    }

    /// Runs one of `evaluate`'s commands in the folder, with an empty cache, and checks its exit code.
    #[track_caller]
    fn command(&self, name: &str, arguments: &str, code: i32) -> Printed {
        let mut command = Command::new(env!("CARGO_BIN_EXE_evaluate"));
        command.arg(name).args(arguments.split(' ')).current_dir(self.0.path());
        let output = command.env("AURICLE_CACHE", self.path("cache")).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(output.status.code(), Some(code), "{stderr}");
        Printed { stdout, stderr }
    }

    fn summary(&self, out: &str) -> Value {
        serde_json::from_str(&self.text(&format!("{out}/summary.json"))).unwrap()
    }

    fn table(&self, name: &str) -> Vec<BTreeMap<String, String>> {
        csv::Reader::from_path(self.path(name)).unwrap().deserialize().map(Result::unwrap).collect()
    }
}

/// The first two seconds of a demo utterance at half its level, with uniform noise of this peak.
fn speech(id: &str, noise: f32) -> Vec<f32> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../demo/speech/allison/{id}.ogg"));
    let mut state = 1u32;
    let mut uniform = move || {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        state as f32 / 2f32.powi(31) - 1.0
    };
    let samples = samples_of(&path);
    samples[..2 * RATE as usize].iter().map(|sample| 0.5 * sample + noise * uniform()).collect()
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is no number"))
}

fn samples_of(path: &Path) -> Vec<f32> {
    let reader = auricle_audio::Reader::open(path).unwrap();
    auricle_audio::MonoReader::new(reader, RATE, Default::default()).unwrap().read_to_end().unwrap().samples
}
