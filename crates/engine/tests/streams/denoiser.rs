use std::f64::consts::TAU;

use auricle_engine::{Denoiser, DenoiserStream};

use crate::graphs::Graph;
use crate::{interleaved, noise, pieces};

/// The output, and the most samples that were held back after any piece.
fn clean(mut stream: DenoiserStream, pieces: &[&[f32]]) -> (Vec<f32>, usize) {
    let (mut output, mut taken, mut most_held) = (Vec::new(), 0, 0);
    for piece in pieces {
        stream.push(piece, &mut output).unwrap();
        taken += piece.len();
        most_held = most_held.max(taken - output.len());
    }
    stream.finish(&mut output).unwrap();
    (output, most_held)
}

fn assert_scaled(output: &[f32], input: &[f32], gain: f32) {
    assert_eq!(output.len(), input.len());
    assert!(output.iter().zip(input).all(|(y, x)| (y - gain * x).abs() < 1e-5));
}

/// The gain of a steady tone, away from its ends.
fn gain(denoiser: &Denoiser, rate_hz: u32, tone_hz: &[f64]) -> f32 {
    let sample = |n| tone_hz.iter().map(|hz| 0.1 * (TAU * hz * f64::from(n) / f64::from(rate_hz)).sin() as f32).sum();
    let tones: Vec<f32> = (0..rate_hz / 4).map(sample).collect();
    let output = denoiser.enhance(&tones, rate_hz, 1).unwrap();
    let energy = |all: &[f32]| all[all.len() / 4..][..all.len() / 2].iter().map(|x| x * x).sum::<f32>();
    (energy(&output) / energy(&tones)).sqrt()
}

#[test]
fn the_shipped_model_in_any_pieces_equals_the_whole_within_40_ms() {
    let denoiser = Denoiser::pretrained().unwrap();
    for (rate_hz, length) in [(8000, 1), (16_000, 513), (44_100, 4000), (48_000, 4000)] {
        let samples = noise(2 * length);
        let whole = denoiser.enhance(&samples, rate_hz, 2).unwrap();
        assert!(whole.len() == samples.len() && whole != samples && whole.iter().all(|&x| x != 0.0));
        for longest in [1, 2000] {
            let stream = denoiser.stream_at(rate_hz, 2).unwrap();
            assert!(stream.delay_samples() * 1000 <= 40 * rate_hz as usize);
            assert_eq!(clean(stream, &pieces(&samples, 2, longest)).0, whole);
        }
    }
}

#[test]
fn a_plain_stream_of_the_shipped_model_is_at_16_khz_and_outlives_it_on_another_thread() {
    let (denoiser, samples) = (Denoiser::pretrained().unwrap(), noise(1000));
    let (stream, expected) = (denoiser.stream().unwrap(), denoiser.enhance(&samples, 16_000, 1).unwrap());
    assert_eq!((denoiser.sample_rate(), denoiser.delay_samples()), (16_000, stream.delay_samples()));
    drop(denoiser);
    assert_eq!(std::thread::spawn(move || stream.enhance(&samples).unwrap()).join().unwrap(), expected);
}

#[test]
fn the_whole_band_comes_out_aligned_at_every_rate_and_the_delay_is_exact() {
    for graph in [
        Graph::HALVING,
        Graph { rate_hz: 48_000, window: 1536, hop: 384, look_ahead_frames: 1, ..Graph::HALVING },
        Graph { window: 320, hop: 112, look_ahead_frames: 2, ..Graph::HALVING },
    ] {
        let denoiser = graph.denoiser();
        for rate_hz in [1000, 8000, 11_025, 16_000, 44_100, 44_101, 96_000] {
            let stream = denoiser.stream_at(rate_hz, 1).unwrap();
            let (delay_samples, samples) = (stream.delay_samples(), noise(rate_hz as usize / 8));
            let (output, most_held) = clean(stream, &samples.chunks(1).collect::<Vec<_>>());
            assert_scaled(&output, &samples, 0.5);
            assert_eq!(most_held, delay_samples, "{rate_hz} Hz");
            for length in [0, 1, delay_samples + 1] {
                assert_scaled(&denoiser.enhance(&samples[..length], rate_hz, 1).unwrap(), &samples[..length], 0.5);
            }
        }
    }
}

#[test]
fn a_model_hears_the_same_pitch_and_level_at_every_rate() {
    let low_pass = Graph { constant: |hz| f32::from(hz < 2000.0), ..Graph::HALVING }.denoiser();
    // What this one does depends on the level, since it clips each bin.
    let clipping = Graph { operator: "Min", constant: |_| 2.0, ..Graph::HALVING }.denoiser();
    let clipped = gain(&clipping, 16_000, &[1010.0]);
    assert!(clipped < 0.8);
    for rate_hz in [8000, 44_100, 48_000] {
        assert!(gain(&low_pass, rate_hz, &[1900.0]) > 0.99 && gain(&low_pass, rate_hz, &[2100.0]) < 0.02);
        assert!((gain(&clipping, rate_hz, &[1010.0]) - clipped).abs() < 0.03, "{rate_hz} Hz");
    }
}

