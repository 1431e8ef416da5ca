//! Resampling, and finding delays.

use auricle_audio::{Resampler, estimate_delay, resample};
use proptest::prelude::*;
use proptest::sample::select;

use crate::fixtures::{largest_difference, seeded, sweep};

fn tone(frequency_hz: f64, rate_hz: u32) -> Vec<f32> {
    (0..rate_hz)
        .map(|n| (std::f64::consts::TAU * frequency_hz * f64::from(n) / f64::from(rate_hz)).sin() as f32)
        .collect()
}

fn noise(len: usize, mut state: u64) -> Vec<f32> {
    let next = move || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 40) as f32 / (1 << 24) as f32 - 0.5
    };
    std::iter::repeat_with(next).take(len).collect()
}

#[test]
fn a_tone_keeps_its_phase_and_level_up_to_95_percent_of_the_band() {
    for (from, to) in
        [(44_100, 16_000), (48_000, 16_000), (8000, 16_000), (16_000, 11_025), (16_001, 16_000), (1000, 48_000)]
    {
        for share in [0.1, 0.95] {
            let frequency_hz = share * f64::from(u32::min(from, to)) / 2.0;
            let middle = to as usize * 3 / 10..to as usize * 7 / 10;
            let resampled = resample(&tone(frequency_hz, from), from, to);
            let error = largest_difference(&resampled[middle.clone()], &tone(frequency_hz, to)[middle]);
            assert!(error < 1e-4, "{from} to {to} at {frequency_hz} Hz: {error}");
        }
    }
}

#[test]
fn what_lies_above_the_band_does_not_fold_back() {
    let resampled = resample(&tone(8100.0, 44_100), 44_100, 16_000);
    assert!(largest_difference(&resampled[2000..14_000], &[0.0; 12_000]) < 1e-5);
}

#[test]
fn unrelated_and_silent_signals_do_not_correlate() {
    assert!(estimate_delay(&noise(16_000, 1), &noise(16_000, 2), 4000).correlation.abs() < 0.05);
    for silence in [&[][..], &[0.0; 100]] {
        let delay = estimate_delay(silence, &noise(100, 1), 4000);
        assert_eq!((delay.samples, delay.correlation), (0, 0.0));
    }
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn blocks_change_nothing_and_the_length_is_exact(
        from in select(vec![8000, 16_000, 22_050, 44_100, 7919]),
        len in 0..6000usize,
        block in 1..3000usize,
    ) {
        let signal = noise(len, 1);
        let (mut resampler, mut output) = (Resampler::new(from, 16_000), Vec::new());
        signal.chunks(block).for_each(|block| resampler.push(block, &mut output));
        resampler.finish(&mut output);
        prop_assert_eq!(output.len(), (len * 16_000).div_ceil(from as usize));
        prop_assert_eq!(output, resample(&signal, from, 16_000));
    }

    #[test]
    fn a_delay_is_found_in_noise(delay in -2000..=2000isize, gain in select(vec![1.0, -0.5f32])) {
        let source = sweep(16_000, 1, 54_000);
        let late = source[(2000 - delay) as usize..].iter().zip(noise(50_000, 3)).map(|(sample, noise)| gain * sample + noise);
        let found = estimate_delay(&source[2000..52_000], &late.collect::<Vec<_>>(), 2000);
        prop_assert_eq!(found.samples, delay);
        prop_assert!(found.correlation * gain.signum() > 0.45);
    }
}
