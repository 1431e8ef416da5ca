use auricle_model::WEIGHTS_FILE;
use auricle_nets::discriminator::{Discriminator, TrunkKind};
use auricle_nets::padded::Waves;
use auricle_nets::vggish::Vggish;
use auricle_nets::whisper::WhisperFront;
use auricle_tensors::Weights;
use auricle_tensors::tensor_file::{self, Tensors};
use tch::{Device, Kind, Tensor};

use crate::{SHORT, assert_close, expected};

fn whisper_file() -> std::path::PathBuf {
    auricle_stage::cache::model_dir("openai/whisper-tiny").join(WEIGHTS_FILE)
}

/// `samples` up to `length`, and then loud padding.
fn padded(samples: &Tensor, length: i64, padding: i64) -> Waves {
    let samples = Tensor::cat(&[samples.narrow(0, 0, length), Tensor::ones([padding], (Kind::Float, Device::Cpu))], 0);
    Waves::new(&samples.unsqueeze(0), &Tensor::from_slice(&[length]))
}

#[test]
fn whisper_matches_transformers_with_and_without_padding() {
    let expected = expected();
    let (trunk, weights) = Weights::frozen(&whisper_file(), Device::Cpu, WhisperFront::new).unwrap();
    assert_eq!(weights.parameter_count(""), 535_296);
    assert_close(&trunk.features(&padded(&expected["samples"], SHORT, 0)).0, &expected["whisper.features"]);
    for padding in [0, 1777] {
        assert_close(&trunk.embed(&padded(&expected["samples"], SHORT, padding)), &expected["whisper.embedding"]);
    }
}

/// The same values as `seeded` in `expected/spectra.py`.
fn seeded(like: &Tensor) -> Tensor {
    let scale = if like.dim() > 1 { (6.0 * like.size()[0] as f64 / like.numel() as f64).sqrt() as f32 } else { 0.1 };
    let value =
        |index: u64| (((index * index % 1_000_003 * 7919 + index * 104_729) % 65_521) as f32 / 32_760.0 - 1.0) * scale;
    Tensor::from_slice(&(0..like.numel() as u64).map(value).collect::<Vec<_>>()).view_as(like)
}

#[test]
fn vggish_from_a_file_matches_pytorch_with_and_without_padding() {
    let expected = expected();
    let mut shapes = Weights::trainable(Device::Cpu, 0);
    Vggish::new(&mut shapes);
    assert_eq!(shapes.parameter_count(""), 72_141_184);
    let values: Tensors = shapes.all().into_iter().map(|(name, like)| (name, seeded(&like))).collect();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, tensor_file::encode(&values, "").unwrap()).unwrap();

    let (trunk, _) = Weights::frozen(file.path(), Device::Cpu, Vggish::new).unwrap();
    let length = expected["samples"].size()[0];
    for padding in [0, 16_000] {
        assert_close(&trunk.embed(&padded(&expected["samples"], length, padding)), &expected["vggish.embedding"]);
    }
}

#[test]
fn the_wrong_file_is_refused_by_name() {
    let error = Discriminator::new(TrunkKind::Vggish, &whisper_file(), 16_000, &mut Weights::trainable(Device::Cpu, 0))
        .err()
        .unwrap();
    let message = format!("{error:#}");
    assert!(
        message.contains("model.safetensors does not fit") && message.contains("no tensor embeddings.0.bias"),
        "{message}"
    );
}
