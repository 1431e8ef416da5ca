//! The measures against outside packages (`tests/expected/scores.py`), and on input that they are not defined for.

mod audio;
mod counts;
#[cfg(feature = "pesq")]
mod pesq;

use serde_json::Value;

fn expected(section: &str) -> Value {
    serde_json::from_str::<Value>(include_str!("../expected/scores.json")).unwrap()[section].take()
}

/// Three seconds of clean and noisy audio at 16 kHz.
fn pair() -> (Vec<f32>, Vec<f32>) {
    let reader = hound::WavReader::new(&include_bytes!("../expected/pair.wav")[..]).unwrap();
    let samples: Vec<f32> = reader.into_samples::<i16>().map(|sample| f32::from(sample.unwrap()) / 32768.0).collect();
    samples.chunks(2).map(|frame| (frame[0], frame[1])).unzip()
}

#[track_caller]
fn assert_near(actual: f64, expected: &Value, tolerance: f64) {
    assert!(
        (actual - expected.as_f64().unwrap()).abs() <= tolerance,
        "{actual} is not within {tolerance} of {expected}"
    );
}

fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
