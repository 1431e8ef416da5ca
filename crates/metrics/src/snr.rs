//! Signal-to-noise ratios of waveforms.

use realfft::RealFftPlanner;

use crate::frames::{Framing, dot, mean};
use crate::input::{Error, NARROW_BAND_RATE, Result, WIDE_BAND_RATE, check_pair, check_rate, is_silent};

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

/// The signal-to-error ratio from 8 kHz up, in dB, and at most 60. An estimate that lacks that band scores 0.
pub fn high_sdr(clean: &[f32], estimate: &[f32], rate: u32) -> Result<f64> {
    check_rate(rate, WIDE_BAND_RATE + 1)?;
    check_pair(clean, estimate)?;
    let transform = RealFftPlanner::<f64>::new().plan_fft_forward(clean.len());
    let first_bin = (clean.len() as u64 * u64::from(WIDE_BAND_RATE / 2)).div_ceil(rate.into()) as usize;
    let high_energy = |mut samples: Vec<f64>| {
        let mut bins = transform.make_output_vec();
        transform.process(&mut samples, &mut bins).expect("the plan made the buffers");
        bins.iter().skip(first_bin).map(|bin| bin.norm_sqr()).sum::<f64>()
    };
    let wanted = high_energy(clean.iter().copied().map(f64::from).collect());
    if wanted == 0.0 {
        return Err(Error::SilentReference);
    }
    let error = high_energy(clean.iter().zip(estimate).map(|(&c, &e)| f64::from(e) - f64::from(c)).collect());
    Ok(10.0 * (wanted / (error + 1e-6 * wanted)).log10())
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
