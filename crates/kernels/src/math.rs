//! Elementary functions without branches or calls, so that loops over them vectorise. Each is good to a few ulp.

use std::f32::consts::{LN_2, LOG2_E};

/// Saturates beyond ±87, and passes NaN on.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    /// Adding this leaves the nearest integer in the low bits.
    const ROUNDER: f32 = 12_582_912.0;
    /// The part of ln 2 that its `f32` lacks.
    const LN_2_REST: f32 = -1.904_654_2e-9;
    let x = x.clamp(-87.0, 87.0);
    let shifted = x.mul_add(LOG2_E, ROUNDER);
    let halvings = shifted - ROUNDER;
    let rest = halvings.mul_add(-LN_2_REST, halvings.mul_add(-LN_2, x));
    let mut series = 1f32 / 720.0;
    for term in [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
        series = series.mul_add(rest, term);
    }
    series * f32::from_bits(shifted.to_bits().wrapping_add(127) << 23)
}

/// For positive, finite, normal numbers.
#[inline(always)]
pub fn ln(x: f32) -> f32 {
    // x = mantissa × 2^exponent, with the mantissa between √½ and √2.
    let exponent = x.to_bits().wrapping_sub(std::f32::consts::FRAC_1_SQRT_2.to_bits()).cast_signed() >> 23;
    let mantissa = f32::from_bits(x.to_bits().wrapping_sub(exponent.cast_unsigned() << 23));
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let mut series = 2f32 / 9.0;
    for term in [2.0 / 7.0, 2.0 / 5.0, 2.0 / 3.0, 2.0] {
        series = series.mul_add(ratio * ratio, term);
    }
    (exponent as f32).mul_add(LN_2, series * ratio)
}

#[inline(always)]
pub fn sigmoid(x: f32) -> f32 {
    1.0 / (1.0 + exp(-x))
}

/// Good to 2e-7 absolutely, not relatively.
#[inline(always)]
pub fn tanh(x: f32) -> f32 {
    sigmoid(2.0 * x).mul_add(2.0, -1.0)
}

/// Σ a × b, in separate lanes, since one running sum cannot be vectorised.
#[inline(always)]
pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<16>(), b.as_chunks::<16>());
    let mut lanes = [0f32; 16];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..16 {
            lanes[lane] = a[lane].mul_add(b[lane], lanes[lane]);
        }
    }
    let mut total = 0.0;
    for (a, b) in a_rest.iter().zip(b_rest) {
        total = a.mul_add(*b, total);
    }
    for half in [8, 4, 2, 1] {
        for lane in 0..half {
            lanes[lane] += lanes[lane + half];
        }
    }
    total + lanes[0]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_function_is_near_the_standard_one() {
        for x in (-8600..8600).map(|n| n as f32 * 0.01003) {
            let exact = f64::from(x);
            assert!((f64::from(exp(x)) / exact.exp() - 1.0).abs() < 4e-7, "exp {x}");
            assert!((f64::from(tanh(x)) - exact.tanh()).abs() < 3e-7, "tanh {x}");
            let logarithm = f64::from(x.exp()).ln();
            assert!((f64::from(ln(x.exp())) - logarithm).abs() < 2e-7 * logarithm.abs().max(1.0), "ln of exp {x}");
        }
        assert_eq!([tanh(1e30), tanh(f32::NEG_INFINITY)], [1.0, -1.0]);
        assert!(sigmoid(f32::NAN).is_nan());
    }
}
