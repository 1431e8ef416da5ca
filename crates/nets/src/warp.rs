//! A frequency axis with fewer points than bins: one for each low bin, where harmonics matter, then ever sparser.

use auricle_tensors::{Autocast, Backend, Shared};
use tch::{Kind, Tensor};

pub struct Warp {
    /// `[points, bins]`, with rows that add up to one.
    pub(crate) pool: Shared,
    /// `[bins, points]`, likewise.
    pub(crate) spread: Shared,
    backend: Backend,
}

impl Warp {
    /// Needs `8 <= points <= bins`.
    pub fn new(bins: usize, points: usize, backend: Backend) -> Self {
        // The first five eighths of the points lie on bins; the others rise by a constant ratio to the last bin.
        let knee = (points * 5 / 8 - 1) as f32;
        let ratio = ((bins - 1) as f32 / knee).powf(((points - 1) as f32 - knee).recip());
        let place = |point: f32| if point <= knee { point } else { (knee * ratio.powf(point - knee)).max(point) };
        let triangle = |point: usize| {
            let [left, top, right] = [-1.0, 0.0, 1.0].map(|offset| place(point as f32 + offset));
            (0..bins)
                .map(move |bin| ((bin as f32 - left) / (top - left)).min((right - bin as f32) / (right - top)).max(0.0))
        };
        let spread = Tensor::from_slice(&(0..points).flat_map(triangle).collect::<Vec<_>>())
            .view([points as i64, -1])
            .to_device(backend.device());
        let pool = &spread / spread.sum_dim_intlist(1, true, Kind::Float);
        Self { pool: pool.into(), spread: spread.tr().contiguous().into(), backend }
    }

    /// The weighted mean of the bins around each point.
    pub fn pool(&self, bins: &Tensor) -> Tensor {
        let _full_precision = Autocast::bf16(bins.device(), false);
        self.backend.linear(bins, &self.pool, None)
    }

    /// Each bin's value, interpolated between the points on either side.
    pub fn spread(&self, points: &Tensor) -> Tensor {
        let _full_precision = Autocast::bf16(points.device(), false);
        self.backend.linear(points, &self.spread, None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_constant_stays_constant_both_ways() {
        for (bins, points) in [(257, 128), (129, 128), (769, 128), (8, 8)] {
            let (warp, ones) = (Warp::new(bins, points, tch::Device::Cpu.into()), |count: usize| {
                Tensor::from_slice(&vec![1f32; count])
            });
            assert!(warp.pool(&ones(bins)).allclose(&ones(points), 0.0, 1e-4, false), "{bins} to {points}");
            assert!(warp.spread(&ones(points)).allclose(&ones(bins), 0.0, 1e-4, false), "{points} to {bins}");
        }
    }
}
