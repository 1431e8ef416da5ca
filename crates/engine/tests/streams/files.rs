use std::fs;
use std::path::Path;

use auricle_engine::{Denoiser, Detector, ModelFile};
use auricle_model::ONNX_FILE;
use auricle_stage::{Identity, Manifest, Output};

use crate::graphs::Graph;

fn refusal(dir: &Path) -> String {
    ModelFile::read(dir).and_then(|file| Denoiser::new(&file)).err().unwrap().to_string()
}

#[test]
fn zeroed_weights_are_found_by_the_files_own_checksum() {
    let (dir, mut bytes) = (tempfile::tempdir().unwrap(), Graph::HALVING.file().bytes.into_owned());
    bytes[200..600].fill(0);
    fs::write(dir.path().join(ONNX_FILE), bytes).unwrap();
    assert!(refusal(dir.path()).ends_with("model.onnx: it is damaged: its checksum does not match"));
}

#[test]
fn a_file_without_a_checksum_loads_and_is_checked_against_its_manifest() {
    let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join("../nets/tests/fixtures/denoiser-v1").join(ONNX_FILE);
    let (dir, mut bytes) = (tempfile::tempdir().unwrap(), fs::read(&stored).unwrap());
    let outputs = [(ONNX_FILE.to_owned(), Output::of(&stored).unwrap())].into();
    Manifest::new(Identity::new("train-gan", &()).unwrap(), outputs, &()).unwrap().write(dir.path()).unwrap();
    fs::write(dir.path().join(ONNX_FILE), &bytes).unwrap();
    Denoiser::new(&ModelFile::read(dir.path()).unwrap()).unwrap();

    let middle = bytes.len() / 2;
    bytes[middle..][..64].fill(0);
    fs::write(dir.path().join(ONNX_FILE), &bytes).unwrap();
    assert!(refusal(dir.path()).contains("model.onnx: it is damaged: its checksum is not the one in"));
}

#[test]
fn another_family_is_named() {
    let error = Detector::new(&Graph::HALVING.file()).err().unwrap();
    assert_eq!(error.to_string(), "the test's model: it holds a denoiser, not a detector");
}
