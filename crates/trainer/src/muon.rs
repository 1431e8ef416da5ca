//! Muon's direction: a matrix's momentum with all its singular values brought near one, so that the weak directions of a
//! gradient are followed as fast as the strong.

use std::collections::BTreeMap;

use auricle_tensors::{Backend, fused};
use tch::Tensor;

/// Whether Muon moves this tensor. Vectors and narrow matrices have too few directions, and are left to Adam.
pub fn suits(parameter: &Tensor) -> bool {
    parameter.dim() == 2 && parameter.size().iter().all(|&size| size >= 16)
}

/// Each matrix's direction, scaled to the usual size of Adam's update, so that both take one learning rate.
pub fn directions(backend: Backend, momenta: &[Tensor]) -> Vec<Tensor> {
    if backend == Backend::Kernels {
        return momenta.iter().map(|momentum| direction(momentum, fused::gram, fused::product)).collect();
    }
    // A GPU's time goes into launches, so the matrices of one shape take their rounds together.
    let mut by_shape = BTreeMap::<_, Vec<_>>::new();
    for (index, momentum) in momenta.iter().enumerate() {
        by_shape.entry(momentum.size()).or_default().push(index);
    }
    let mut found = BTreeMap::new();
    for indices in by_shape.into_values() {
        let stacked = Tensor::stack(&indices.iter().map(|&index| &momenta[index]).collect::<Vec<_>>(), 0);
        found.extend(indices.into_iter().zip(direction(&stacked, |x| x.mt().matmul(x), Tensor::matmul).unbind(0)));
    }
    found.into_values().collect()
}

/// For the matrices in the last two axes. `gram_of` multiplies a matrix's transpose by it.
fn direction(momentum: &Tensor, gram_of: fn(&Tensor) -> Tensor, product: fn(&Tensor, &Tensor) -> Tensor) -> Tensor {
    /// Of the odd quintic that each round applies to the singular values.
    const TERMS: [f64; 3] = [3.4445, -4.7750, 2.0315];
    let shape = momentum.size();
    let [rows, columns] = [shape[shape.len() - 2], shape[shape.len() - 1]];
    let is_wide = rows < columns;
    let norm = momentum.norm_scalaropt_dim(2, [-2, -1].as_slice(), true);
    let mut tall = if is_wide { momentum.mt().contiguous() } else { momentum.shallow_clone() } / (norm + 1e-20);
    let identity = Tensor::eye(rows.min(columns), (tall.kind(), tall.device())) * TERMS[0];
    for _ in 0..5 {
        let gram = gram_of(&tall);
        tall = product(&tall, &(product(&gram, &gram) * TERMS[2] + gram * TERMS[1] + &identity));
    }
    let scale = 0.2 * (rows.max(columns) as f64).sqrt();
    (if is_wide { tall.mt() } else { tall }) * scale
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
            let inner = left.tr().matmul(&directions(Backend::Kernels, &[momentum])[0]).matmul(&right);
            let singular = inner.diagonal(0, 0, 1);
            assert!(inner.allclose(&singular.diag(0), 0.0, 1e-3, false));
            assert!(singular.allclose(&singular.ones_like(), 0.0, 0.33, false), "{singular}");
        }
    }

    #[test]
    fn matrices_taken_together_get_the_directions_that_they_get_alone() {
        let matrix = |(shape, scale): ([i64; 2], f64)| {
            (Tensor::arange(16 * 25, (Kind::Float, Device::Cpu)).square() * scale).sin().view(shape) * scale
        };
        let momenta = [([16, 25], 0.37), ([25, 16], 0.21), ([16, 25], 5.3), ([20, 20], 1.1)].map(matrix);
        let together = directions(Backend::Libtorch(Device::Cpu), &momenta);
        assert_eq!(together.len(), momenta.len());
        for (together, alone) in together.iter().zip(directions(Backend::Kernels, &momenta)) {
            assert!(together.allclose(&alone, 0.0, 1e-3, false));
        }
    }
}
