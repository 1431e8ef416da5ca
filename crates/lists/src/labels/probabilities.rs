//! A detector's output for one recording.

use std::path::Path;

use crate::columns::{self, Role, Unit};
use crate::table::Header;
use crate::text_file::TextFile;
use crate::{Error, time};

const TIME: Role = &["time", "timestamp", "t"];
const PROBABILITY: Role = &["speechprob", "speechprobability", "probability", "prob", "score"];
/// How far past 0 or 1 a program's rounding may take a probability.
const ROUNDING: f64 = 1e-4;

/// How likely speech is at one instant.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct SpeechProbability {
    /// The instant, from the recording's start.
    pub time_s: f64,
    /// From 0 to 1.
    pub probability: f64,
}

/// Reads a table with the columns `time_s` and `speech_prob`. It has at least one row, and time never goes back.
pub fn read_probabilities(path: impl AsRef<Path>) -> Result<Vec<SpeechProbability>, Error> {
    let path = path.as_ref();
    let file = TextFile::open(path)?;
    let wanted = |names: &[String]| {
        let time = columns::find_time(names, TIME).filter(|&(_, unit)| unit != Unit::Samples);
        time.zip(columns::find(names, PROBABILITY))
    };
    let header = Header::find(&file, |names| wanted(names).is_some());
    let Some((((times, unit), values), header)) = header.and_then(|header| Some((wanted(&header.names)?, header)))
    else {
        return Err(Error::in_file(path, "it needs a header with the columns `time_s` and `speech_prob`"));
    };
    let per_second = if unit == Unit::Milliseconds { 1000.0 } else { 1.0 };
    let mut rows: Vec<SpeechProbability> = Vec::new();
    header.each_row(file, |place, cells| {
        let row = cells.and_then(|cells| {
            let time_s = time::seconds(&cells[times])? / per_second;
            if let Some(last) = rows.last().filter(|last| last.time_s > time_s) {
                return Err(format!("the time goes back from {} to {time_s} s; sort the rows by time", last.time_s));
            }
            Ok(SpeechProbability { time_s, probability: probability(&cells[values])? })
        });
        rows.push(row.map_err(|detail| place.error(detail))?);
        Ok(())
    })?;
    if rows.is_empty() { Err(Error::in_file(path, "it has no rows below its header")) } else { Ok(rows) }
}

fn probability(text: &str) -> Result<f64, String> {
    let (number, whole) = text.strip_suffix('%').map_or((text, 1.0), |percent| (percent.trim_end(), 100.0));
    let value = number.replace(',', ".").parse::<f64>().ok().map(|value| value / whole);
    value
        .filter(|value| (-ROUNDING..=1.0 + ROUNDING).contains(value))
        .ok_or_else(|| format!("`{text}` is not a probability from 0 to 1"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<Vec<(f64, f64)>, String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        let rows = read_probabilities(&file).map_err(|error| error.to_string())?;
        Ok(rows.iter().map(|row| (row.time_s, row.probability)).collect())
    }

    #[test]
    fn spreadsheets_forms_give_the_same_rows() {
        for text in [
            "time_s,speech_prob\n0,0.25\n0.5,1\n",
            "\u{feff}My detector\r\nSpeech prob;Time (s)\r\n0,25;0\r\n;\r\n1;0,5\r\n",
            "frame\ttime_ms\tprob\n0\t0\t25%\n1\t500\t1e0",
        ] {
            assert_eq!(read(text).unwrap(), [(0.0, 0.25), (0.5, 1.0)], "{text}");
        }
    }

    #[test]
    fn a_fault_names_its_line() {
        for (rows, wanted) in [
            ("0,0.5\n1,nan\n", ":3: `nan` is not a probability"),
            ("0,-3.2\n", ":2: `-3.2` is not a probability"),
            ("1,0.5\n0,0.5\n", ":3: the time goes back"),
            ("", "no rows"),
        ] {
            let error = read(&format!("time_s,speech_prob\n{rows}")).unwrap_err();
            assert!(error.contains(wanted), "{error}");
        }
    }
}
