//! Mel-cepstral distortion.

use std::f64::consts::{LN_10, PI};

use auricle_signal::mel::{LogMel, MelConfig, MelScale};

use crate::input::{Error, NARROW_BAND_RATE, Result, check_pair, check_rate, is_silent};

const BANDS: usize = 40;
/// Coefficients 1 to this count. Coefficient 0, the level, does not.
const ORDER: usize = 24;
/// Frames further below the reference's loudest are pauses.
const SPEECH_RANGE_DB: f64 = 40.0;
/// Each signal's bands are floored this far below its strongest.
const RANGE_DB: f64 = 80.0;

/// The mel-cepstral distortion of two aligned signals in dB, averaged over the reference's speech. Gain has no effect.
///
/// Each 25 ms frame's cepstrum is the cosine transform of its 40 HTK mel bands. In the usual scaling, used here, a
/// frame's distortion is the root-mean-square difference between the two smoothed spectra. Tools that take cepstra from
/// a vocoder's envelope give other figures.
pub fn mel_cepstral_distortion(reference: &[f32], estimate: &[f32], rate: u32) -> Result<f64> {
    check_rate(rate, NARROW_BAND_RATE)?;
    check_pair(reference, estimate)?;
    if is_silent(estimate) {
        return Err(Error::SilentEstimate);
    }
    let mel = LogMel::new(MelConfig { bands: BANDS, scale: MelScale::Htk, offset: 1e-30, ..MelConfig::standard(rate) });
    let [reference, estimate] = [reference, estimate].map(|samples| {
        let levels_db: Vec<_> = mel.compute(samples).iter().map(|&level| f64::from(level) * 10.0 / LN_10).collect();
        let floor_db = highest(&levels_db) - RANGE_DB;
        levels_db.into_iter().map(|level_db| level_db.max(floor_db)).collect::<Vec<_>>()
    });
    let cosines: [[f64; BANDS]; ORDER] = std::array::from_fn(|index| {
        std::array::from_fn(|band| (PI * (index + 1) as f64 * (band as f64 + 0.5) / BANDS as f64).cos())
    });
    let distortion = |(a, b): (&[f64], &[f64])| {
        let coefficient = |cosine: &[f64; BANDS]| (0..BANDS).map(|at| (a[at] - b[at]) * cosine[at]).sum::<f64>();
        (2.0 * cosines.iter().map(|cosine| coefficient(cosine).powi(2)).sum::<f64>()).sqrt() / BANDS as f64
    };
    let (frames, least_db) =
        (reference.chunks(BANDS).zip(estimate.chunks(BANDS)), highest(&reference) - SPEECH_RANGE_DB);
    let distortions: Vec<_> = frames.filter(|(frame, _)| highest(frame) >= least_db).map(distortion).collect();
    Ok(crate::frames::mean(&distortions))
}

fn highest(levels_db: &[f64]) -> f64 {
    levels_db.iter().copied().fold(f64::NEG_INFINITY, f64::max)
}

#[cfg(test)]
mod tests {
    use auricle_signal::random::{between, stream};

    use super::*;

    #[test]
    fn a_filter_costs_the_spread_of_its_gain_and_a_gain_nothing() {
        let mut rng = stream(1, "noise", 0);
        let noise: Vec<f32> = (0..16_000).map(|_| between(&mut rng, [-0.5, 0.5])).collect();
        let quieter: Vec<_> = noise.iter().map(|sample| sample / 8.0).collect();
        assert!(mel_cepstral_distortion(&noise, &quieter, 16_000).unwrap() < 1e-4);

        let tilted: Vec<_> = noise.iter().zip([0.0].iter().chain(&noise)).map(|(now, last)| now - 0.5 * last).collect();
        let gains_db: [f64; BANDS] = std::array::from_fn(|band| {
            let centre_hz = 700.0 * ((1.0 + 8000.0 / 700.0f64).powf((band + 1) as f64 / (BANDS + 1) as f64) - 1.0);
            10.0 * (1.25 - (PI * centre_hz / 8000.0).cos()).log10()
        });
        let mean_db = crate::frames::mean(&gains_db);
        let spread_db = crate::frames::mean(&gains_db.map(|gain_db| (gain_db - mean_db).powi(2))).sqrt();
        let found_db = mel_cepstral_distortion(&noise, &tilted, 16_000).unwrap();
        assert!((found_db - spread_db).abs() < 0.05, "{found_db} and {spread_db}");
        assert_eq!(mel_cepstral_distortion(&noise, &[0.0; 16_000], 16_000), Err(Error::SilentEstimate));
    }
}
