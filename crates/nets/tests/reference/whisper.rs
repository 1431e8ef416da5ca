use std::path::{Path, PathBuf};

use auricle_nets::mimic::{Matching, Mimic};
use auricle_nets::whisper::WhisperEncoder;
use auricle_tensors::tensor_file;
use tch::{Device, IndexOp, Kind, Tensor};

fn tiny() -> PathBuf {
    auricle_stage::cache::model_dir("openai/whisper-tiny")
}

/// The input of `expected/whisper.py`, as `[1, frames, bands]`.
fn features(frames: i64) -> Tensor {
    let [frames, bands] = [frames, 80].map(|count| Tensor::arange(count, (Kind::Double, Device::Cpu)));
    let frames = frames.view([1, -1, 1]);
    ((&frames * 0.05 + bands * 0.3).sin() * (frames * 0.011).cos() * 0.7).to_kind(Kind::Float)
}

#[test]
fn every_block_matches_transformers() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/expected/whisper.safetensors");
    let expected = &tensor_file::read(&path, |_| true).unwrap()["blocks"];
    let (encoder, _) = WhisperEncoder::load(&tiny(), 4, Device::Cpu).unwrap();
    let blocks = Tensor::cat(&encoder.forward(&features(3000), &Tensor::from_slice(&[3000i64])), 0);
    let kept = blocks.index_select(1, &Tensor::from_slice(&[0i64, 1, 749, 1499]));
    let error = (kept - expected).abs().max().double_value(&[]);
    println!("off by {error:.1e}");
    assert!(error < 1e-3, "off by {error}");
}

#[test]
fn the_loss_ignores_padding_reaches_the_input_and_leaves_the_encoder_alone() {
    let mimic = Mimic::load(&tiny(), None, Matching { match_all: true, whisper_blocks: 2 }, Device::Cpu).unwrap();
    let before = mimic.fingerprint();
    let clean = features(60) * 5.0;
    let enhanced = (&clean + features(60).flip(1)).set_requires_grad(true);
    let lengths = Tensor::from_slice(&[41i64]);
    let padded = mimic.frame_losses(&enhanced, &clean, &lengths).i((.., ..41));
    let alone = mimic.frame_losses(&enhanced.i((.., ..41)), &clean.i((.., ..41)), &lengths);
    assert!(alone.min().double_value(&[]) > 0.0 && padded.allclose(&alone, 1e-3, 0.0, false));

    let gradient = Tensor::run_backward(&[padded.sum(Kind::Float)], &[&enhanced], false, false).remove(0).abs();
    assert!(gradient.i((.., ..41)).max().double_value(&[]) > 0.0);
    assert_eq!(gradient.i((.., 41..)).max().double_value(&[]), 0.0);
    assert_eq!(mimic.fingerprint(), before);
}

#[test]
fn another_model_and_too_many_blocks_are_refused_by_name() {
    let refusal = |dir: &Path, blocks| format!("{:#}", WhisperEncoder::load(dir, blocks, Device::Cpu).err().unwrap());
    assert!(refusal(&tiny(), 5).contains("whisper_blocks is 5"));
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join("config.json"), r#"{"model_type": "wav2vec2"}"#).unwrap();
    assert!(refusal(dir.path(), 2).contains("config.json does not describe a Whisper model"));
    std::fs::copy(tiny().join("config.json"), dir.path().join("config.json")).unwrap();
    assert!(refusal(dir.path(), 2).contains("model.safetensors is missing"));
}
