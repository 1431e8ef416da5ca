//! The composite measures of Hu and Loizou (2008): regressions from four measures to listeners' ratings.

use crate::frames::{Framing, mean};
use crate::input::{Error, NARROW_BAND_RATE, Result, WIDE_BAND_RATE, check_pair, check_rate, telephone_rate};
use crate::llr::log_likelihood_ratio;
use crate::polyphase::Polyphase;
use crate::snr::segmental_snr;
use crate::wss::SpectralSlope;

/// The worst frames are left out of the spectral distances, as outliers.
const KEPT_SHARE: f64 = 0.95;

/// Predicted ratings from 1 (worst) to 5.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Composite {
    /// How undistorted the speech is.
    pub csig: f64,
    /// How unobtrusive the background is.
    pub cbak: f64,
    /// Overall quality.
    pub covl: f64,
}

/// CSIG, CBAK and COVL, given the pair's PESQ: [`crate::pesq_wb`] from 16 kHz up, and [`crate::pesq_nb`] below.
///
/// As in Loizou's code, the wide-band score enters as it is, and the narrow-band one as its raw P.862 value.
pub fn composite(clean: &[f32], estimate: &[f32], rate: u32, pesq_mos_lqo: f64) -> Result<Composite> {
    check_rate(rate, NARROW_BAND_RATE)?;
    check_pair(clean, estimate)?;
    let resampler = Polyphase::new(rate, telephone_rate(rate));
    let (clean, estimate, rate) = (resampler.apply(clean), resampler.apply(estimate), telephone_rate(rate));
    let (pesq, order) = if rate == WIDE_BAND_RATE { (pesq_mos_lqo, 16) } else { (raw_p862(pesq_mos_lqo), 10) };
    if !pesq.is_finite() {
        return Err(Error::NotFinite);
    }

    let framing = Framing::quality(rate);
    let mut slope = SpectralSlope::new(framing.frame_samples(), rate);
    let (mut ratios, mut slopes) = (Vec::new(), Vec::new());
    for (clean, estimate) in framing.pairs(&clean, &estimate)? {
        ratios.extend(log_likelihood_ratio(&clean, &estimate, order));
        slopes.push(slope.distance(&clean, &estimate));
    }
    if ratios.is_empty() {
        return Err(Error::SilentReference);
    }
    let (llr, wss, snr_db) = (trimmed_mean(ratios), trimmed_mean(slopes), segmental_snr(&clean, &estimate, rate)?);
    Ok(Composite {
        csig: (3.093 - 1.029 * llr + 0.603 * pesq - 0.009 * wss).clamp(1.0, 5.0),
        cbak: (1.634 + 0.478 * pesq - 0.007 * wss + 0.063 * snr_db).clamp(1.0, 5.0),
        covl: (1.594 + 0.805 * pesq - 0.512 * llr - 0.007 * wss).clamp(1.0, 5.0),
    })
}

/// Undoes the mapping of P.862.1.
fn raw_p862(mos_lqo: f64) -> f64 {
    (4.6607 - (4.0 / (mos_lqo - 0.999) - 1.0).ln()) / 1.4945
}

fn trimmed_mean(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    mean(&values[..(values.len() as f64 * KEPT_SHARE).round() as usize])
}
