//! The baseline of detection: whatever is loud is speech.

use auricle_signal::mix::power;

use super::grid::Grid;

pub const DESCRIPTION: &str =
    "calls speech whatever is louder than halfway between a recording's quiet and loud frames";
const WINDOW_S: f64 = 0.03;
/// Digital silence counts as this far under the loudest frame.
const RANGE_DB: f64 = 60.0;
/// A frame this far over the threshold has odds of e to 1.
const SOFTNESS_DB: f64 = 3.0;

/// A probability for each frame, which is 0.5 midway between the 10th and the 90th percentile of the levels.
pub fn probabilities(samples: &[f32], rate: u32, grid: Grid) -> Vec<f64> {
    let sample = |time_s: f64| ((time_s * f64::from(rate)) as usize).min(samples.len());
    let level_db = |centre_s: f64| {
        let window = &samples[sample(centre_s - WINDOW_S / 2.0)..sample(centre_s + WINDOW_S / 2.0)];
        10.0 * (f64::from(power(window)) + 1e-20).log10()
    };
    let levels_db: Vec<f64> = grid.centres_s().map(level_db).collect();
    let mut sorted_db = levels_db.clone();
    sorted_db.sort_by(f64::total_cmp);
    let Some(top_db) = sorted_db.last() else { return Vec::new() };
    let [quiet_db, loud_db] = [1, 9].map(|tenths| sorted_db[sorted_db.len() * tenths / 10].max(top_db - RANGE_DB));
    // A recording of one level has no speech.
    let threshold_db = quiet_db.midpoint(loud_db).max(quiet_db + 0.1);
    levels_db.iter().map(|level_db| 1.0 / (1.0 + ((threshold_db - level_db) / SOFTNESS_DB).exp())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_loud_half_is_speech_at_any_gain_and_silence_is_not() {
        let called = |gain: f32| -> Vec<usize> {
            let samples: Vec<f32> = (0..8_000).map(|n| gain * if n < 4_000 { 0.01 } else { 1.0 }).collect();
            let found = probabilities(&samples, 8_000, Grid::new(1.0));
            (0..found.len()).filter(|&frame| found[frame] >= 0.5).collect()
        };
        assert_eq!(called(0.5), (49..100).collect::<Vec<_>>());
        assert_eq!(called(0.001), called(0.5));
        assert!(called(0.0).is_empty());
    }
}
