//! For tests: the stored models, and what `tests/expected/losses.py` made of them with PyTorch.

use std::path::{Path, PathBuf};

use auricle_model::WEIGHTS_FILE;
use auricle_tensors::tensor_file::{self, Tensors};
use auricle_tensors::{Role, Weights};
use auricle_trainer::gradient::Objective;
use auricle_trainer::{Family, Precision};
use tch::{Device, Tensor};

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests")
}

pub fn fixture(name: &str) -> PathBuf {
    folder().join("fixtures").join(name)
}

pub fn tensors() -> Tensors {
    tensor_file::read(&folder().join("expected/losses.safetensors"), |_| true).unwrap()
}

/// A network with the weights in `dir`, which take a gradient.
pub fn trainable<T>(dir: &Path, build: impl FnOnce(&mut Weights) -> T) -> (T, Weights) {
    let mut weights = Weights::trainable(Device::Cpu, 0);
    let network = build(&mut weights);
    weights.assign(&tensor_file::read(&dir.join(WEIGHTS_FILE), |_| true).unwrap()).unwrap();
    (network, weights)
}

/// For a batch that holds this tensor.
pub fn ids(tensor: &Tensor) -> Vec<String> {
    vec![String::new(); tensor.size()[0] as usize]
}

/// Every loss that the step logs, and its gradient, must be that of `case` to 1e-5.
pub fn assert_step<F: Family>(family: &F, step: u64, batch: &F::Batch, tensors: &Tensors, case: &str) {
    let parameters: Vec<_> = family.weights().with_role(Role::Parameter).into_values().map(Into::into).collect();
    let objective = Objective { family, step, parameters: &parameters, precision: Precision::F32 };
    let means = objective.sums(batch, usize::MAX).unwrap().means().unwrap();
    let found = means.losses.into_iter().map(|(name, mean)| (name, Tensor::from(mean as f32)));
    let found: Vec<_> = found.chain([("gradient", means.gradient)]).collect();
    assert_eq!(found.len(), tensors.keys().filter(|name| name.starts_with(&format!("{case}/"))).count());
    for (name, ours) in found {
        let theirs = &tensors[&format!("{case}/{name}")];
        let error = ((ours - theirs).abs().max() / theirs.abs().max()).double_value(&[]);
        println!("{case}/{name}: {error:.1e}");
        assert!(error < 1e-5, "{case}/{name} is off by {error}");
    }
}
