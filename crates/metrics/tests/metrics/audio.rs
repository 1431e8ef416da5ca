use auricle_metrics::{Error, composite, estoi, intelligibility, log_spectral_distance, segmental_snr, si_sdr, stoi};
use proptest::prelude::*;

use crate::{assert_near, expected, pair, seeded};

#[test]
fn stoi_and_segmental_snr_match_outside_packages_at_each_rate() {
    let (clean, noisy) = pair();
    for (rate, scores) in expected("audio")["by_rate"].as_object().unwrap() {
        let rate = rate.parse().unwrap();
        assert_near(stoi(&clean, &noisy, rate).unwrap(), &scores["stoi"], 1e-6);
        assert_near(estoi(&clean, &noisy, rate).unwrap(), &scores["estoi"], 1e-6);
        assert_near(segmental_snr(&clean, &noisy, rate).unwrap(), &scores["seg_snr"], 1e-6);
    }
}

#[test]
fn si_sdr_and_spectral_distance_match_numpy() {
    let ((clean, noisy), scores) = (pair(), expected("audio"));
    assert_near(si_sdr(&clean, &noisy).unwrap(), &scores["si_sdr"], 1e-6);
    assert_near(log_spectral_distance(&clean, &noisy, 16_000).unwrap(), &scores["by_rate"]["16000"]["lsd"], 1e-6);
}

#[test]
fn composite_measures_match_pysepm() {
    let (clean, noisy) = pair();
    for (rate, pesq) in [(8_000, "pesq_nb"), (16_000, "pesq_wb")] {
        let scores = &expected("audio")["by_rate"][rate.to_string()];
        let ratings = composite(&clean, &noisy, rate, scores[pesq].as_f64().unwrap()).unwrap();
        for (name, rating) in [("csig", ratings.csig), ("cbak", ratings.cbak), ("covl", ratings.covl)] {
            assert!(rating > 1.0 && rating < 5.0, "a rating at its limit would hide a difference");
            assert_near(rating, &scores[name], 1e-5);
        }
    }
}

#[test]
fn the_reference_itself_gets_the_best_scores() {
    let (clean, _) = pair();
    let both = intelligibility(&clean, &clean, 16_000).unwrap();
    assert!((both.stoi - 1.0).abs() < 1e-9 && (both.estoi - 1.0).abs() < 1e-9);
    assert_eq!(si_sdr(&clean, &clean), Ok(150.0));
    assert_eq!(segmental_snr(&clean, &clean, 16_000), Ok(35.0));
    assert_eq!(log_spectral_distance(&clean, &clean, 16_000), Ok(0.0));
}

#[test]
fn undefined_input_is_refused_with_its_reason() {
    let (clean, noisy) = pair();
    let silence = vec![0.0; clean.len()];
    assert_eq!(si_sdr(&clean, &noisy[1..]), Err(Error::LengthMismatch { reference: 48_000, estimate: 47_999 }));
    assert_eq!(si_sdr(&clean, &silence), Err(Error::SilentEstimate));
    assert_eq!(si_sdr(&[], &[]), Err(Error::SilentReference));
    assert_eq!(si_sdr(&[0.0, 1.0], &[0.0, f32::NAN]), Err(Error::NotFinite));
    assert_eq!(stoi(&silence, &noisy, 16_000), Err(Error::SilentReference));
    assert_eq!(stoi(&clean[..4_000], &noisy[..4_000], 16_000), Err(Error::TooShort { needed_ms: 410 }));
    assert_eq!(stoi(&clean, &noisy, 0), Err(Error::Rate { rate: 0, lowest: 8_000 }));
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn any_excerpt_gives_a_finite_score_or_an_error(
        len in 0..16_000usize,
        muted in 0..16_000usize,
        gain_db in -200.0..60.0f32,
        rate in prop::sample::select(vec![8_000, 11_025, 16_000, 48_000]),
    ) {
        let (mut clean, mut noisy) = pair();
        clean[..muted / 2].fill(0.0);
        noisy[..muted].fill(0.0);
        let noisy: Vec<f32> = noisy[..len].iter().map(|sample| sample * 10f32.powf(gain_db / 20.0)).collect();
        let clean = &clean[..len];
        let scores = [
            si_sdr(clean, &noisy),
            stoi(clean, &noisy, rate),
            estoi(clean, &noisy, rate),
            segmental_snr(clean, &noisy, rate),
            log_spectral_distance(clean, &noisy, rate),
            composite(clean, &noisy, rate, 2.0).map(|ratings| ratings.covl),
            auricle_metrics::pesq_nb(clean, &noisy, rate),
        ];
        prop_assert!(scores.iter().flatten().all(|score| score.is_finite()), "{scores:?}");
    }
}
