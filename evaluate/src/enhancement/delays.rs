//! Outputs that lag or lead their reference. A few samples ruin SI-SDR, and nothing in the score itself says why.

use serde_json::{Map, json};

use crate::scores::Scores;
use crate::settings::Settings;
use crate::summary::Summary;

/// Its column in `scores.csv`.
pub(super) const DELAY_COLUMN: &str = "delay_samples";
/// Speech 12 dB under its noise still correlates better than this.
const LEAST_CORRELATION: f32 = 0.2;
/// A shift has to match clearly better than none. A filter's slight phase lag does not.
const LEAST_GAIN: f32 = 1.01;

/// How an output lies against its reference.
pub(super) struct Shift {
    pub late_samples: isize,
    pub inverted: bool,
}

/// `None` if the waveforms are too unlike to tell.
pub(super) fn detect(clean: &[f32], output: &[f32], max_samples: usize) -> Option<Shift> {
    let delay = auricle_audio::estimate_delay(clean, output, max_samples);
    let shifted = delay.correlation.abs() > LEAST_GAIN * delay.correlation_at_zero.abs();
    let (late_samples, correlation) =
        if shifted { (delay.samples, delay.correlation) } else { (0, delay.correlation_at_zero) };
    (correlation.abs() >= LEAST_CORRELATION).then_some(Shift { late_samples, inverted: correlation < 0.0 })
}

/// Adds a note and an entry under `delays` for each system with shifted outputs.
pub(super) fn report(scores: &Scores, settings: &Settings, summary: &mut Summary) {
    let mut entries = Map::new();
    for (system, name) in scores.plan.systems.iter().enumerate() {
        let found = scores.rows.iter().filter_map(|row| row[system].details.get(DELAY_COLUMN)?.parse().ok());
        let mut delays: Vec<isize> = found.filter(|&delay| delay != 0).collect();
        delays.sort_unstable();
        let Some(&samples) = delays.get(delays.len() / 2) else { continue };
        let ms = 1000.0 * samples as f64 / f64::from(settings.sample_rate);
        let typically = if delays[0] == delays[delays.len() - 1] { "" } else { "typically " };
        summary.notes.push(format!(
            "{} of {} outputs of {name} are {} by {typically}{} samples ({:.1} ms). {}",
            delays.len(),
            scores.rows.len(),
            if samples > 0 { "late" } else { "early" },
            samples.abs(),
            ms.abs(),
            if settings.align {
                "That was removed before scoring."
            } else {
                "That lowers most scores; --align removes it."
            },
        ));
        entries.insert(
            name.clone(),
            json!({"samples": samples, "ms": ms, "outputs": delays.len(), "removed": settings.align}),
        );
    }
    summary.extras.insert("delays".to_owned(), entries.into());
}
