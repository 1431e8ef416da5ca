//! Makes an output comparable with its reference, sample for sample, or says why it cannot be.

use auricle_signal::mix;

use super::delays::{self, DELAY_COLUMN};
use crate::audio_files::Recording;
use crate::scores::{Outcome, Problem};
use crate::settings::Settings;

/// An output this far below its reference holds dither at most.
const SILENT_BELOW_DB: f32 = -60.0;

/// The reference, with its problems worded so that no system gets the blame.
pub(super) fn reference(recording: Result<Recording, Problem>, is_clean: bool) -> Result<Recording, Problem> {
    let blamed = |problem: Problem| Problem {
        reason: format!("reference-{}", problem.reason),
        detail: format!("the {}: {}", if is_clean { "clean reference" } else { "input" }, problem.detail),
        ..problem
    };
    let Recording { samples, remarks } = recording.map_err(blamed)?;
    if power_about_mean(&samples) == 0.0 {
        return Err(blamed(Problem::left_out("silent", "it is silent")));
    }
    Ok(Recording { samples, remarks: remarks.into_iter().map(blamed).collect() })
}

/// The reference and the output at one length, if they can be scored. Whatever is found goes into `outcome`.
pub(super) fn output<'a>(
    clean: &'a Result<Recording, Problem>,
    output: Result<Recording, Problem>,
    settings: &Settings,
    outcome: &mut Outcome,
) -> Option<(&'a [f32], Vec<f32>)> {
    let fitted = clean.as_ref().map_err(Problem::clone).and_then(|clean| {
        let output = output?;
        outcome.problems.extend(clean.remarks.iter().cloned().chain(output.remarks));
        Ok((&clean.samples[..], fit(&clean.samples, output.samples, settings, outcome)?))
    });
    fitted.map_err(|problem| outcome.problems.push(problem)).ok()
}

fn fit(clean: &[f32], mut output: Vec<f32>, settings: &Settings, outcome: &mut Outcome) -> Result<Vec<f32>, Problem> {
    if !output.iter().all(|sample| sample.is_finite()) {
        return Err(Problem::left_out("non-finite", "some of its samples are not finite"));
    }
    if power_about_mean(&output) <= power_about_mean(clean) * mix::db_to_gain(SILENT_BELOW_DB).powi(2) {
        return Err(Problem::left_out("silent", "the output is silent"));
    }
    let samples_per_ms = f64::from(settings.sample_rate) / 1000.0;
    let mut delay = 0;
    if let Some(shift) = delays::detect(clean, &output, (f64::from(settings.max_delay_ms) * samples_per_ms) as usize) {
        delay = shift.late_samples;
        outcome.details.insert(DELAY_COLUMN.to_owned(), delay.to_string());
        if shift.inverted {
            outcome
                .problems
                .push(Problem::remark("inverted", "its polarity is inverted, which lowers seg_snr and cbak"));
        }
    }

    // A system with a delay may keep its input's length, or grow by the delay.
    let excess = output.len() as isize - clean.len() as isize;
    let unexplained = excess.abs().min((excess - delay).abs());
    let lengths = format!("the output has {} samples where the reference has {}", output.len(), clean.len());
    if unexplained as f64 > f64::from(settings.length_tolerance_ms) * samples_per_ms {
        return Err(Problem::left_out("wrong-length", lengths));
    }
    if unexplained > 0 {
        outcome.problems.push(Problem::remark(if excess > 0 { "trimmed" } else { "padded" }, lengths));
    }
    if settings.align {
        let (dropped, added) = (output.len().min(delay.max(0).unsigned_abs()), delay.min(0).unsigned_abs());
        output.splice(..dropped, std::iter::repeat_n(0.0, added));
    }
    output.resize(clean.len(), 0.0);
    Ok(output)
}

/// An offset is no sound.
fn power_about_mean(samples: &[f32]) -> f32 {
    let mean = (samples.iter().copied().map(f64::from).sum::<f64>() / samples.len().max(1) as f64) as f32;
    mix::power(&samples.iter().map(|sample| sample - mean).collect::<Vec<_>>())
}
