//! Recordings as people bring them, which ffmpeg makes from the demo's speech.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use auricle_audio::{Mono, Note, Reader, estimate_delay};
use tempfile::TempDir;

use crate::fixtures::drain;
use crate::fixtures::read_mono;

pub const RATE_HZ: u32 = 48_000;
pub const SECOND: usize = RATE_HZ as usize;
/// Input options for a picture of five seconds.
pub const PICTURE: &str = "-f lavfi -i testsrc=s=32x32:r=25:d=5";

/// A folder that starts with `plain.wav`: two seconds of speech.
pub struct Studio {
    folder: TempDir,
    pub speech: Vec<f32>,
}

impl Studio {
    pub fn new() -> Self {
        let demo = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../demo/speech/allison/tt-allbusy.ogg");
        let folder = tempfile::tempdir().unwrap();
        fs::copy(demo, folder.path().join("demo.ogg")).unwrap();
        let mut studio = Self { folder, speech: Vec::new() };
        studio.ffmpeg("-i demo.ogg -af aresample=48000,atrim=start_sample=14400:end_sample=110400 plain.wav");
        studio.speech = studio.mono("plain.wav").samples;
        studio
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.folder).unwrap();
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
    }

    fn run(&self, program: &str, arguments: &str) -> Vec<u8> {
        let mut command = Command::new(program);
        command.args(["-v", "error"]).args(arguments.split_whitespace()).current_dir(&self.folder);
        let output = command.output().expect("these tests need ffmpeg");
        assert!(output.status.success(), "{program} {arguments}: {}", String::from_utf8_lossy(&output.stderr));
        output.stdout
    }

    pub fn ffmpeg(&self, arguments: &str) -> Vec<u8> {
        self.run("ffmpeg", arguments)
    }

    /// The values of `entries` in a file, one line for each section.
    pub fn ffprobe(&self, name: &str, entries: &str) -> String {
        String::from_utf8(self.run("ffprobe", &format!("-show_entries {entries} -of csv=p=0 {name}"))).unwrap()
    }

    pub fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn save(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn open(&self, name: &str) -> Reader {
        Reader::open(self.path(name)).unwrap_or_else(|error| panic!("{error}"))
    }

    pub fn frames(&self, name: &str) -> (Vec<f32>, Vec<Note>) {
        drain(self.open(name)).unwrap_or_else(|error| panic!("{error}"))
    }

    pub fn mono(&self, name: &str) -> Mono {
        read_mono(self.path(name), RATE_HZ).unwrap_or_else(|error| panic!("{error}"))
    }

    /// At which sample the speech starts in `samples`.
    pub fn start_in(&self, samples: &[f32], name: &str) -> isize {
        let found = estimate_delay(&self.speech, samples, samples.len());
        assert!(found.correlation > 0.6, "{name} does not hold the speech: {found:?}");
        found.samples
    }
}

/// Runs the test of this name again, in a process whose only programs are those in `folder`.
pub fn rerun_with_path(test: &str, folder: &Path) {
    let mut command = Command::new(std::env::current_exe().unwrap());
    let output = command.args(["--exact", test]).env("PATH", folder).env("PATH_IS_OURS", folder).output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && printed.contains("1 passed"), "{printed}");
}

/// That folder, in such a process.
pub fn our_path() -> Option<PathBuf> {
    std::env::var_os("PATH_IS_OURS").map(PathBuf::from)
}
