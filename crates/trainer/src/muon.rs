//! Muon's direction: a matrix's momentum with all its singular values brought near one, so that the weak directions of a
//! gradient are followed as fast as the strong.

use auricle_tensors::Backend;
use tch::Tensor;

/// Whether Muon moves this tensor. Vectors and narrow matrices have too few directions, and are left to Adam.
pub fn suits(parameter: &Tensor) -> bool {
    parameter.dim() == 2 && parameter.size().iter().all(|&size| size >= 16)
}

/// Scaled to the usual size of Adam's update, so that both take one learning rate.
pub fn direction(backend: Backend, momentum: &Tensor) -> Tensor {
    /// Of the odd quintic that each round applies to the singular values.
    const TERMS: [f64; 3] = [3.4445, -4.7750, 2.0315];
    let is_wide = momentum.size()[0] < momentum.size()[1];
    let mut tall =
        if is_wide { momentum.tr().contiguous() } else { momentum.shallow_clone() } / (momentum.norm() + 1e-20);
    let identity = Tensor::eye(tall.size()[1], (tall.kind(), tall.device())) * TERMS[0];
    for _ in 0..5 {
        let wide = tall.tr().contiguous();
        let gram = backend.linear(&wide, &wide, None);
        tall =
            backend.linear(&tall, &(backend.linear(&gram, &gram, None) * TERMS[2] + gram * TERMS[1] + &identity), None);
    }
    let scale = 0.2 * (tall.size()[0] as f64).sqrt();
    (if is_wide { tall.tr() } else { tall }) * scale
}

#[cfg(test)]
mod tests {
    use tch::{Device, Kind};

    use super::*;

    #[test]
    fn singular_vectors_stay_and_singular_values_come_near_one() {
        let values = (Tensor::arange(16 * 25, (Kind::Float, Device::Cpu)).square() * 0.37).sin();
        for shape in [[16, 25], [25, 16]] {
            let (left, _, right) = values.view(shape).svd(true, true);
            let momentum =
                (&left * Tensor::logspace(0.0, -2.0, 16, 10.0, (Kind::Float, Device::Cpu))).matmul(&right.tr());
            let inner = left.tr().matmul(&direction(Backend::Kernels, &momentum)).matmul(&right);
            let singular = inner.diagonal(0, 0, 1);
            assert!(inner.allclose(&singular.diag(0), 0.0, 1e-3, false));
            assert!(singular.allclose(&singular.ones_like(), 0.0, 0.33, false), "{singular}");
        }
    }
}
