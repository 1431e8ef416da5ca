//! The encoded files, and ways to read them.

use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};

use auricle_audio::{Error, Note, Reader};
use proptest::test_runner::{Config, RngSeed};

pub fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/expected/formats").join(name)
}

pub fn bytes(name: &str) -> Vec<u8> {
    std::fs::read(path(name)).unwrap()
}

pub struct Fixture {
    pub name: String,
    pub rate_hz: u32,
    pub channels: usize,
    pub frames: usize,
    pub reference: Vec<f32>,
}

pub fn index(name: &str) -> Vec<Fixture> {
    let fixture = |line: &str| {
        let fields: Vec<_> = line.split(' ').collect();
        Fixture {
            name: fields[0].into(),
            rate_hz: fields[1].parse().unwrap(),
            channels: fields[2].parse().unwrap(),
            frames: fields[3].parse().unwrap(),
            reference: bytes(fields[4]).as_chunks().0.iter().copied().map(f32::from_le_bytes).collect(),
        }
    };
    std::fs::read_to_string(path(name)).unwrap().lines().map(fixture).collect()
}

/// The signal in the lossy files, interleaved.
pub fn sweep(rate_hz: u32, channels: usize, frames: usize) -> Vec<f32> {
    let sample = |index: usize| {
        let time = (index / channels) as f64 / f64::from(rate_hz);
        (std::f64::consts::TAU * (200.0 + 150.0 * time) * time).sin() * 0.5 / (index % channels + 1) as f64
    };
    (0..frames * channels).map(|index| sample(index) as f32).collect()
}

pub type Decoded = (Vec<f32>, Vec<Note>);

pub fn drain(mut reader: Reader) -> Result<Decoded, Error> {
    let mut samples = Vec::new();
    while let Some(block) = reader.next_block()? {
        samples.extend_from_slice(block);
    }
    Ok((samples, reader.notes()))
}

pub fn decode(name: &str) -> Vec<f32> {
    drain(Reader::open(path(name)).unwrap()).unwrap().0
}

/// Opens bytes as a file whose name says nothing.
pub fn as_file(bytes: &[u8]) -> Result<Reader, Error> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    Reader::open(&file)
}

/// Opens bytes as a pipe that gives them a few at a time.
pub fn as_pipe(bytes: &[u8]) -> Result<Reader, Error> {
    struct Trickle(Cursor<Vec<u8>>);
    impl Read for Trickle {
        fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
            self.0.by_ref().take(37).read(buffer)
        }
    }
    Reader::from_stream("pipe", Trickle(Cursor::new(bytes.to_vec())), None)
}

pub fn largest_difference(a: &[f32], b: &[f32]) -> f32 {
    assert_eq!(a.len(), b.len());
    a.iter().zip(b).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max)
}

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub fn read_mono(path: PathBuf, rate_hz: u32) -> Result<auricle_audio::Mono, Error> {
    auricle_audio::MonoReader::new(Reader::open(path)?, rate_hz, auricle_audio::Selection::default())?.read_to_end()
}
