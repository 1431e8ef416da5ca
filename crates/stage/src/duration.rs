//! Lengths of time on the command line.

use std::time::Duration;

/// Parses `90`, `90s`, `10m`, `1.5h`, `2d`, or a scheduler's `MM:SS`, `HH:MM:SS` and `D-HH:MM:SS`.
pub fn parse(text: &str) -> Result<Duration, String> {
    seconds(text.trim())
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .ok_or_else(|| format!("`{text}` is not a length of time; write it as 90s, 10m, 1.5h or HH:MM:SS"))
}

fn seconds(text: &str) -> Option<f64> {
    let number = |text: &str| text.parse::<f64>().ok().filter(|value| *value >= 0.0);
    if text.contains(':') {
        let (days, clock) = text.split_once('-').unwrap_or(("0", text));
        let fields = clock.split(':').map(number).collect::<Option<Vec<_>>>()?;
        return match fields[..] {
            [hours, minutes, seconds] => Some(((number(days)? * 24.0 + hours) * 60.0 + minutes) * 60.0 + seconds),
            [minutes, seconds] if !text.contains('-') => Some(minutes * 60.0 + seconds),
            _ => None,
        };
    }
    let units = [("s", 1.0), ("m", 60.0), ("h", 3600.0), ("d", 86_400.0), ("", 1.0)];
    units.into_iter().find_map(|(suffix, unit)| Some(number(text.strip_suffix(suffix)?)? * unit))
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn reads_units_and_clock_times() {
        for (text, seconds) in [("90", 90), ("10m", 600), ("1.5h", 5400), ("02:30", 150), ("1-01:00:05", 90_005)] {
            assert_eq!(parse(text).unwrap().as_secs(), seconds, "{text}");
        }
        for text in ["", "-3", "ten", "1:2:3:4", "inf", "nan", "1-02:30"] {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}
