//! Examples and scenes from tiny datasets of tones and hiss.

mod examples;
mod scenes;

use std::f32::consts::TAU;

use auricle_corpus::container::Format;
use auricle_corpus::index::{IndexRow, IndexWriter};
use auricle_corpus::shard::{Header, ShardWriter};
use auricle_corpus::{Dataset, Part, Utterance};
use auricle_signal::mel::MelConfig;
use auricle_signal::stft::Stft;
use auricle_signal::{mix, noise, random};
use auricle_stage::{Identity, Manifest};
use tempfile::TempDir;

const RATE: u32 = 16_000;

/// A 300 Hz voice with a breath in it during each of `bursts_s`, over hiss of this amplitude.
fn voiced(length_s: f32, bursts_s: &[[f32; 2]], hiss: f32) -> Utterance {
    let samples = |time_s: f32| (time_s * RATE as f32).round() as usize;
    let white = noise::white(&mut random::stream(1, "test", 0), samples(length_s));
    let mut signal = white.clone();
    mix::scale(&mut signal, hiss);
    for n in bursts_s.iter().flat_map(|&[start, end]| samples(start)..samples(end)) {
        signal[n] += 0.2 * (TAU * 300.0 * n as f32 / RATE as f32).sin() + 0.06 * white[n];
    }
    Utterance { samples: signal, ..Utterance::default() }
}

/// The rows, with their numbers for ids.
fn dataset(rows: Vec<(Part, Utterance)>) -> (TempDir, Dataset) {
    let dir = TempDir::new().unwrap();
    let stored = Dataset::open(concat!(env!("CARGO_MANIFEST_DIR"), "/../corpus/tests/fixtures/dataset-v1")).unwrap();
    let mut summary = stored.summary().clone();
    summary.paired = rows.iter().any(|(_, row)| row.noisy.is_some());
    summary.parts.entry(Part::Train).or_default().with_spans =
        rows.iter().filter(|(_, row)| row.spans.is_some()).count();

    let shard = "train.tfrecords".to_owned();
    let header = Header::new(RATE, vec![]);
    let mut writer = ShardWriter::create(&dir.path().join(&shard), Format::Tfrecord, &header).unwrap();
    let mut index = IndexWriter::create(dir.path()).unwrap();
    for (number, (part, row)) in rows.into_iter().enumerate() {
        let id = number.to_string();
        let num_samples = row.samples.len();
        let address = writer.write(Utterance { id: id.clone(), ..row }, vec![]).unwrap();
        let line = serde_json::json!({
            "part": part, "id": id, "speaker": "s", "num_samples": num_samples, "shard": shard, "address": address
        });
        index.push(&serde_json::from_value::<IndexRow>(line).unwrap()).unwrap();
    }
    writer.close().unwrap();
    index.commit().unwrap();
    let manifest = Manifest::new(Identity::new(Dataset::STAGE, &()).unwrap(), Default::default(), &summary);
    manifest.unwrap().write(dir.path()).unwrap();
    let dataset = Dataset::open(dir.path()).unwrap();
    (dir, dataset)
}

/// Without the frames at either end, whose abrupt edges have every frequency.
fn energy_between(samples: &[f32], low_hz: f32, high_hz: f32) -> f32 {
    let bins = Stft::new(MelConfig::standard(RATE).stft).forward(samples);
    let band = (low_hz / 31.25) as usize..(high_hz / 31.25) as usize;
    let frames = bins.chunks(257).skip(5).rev().skip(5);
    frames.flat_map(|frame| &frame[band.clone()]).map(|bin| bin.norm_sqr()).sum()
}
