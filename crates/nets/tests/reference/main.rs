//! Our numerics beside PyTorch's, librosa's and transformers'. The scripts in `expected/` wrote their side.

mod denoiser;
mod detector;
mod export;
mod spectra;
mod trunks;
mod whisper;

use std::path::{Path, PathBuf};

use auricle_nets::Denoiser;
use auricle_nets::padded::Waves;
use auricle_tensors::tensor_file::{self, Tensors};
use tch::{Device, Tensor};

/// How much of the signal the smaller fixtures cover.
const SHORT: i64 = 4003;

fn expected() -> Tensors {
    tensor_file::read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/expected/spectra.safetensors"), |_| true)
        .unwrap()
}

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

fn enhance(denoiser: &Denoiser, samples: &[f32]) -> Tensor {
    denoiser.forward(&Waves::single(samples, Device::Cpu)).waves().samples().get(0).detach()
}

/// Within 1e-4 of the reference's largest value.
#[track_caller]
fn assert_close(ours: &Tensor, reference: &Tensor) {
    let largest = |tensor: &Tensor| tensor.abs().max().double_value(&[]);
    assert_eq!(ours.numel(), reference.numel());
    let error = largest(&(ours.reshape(reference.size()) - reference)) / largest(reference);
    println!("{}: {error:.1e}", std::panic::Location::caller());
    assert!(error < 1e-4, "off by {error} of full scale");
}
