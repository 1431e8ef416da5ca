//! A user's folder, in which the tests put audio and run `featurize`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use auricle_corpus::{Dataset, Part, Utterance};
use auricle_signal::random::{between, named_stream};
use tempfile::TempDir;

pub const RATE: usize = 16_000;

/// Noise that its name decides, in steps that 16-bit audio holds exactly.
pub fn sound(name: &str, samples: usize) -> Vec<f32> {
    let mut rng = named_stream(0, "test sound", name);
    (0..samples).map(|_| between(&mut rng, [-4000.0, 4000.0]).round() / 32_768.0).collect()
}

/// A WAV file of floats, which can hold any value.
pub fn wav(samples: &[f32], channels: u16) -> Vec<u8> {
    let spec = hound::WavSpec {
        channels,
        sample_rate: RATE as u32,
        bits_per_sample: 32,
        sample_format: hound::SampleFormat::Float,
    };
    let mut bytes = std::io::Cursor::new(Vec::new());
    let mut writer = hound::WavWriter::new(&mut bytes, spec).unwrap();
    samples.iter().for_each(|&sample| writer.write_sample(sample).unwrap());
    writer.finalize().unwrap();
    bytes.into_inner()
}

pub struct Project(TempDir);

impl Project {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// `speech/s<i>/<j>.wav` and six recordings of two kinds in `noise/`.
    pub fn with_corpus(speakers: usize, utterances: usize) -> Self {
        let project = Self::new();
        for (speaker, utterance) in (0..speakers).flat_map(|speaker| (0..utterances).map(move |n| (speaker, n))) {
            let id = format!("s{speaker}/{utterance}");
            project.audio(&format!("speech/{id}"), &sound(&id, 1600 + 100 * utterance));
        }
        for id in ["hum/0", "hum/1", "hum/2", "rain/0", "rain/1", "rain/2"] {
            project.audio(&format!("noise/{id}"), &sound(id, 3000));
        }
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn audio(&self, stem: &str, samples: &[f32]) {
        self.write(&format!("{stem}.wav"), wav(samples, 1));
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_featurize"));
        command.args(arguments.split(' ')).current_dir(self.0.path()).env_clear().env("PATH", "/usr/bin:/bin");
        command
    }

    /// Runs `featurize`, checks its exit code, and gives all that it printed.
    pub fn exits(&self, code: i32, arguments: &str) -> String {
        let output = self.command(arguments).output().unwrap();
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.code(), Some(code), "{arguments}\n{printed}");
        printed
    }

    /// Runs `featurize` into `out` and opens the result.
    pub fn dataset(&self, out: &str, arguments: &str) -> Dataset {
        self.exits(0, &format!("{arguments} --out {out}"));
        Dataset::open(self.path(out)).unwrap()
    }

    /// The id and the reason in each line of a list of faults, sorted.
    pub fn faults(&self, name: &str) -> Vec<String> {
        let mut table = csv::Reader::from_path(self.path(name)).unwrap();
        let mut faults: Vec<_> =
            table.records().map(Result::unwrap).map(|line| format!("{} {}", &line[0], &line[2])).collect();
        faults.sort();
        faults
    }

    /// The fingerprint of every visible file under a folder.
    pub fn files(&self, name: &str) -> BTreeMap<String, String> {
        let mut files = BTreeMap::new();
        collect(&self.path(name), "", &mut files);
        files
    }
}

fn collect(folder: &Path, prefix: &str, files: &mut BTreeMap<String, String>) {
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let (path, name) = (entry.path(), entry.file_name().into_string().unwrap());
        if path.is_dir() {
            collect(&path, &format!("{prefix}{name}/"), files);
        } else if !name.starts_with('.') {
            files.insert(format!("{prefix}{name}"), auricle_stage::fingerprint::of_file(&path).unwrap());
        }
    }
}

pub fn rows(dataset: &Dataset, parts: &[Part]) -> Vec<Arc<Utterance>> {
    let tables = parts.iter().map(|&part| dataset.table(part));
    tables.flat_map(|table| (0..table.len()).map(|row| table.read(row).unwrap())).collect()
}
