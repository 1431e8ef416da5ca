use std::path::Path;

use auricle_nets::Denoiser;
use auricle_tensors::tensor_file;
use tch::{Device, Tensor};

use crate::{SHORT, assert_close, expected};

#[test]
fn a_stored_denoiser_of_version_1_gives_what_pytorch_makes_of_its_files() {
    let tests = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests");
    let denoiser = Denoiser::load(&tests.join("fixtures/denoiser-v1"), Device::Cpu).unwrap();
    let samples = Vec::try_from(expected()["samples"].narrow(0, 0, SHORT)).unwrap();
    let reference = tensor_file::read(&tests.join("expected/denoiser.safetensors"), |_| true).unwrap();
    assert_close(&Tensor::from_slice(&denoiser.enhance(&samples).unwrap()), &reference["enhanced"]);
    assert_eq!(denoiser.enhance(&[0.0; 300]).unwrap(), [0.0; 300]);
}
