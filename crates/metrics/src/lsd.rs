//! Log-spectral distance.

use crate::frames::{Framing, PowerSpectrum, mean};
use crate::input::{NARROW_BAND_RATE, Result, check_pair, check_rate};

/// Without a floor, the distance is mostly a matter of how silent the silences are.
const RANGE_DB: f64 = 80.0;

/// The root-mean-square difference between two power spectra in dB, averaged over 30 ms frames.
///
/// Both spectra are floored 80 dB below the clean signal's strongest bin.
pub fn log_spectral_distance(clean: &[f32], estimate: &[f32], rate: u32) -> Result<f64> {
    check_rate(rate, NARROW_BAND_RATE)?;
    check_pair(clean, estimate)?;
    let framing = Framing::quality(rate);
    let mut spectrum = PowerSpectrum::new(framing.frame_samples().next_power_of_two());
    let peak = framing.pairs(clean, estimate)?.flat_map(|(clean, _)| spectrum.of(&clean)).fold(0.0, f64::max);
    let floor = (peak * 10f64.powf(-RANGE_DB / 10.0)).max(1e-100);
    let distances: Vec<f64> = framing
        .pairs(clean, estimate)?
        .map(|(clean, estimate)| {
            let (clean, estimate) = (spectrum.of(&clean), spectrum.of(&estimate));
            let squares = clean.iter().zip(&estimate).map(|(c, e)| (c.max(floor) / e.max(floor)).ln().powi(2));
            (squares.sum::<f64>() / clean.len() as f64).sqrt() * 10.0 / std::f64::consts::LN_10
        })
        .collect();
    Ok(mean(&distances))
}
