//! Times as people write them.

/// Beyond any recording, even counted in samples, and far from overflow.
const MAX_TIME: f64 = 1e12;

/// Parses `12.5`, `12,5`, `1.25e1`, `12.5 s` or `0:00:12.5`. The result is finite, and may be negative.
pub(crate) fn seconds(text: &str) -> Result<f64, String> {
    let plain = text.trim().trim_end_matches('s').trim_end().replace(',', ".").replace('\u{2212}', "-");
    let parts: Option<Vec<f64>> = plain.split(':').map(|part| part.parse().ok()).collect();
    let value = match parts.as_deref() {
        Some(&[value]) => value,
        Some(parts @ ([_, _] | [_, _, _])) if !plain.contains('-') => {
            parts.iter().fold(0.0, |total, part| total * 60.0 + part)
        }
        _ => f64::NAN,
    };
    if value.abs() < MAX_TIME { Ok(value) } else { Err(format!("`{text}` is not a time; write seconds, such as 12.5")) }
}

/// Checks a segment, and gives its duration. An end of -1 is the recording's end, as in Kaldi.
pub(crate) fn duration_between(start_s: f64, end_s: Option<f64>) -> Result<Option<f64>, String> {
    match end_s.filter(|&end_s| end_s != -1.0) {
        _ if start_s < 0.0 => Err(format!("it starts at {start_s} s, before its recording")),
        Some(end_s) if end_s <= start_s || end_s >= MAX_TIME => {
            Err(format!("it starts at {start_s} s and ends at {end_s} s"))
        }
        // Rounded, so that a list with ends and one with durations give the same number.
        end_s => Ok(end_s.map(|end_s| ((end_s - start_s) * 1e9).round() / 1e9)),
    }
}
