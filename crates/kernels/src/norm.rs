//! Layer normalisation of rows.

use crate::dispatch::vectorised;
use crate::math::dot;

vectorised! {
    /// Writes `y`, and each row's mean and reciprocal deviation.
    pub fn forward(y: &mut [f32], moments: &mut [[f32; 2]], x: &[f32], weight: &[f32], bias: &[f32], epsilon: f32) {
        let width = weight.len();
        let share = 1.0 / width as f32;
        // Short passes over all rows let the processor overlap one row's sum with the next one's.
        for ((x, y), [mean, _]) in x.chunks_exact(width).zip(y.chunks_exact_mut(width)).zip(&mut *moments) {
            y.fill(share);
            let average = dot(x, y);
            y.iter_mut().zip(x).for_each(|(y, x)| *y = x - average);
            *mean = average;
        }
        for (y, [_, scale]) in y.chunks_exact(width).zip(&mut *moments) {
            *scale = dot(y, y).mul_add(share, epsilon).sqrt().recip();
        }
        for (y, &mut [_, scale]) in y.chunks_exact_mut(width).zip(moments) {
            y.iter_mut().zip(weight).zip(bias).for_each(|((y, weight), bias)| *y = (*y * scale).mul_add(*weight, *bias));
        }
    }
}

vectorised! {
    /// Writes the gradient of `x`, and adds to those of the weight and the bias.
    pub fn backward(d_x: &mut [f32], d_parameters: [&mut [f32]; 2], d_y: &[f32], x: &[f32], moments: &[[f32; 2]], weight: &[f32]) {
        let width = weight.len();
        let [d_weight, d_bias] = d_parameters;
        let (d_weight, d_bias, mut weighted) = (&mut d_weight[..width], &mut d_bias[..width], vec![0.0; width]);
        let rows = d_x.chunks_exact_mut(width).zip(d_y.chunks_exact(width)).zip(x.chunks_exact(width));
        for (((d_x, d_y), x), &[mean, scale]) in rows.zip(moments) {
            for at in 0..width {
                // The normalised input waits here until it is replaced below.
                d_x[at] = (x[at] - mean) * scale;
                weighted[at] = d_y[at] * weight[at];
                d_weight[at] = d_y[at].mul_add(d_x[at], d_weight[at]);
                d_bias[at] += d_y[at];
            }
            let (shift, slope) = (dot(d_y, weight) / width as f32, dot(&weighted, d_x) / width as f32);
            d_x.iter_mut().zip(&weighted).for_each(|(d_x, weighted)| *d_x = (weighted - shift - *d_x * slope) * scale);
        }
    }
}