#[test]
fn the_band_above_a_model_follows_its_gain_below_the_roll_off_and_never_rises() {
    let rolled_off = |hz: f32| if (5000.0..7400.0).contains(&hz) { 0.25 } else { 0.0 };
    let denoiser = Graph { constant: rolled_off, ..Graph::HALVING }.denoiser();
    assert!((gain(&denoiser, 48_000, &[6500.0, 15_000.0]) - 0.25).abs() < 1e-3);
    let louder = Graph { constant: |_| 3.0, ..Graph::HALVING }.denoiser();
    assert!((gain(&louder, 48_000, &[15_000.0]) - 1.0).abs() < 1e-3);
}

#[test]
fn the_attenuation_limit_mixes_each_channel_back_in() {
    let muting = Graph { constant: |_| 0.0, look_ahead_frames: 1, ..Graph::HALVING }.denoiser();
    let samples = noise(2 * 3000);
    let limited = |limit_db| {
        let mut stream = muting.stream_at(44_100, 2).unwrap();
        stream.set_attenuation_limit(limit_db).and_then(|()| stream.enhance(&samples))
    };
    assert_scaled(&limited(None).unwrap(), &samples, 0.0);
    assert_scaled(&limited(Some(20.0)).unwrap(), &samples, 0.1);
    assert_eq!(limited(Some(0.0)).unwrap(), samples);
    assert!(limited(Some(-1.0)).unwrap_err().is_misuse() && limited(Some(f64::NAN)).unwrap_err().is_misuse());
}

#[test]
fn silence_stays_silent_beside_a_channel_with_bad_samples() {
    let biased = Graph { operator: "Add", look_ahead_frames: 1, ..Graph::HALVING }.denoiser();
    let (mut bad, mut mended) = (noise(3000), noise(3000));
    bad[100..103].copy_from_slice(&[f32::NAN, f32::INFINITY, 1e30]);
    mended[100..103].fill(0.0);
    let output = biased.enhance(&interleaved(&[0.0; 3000], &bad), 48_000, 2).unwrap();
    assert_eq!(output, interleaved(&[0.0; 3000], &biased.enhance(&mended, 48_000, 1).unwrap()));
}

#[test]
fn misuse_and_damaged_weights_are_errors() {
    let denoiser = Graph::HALVING.denoiser();
    for (rate_hz, channels, cause) in [(0, 1, "is 0 Hz"), (16_000, 0, "0 channels"), (16_000, 2, "of 3 samples")] {
        let error = denoiser.enhance(&[0.0; 3], rate_hz, channels).unwrap_err();
        assert!(error.is_misuse() && error.to_string().contains(cause), "{error}");
    }
    let error = Graph { constant: |_| f32::MAX, ..Graph::HALVING }.denoiser().enhance(&[9.0], 16_000, 1).unwrap_err();
    assert!(
        !error.is_misuse() && error.to_string().starts_with("the test's model: it gives values that are not finite")
    );
}

#[test]
fn in_place_the_output_is_exactly_the_delay_late_and_nothing_is_allocated() {
    let (denoiser, samples) = (Denoiser::pretrained().unwrap(), noise(2 * 4000));
    for (rate_hz, block) in [(8000, 1), (44_100, 441), (48_000, 4000)] {
        let (mut stream, mut played) = (denoiser.stream_at(rate_hz, 2).unwrap(), samples.clone());
        let allocations = allocation_counter::measure(|| {
            played.chunks_mut(2 * block).for_each(|block| stream.process(block).unwrap());
        });
        assert_eq!(allocations.count_total, 0);
        let silence = vec![0.0; 2 * stream.delay_samples()];
        stream.finish(&mut played).unwrap();
        assert_eq!(played, [silence, denoiser.enhance(&samples, rate_hz, 2).unwrap()].concat());
    }
}

#[test]
fn a_full_band_model_hears_narrow_audio_in_its_low_bins_within_40_ms() {
    for (hop, look_ahead_frames) in [(768, 0), (384, 1)] {
        let full_band = Graph { rate_hz: 48_000, window: 1536, hop, look_ahead_frames, ..Graph::HALVING };
        let clipping = Graph { operator: "Min", constant: |hz| if hz < 2000.0 { 6.0 } else { 1e3 }, ..full_band };
        let denoiser = clipping.denoiser();
        let clipped = gain(&denoiser, 48_000, &[1010.0]);
        assert!(clipped < 0.8);
        for rate_hz in [8000, 16_000, 48_000] {
            assert!(denoiser.stream_at(rate_hz, 1).unwrap().delay_samples() * 1000 <= 40 * rate_hz as usize);
            assert!((gain(&denoiser, rate_hz, &[1010.0]) - clipped).abs() < 1e-3, "{rate_hz} Hz");
            assert!((gain(&denoiser, rate_hz, &[3900.0]) - 1.0).abs() < 1e-3, "{rate_hz} Hz");
        }
    }
}
