//! The telephone codings beside libsndfile's. `expected/codings.py` wrote its side.

use auricle_signal::{g711, gsm, mix};

/// The speech, and then libsndfile's µ-law, A-law and GSM.
fn planes() -> [Vec<f32>; 4] {
    let bytes = include_bytes!("expected/codings.raw");
    let samples: Vec<f32> =
        bytes.as_chunks().0.iter().map(|&pair| f32::from(i16::from_le_bytes(pair)) / 32_768.0).collect();
    std::array::from_fn(|plane| samples[plane * 8000..][..8000].to_vec())
}

fn snr_db(speech: &[f32], coded: &[f32]) -> f32 {
    let error: Vec<f32> = speech.iter().zip(coded).map(|(speech, coded)| coded - speech).collect();
    10.0 * (mix::power(speech) / mix::power(&error)).log10()
}

#[test]
fn both_laws_give_libsndfiles_samples() {
    let [speech, mu_law, a_law, _] = planes();
    assert_eq!(speech.iter().map(|&sample| g711::mu_law(sample)).collect::<Vec<_>>(), mu_law);
    assert_eq!(speech.iter().map(|&sample| g711::a_law(sample)).collect::<Vec<_>>(), a_law);
}

#[test]
fn gsm_does_as_much_harm_as_libsndfiles_and_of_the_same_kind() {
    let [speech, .., theirs] = planes();
    let ours = gsm::round_trip(&speech);
    let (our_db, their_db) = (snr_db(&speech, &ours), snr_db(&speech, &theirs));
    assert!((our_db - their_db).abs() < 1.0, "{our_db} dB beside {their_db} dB");
    // Unrelated errors of that size would put the two 3 dB further from each other than from the speech.
    assert!(snr_db(&theirs, &ours) > their_db - 2.0, "{} dB apart", snr_db(&theirs, &ours));
}
