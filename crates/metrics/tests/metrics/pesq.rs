use auricle_metrics::{Error, pesq_nb, pesq_wb};

use crate::{assert_near, expected, pair};

#[test]
fn both_bands_match_the_python_package_from_several_threads_at_once() {
    let ((clean, noisy), scores) = (pair(), &expected("audio")["by_rate"]);
    std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| assert_near(pesq_wb(&clean, &noisy, 16_000).unwrap(), &scores["16000"]["pesq_wb"], 1e-4));
            scope.spawn(|| assert_near(pesq_nb(&clean, &noisy, 16_000).unwrap(), &scores["16000"]["pesq_nb"], 1e-4));
            scope.spawn(|| assert_near(pesq_nb(&clean, &noisy, 8_000).unwrap(), &scores["8000"]["pesq_nb"], 1e-4));
        }
    });
}

#[test]
fn a_reference_that_opens_with_silence_matches_the_python_package() {
    let ((mut clean, noisy), scores) = (pair(), &expected("audio")["late_start"]);
    clean[..16_000].fill(0.0);
    assert_near(pesq_wb(&clean, &noisy, 16_000).unwrap(), &scores["wb"], 1e-4);
    assert_near(pesq_nb(&clean, &noisy, 16_000).unwrap(), &scores["nb"], 1e-4);
}

#[test]
fn a_quiet_pair_scores_like_a_loud_one() {
    let (clean, noisy) = pair();
    let quiet = |samples: &[f32]| samples.iter().map(|sample| sample * 1e-4).collect::<Vec<_>>();
    let score = pesq_wb(&quiet(&clean), &quiet(&noisy), 16_000).unwrap();
    assert_near(score, &expected("audio")["by_rate"]["16000"]["pesq_wb"], 1e-3);
}

#[test]
fn a_long_file_is_the_mean_of_its_pieces_with_speech() {
    let (clean, noisy) = pair();
    // At 8 kHz: 120 s with over a hundred utterances, where ITU's code has room for 50, then 30 s of silence.
    let long = |samples: &[f32]| [samples.repeat(20), vec![0.0; 240_000]].concat();
    let piece = pesq_nb(&clean.repeat(5), &noisy.repeat(5), 8_000).unwrap();
    assert_near(pesq_nb(&long(&clean), &long(&noisy), 8_000).unwrap(), &piece.into(), 1e-9);
}

#[test]
fn undefined_input_is_refused_with_its_reason() {
    let (clean, noisy) = pair();
    assert_eq!(pesq_wb(&clean, &vec![0.0; clean.len()], 16_000), Err(Error::SilentEstimate));
    assert_eq!(pesq_wb(&clean[..3_000], &noisy[..3_000], 16_000), Err(Error::TooShort { needed_ms: 250 }));
    assert_eq!(pesq_wb(&clean, &noisy, 8_000), Err(Error::Rate { rate: 8_000, lowest: 16_000 }));
}
