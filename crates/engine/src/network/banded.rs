//! A dense layer in which each output reads only a few neighbouring inputs, as a change of frequency axis does.

/// A layer with more weights than this share in its bands is quicker as a vectorised product.
const MOST_SHARE: f32 = 0.1;

pub struct Banded {
    /// For each output: its first input, and how many it reads.
    bands: Vec<[usize; 2]>,
    /// The bands' weights, end to end.
    weights: Vec<f32>,
    bias: Vec<f32>,
    inputs: usize,
}

impl Banded {
    /// From a weight of `[outputs, inputs]`, if it is banded.
    pub fn new(weight: &[f32], bias: Option<&[f32]>, inputs: usize) -> Option<Self> {
        let (mut bands, mut weights) = (Vec::new(), Vec::new());
        for row in weight.chunks_exact(inputs) {
            let first = row.iter().position(|&value| value != 0.0).unwrap_or(0);
            let end = row.iter().rposition(|&value| value != 0.0).map_or(0, |last| last + 1);
            bands.push([first, end - first]);
            weights.extend_from_slice(&row[first..end]);
        }
        let bias = bias.map_or_else(|| vec![0.0; bands.len()], <[f32]>::to_vec);
        (weights.len() as f32 <= MOST_SHARE * weight.len() as f32).then_some(Self { bands, weights, bias, inputs })
    }

    /// `y = x × weightᵀ + bias`.
    pub fn apply(&self, y: &mut [f32], x: &[f32]) {
        for (y, x) in y.chunks_exact_mut(self.bands.len()).zip(x.chunks_exact(self.inputs)) {
            let mut rest = &self.weights[..];
            for ((y, &[first, length]), bias) in y.iter_mut().zip(&self.bands).zip(&self.bias) {
                let weights;
                (weights, rest) = rest.split_at(length);
                *y = weights.iter().zip(&x[first..]).fold(*bias, |sum, (weight, x)| sum + weight * x);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use auricle_kernels::linear::Prepared;

    use super::*;

    #[test]
    fn a_band_gives_the_dense_product_and_a_full_weight_is_none() {
        let mut weight = [0.0; 3 * 20];
        weight[0] = 2.0;
        weight[57..].copy_from_slice(&[3.0, 0.0, -1.0]);
        let x: Vec<_> = (1..=40).map(|n| n as f32).collect();
        let (bias, [mut found, mut expected]) = (Some(&[1.0, 2.0, 3.0][..]), [[0.0; 6]; 2]);
        Banded::new(&weight, bias, 20).unwrap().apply(&mut found, &x);
        Prepared::new(&weight, bias, 20).apply(&mut expected, &x);
        assert_eq!(found, expected);
        assert!(Banded::new(&x, None, 20).is_none());
    }
}
