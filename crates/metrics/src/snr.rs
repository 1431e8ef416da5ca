//! Signal-to-noise ratios of waveforms.

use crate::frames::{Framing, dot, mean};
use crate::input::{Error, NARROW_BAND_RATE, Result, check_pair, check_rate, is_silent};

/// One perfect or one orthogonal estimate would otherwise make a whole mean infinite.
const SI_SDR_LIMIT_DB: f64 = 150.0;
const FRAME_SNR_RANGE_DB: (f64, f64) = (-10.0, 35.0);

/// Scale-invariant signal-to-distortion ratio (Le Roux et al., 2019) in dB, with both means removed, within ±150 dB.
pub fn si_sdr(clean: &[f32], estimate: &[f32]) -> Result<f64> {
    check_pair(clean, estimate)?;
    if is_silent(estimate) {
        return Err(Error::SilentEstimate);
    }
    let offset = |samples: &[f32]| samples.iter().map(|&sample| f64::from(sample)).sum::<f64>() / samples.len() as f64;
    let (clean_offset, estimate_offset) = (offset(clean), offset(estimate));
    let pairs =
        || clean.iter().zip(estimate).map(|(&c, &e)| (f64::from(c) - clean_offset, f64::from(e) - estimate_offset));
    let (energy, overlap) = pairs().fold((0.0, 0.0), |(energy, overlap), (c, e)| (energy + c * c, overlap + c * e));
    let gain = overlap / energy;
    let distortion: f64 = pairs().map(|(c, e)| (e - gain * c).powi(2)).sum();
    Ok((10.0 * (gain * gain * energy / distortion).log10()).clamp(-SI_SDR_LIMIT_DB, SI_SDR_LIMIT_DB))
}

/// Segmental SNR in dB: the mean over 30 ms frames, each limited to −10 to 35 dB (Hansen and Pellom, 1998).
pub fn segmental_snr(clean: &[f32], estimate: &[f32], rate: u32) -> Result<f64> {
    check_rate(rate, NARROW_BAND_RATE)?;
    check_pair(clean, estimate)?;
    let framing = Framing::quality(rate);
    let ratios_db: Vec<f64> = framing
        .pairs(clean, estimate)?
        .map(|(clean, estimate)| {
            let error: f64 = clean.iter().zip(&estimate).map(|(c, e)| (c - e).powi(2)).sum();
            let ratio = dot(&clean, &clean) / (error + f64::EPSILON);
            (10.0 * ratio.log10()).clamp(FRAME_SNR_RANGE_DB.0, FRAME_SNR_RANGE_DB.1)
        })
        .collect();
    Ok(mean(&ratios_db))
}
