//! From Python's arguments to the engine's, and from its errors to exceptions.

use std::io;
use std::path::Path;

use auricle_engine::{Channels, Error, ModelFile, SegmentRules};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyDict;

/// The `OSError` of its kind for a file that cannot be read, and otherwise a `ValueError`.
pub fn exception(error: Error) -> PyErr {
    match error {
        Error::Unreadable { kind, .. } => io::Error::new(kind, error.to_string()).into(),
        Error::Model { .. } | Error::Misuse(_) => PyValueError::new_err(error.to_string()),
    }
}

/// The exception for a stream that is used after its end.
pub fn finished() -> PyErr {
    PyValueError::new_err("the stream has finished: start a new one")
}

pub fn model_file(path: Option<&Path>, built_in: fn() -> ModelFile) -> Result<ModelFile, Error> {
    path.map_or_else(|| Ok(built_in()), ModelFile::read)
}

/// Some audio libraries give a rate as a float.
pub fn rate_hz(rate: f64) -> PyResult<u32> {
    if f64::from(rate as u32) == rate {
        return Ok(rate as u32);
    }
    Err(PyValueError::new_err(format!("the sample rate is {rate} Hz, and must be a positive whole number")))
}

pub fn heard(channel: Option<isize>) -> PyResult<Channels> {
    let Some(channel) = channel else { return Ok(Channels::Any) };
    let index = usize::try_from(channel);
    index.map(Channels::Only).map_err(|_| PyValueError::new_err(format!("there is no channel {channel}: count from 0")))
}

/// The rules from keywords that are named as `infer vad`'s flags. `None` leaves a default.
pub fn rules(keywords: Option<&Bound<'_, PyDict>>) -> PyResult<SegmentRules> {
    let (mut rules, mut offset) = (SegmentRules::default(), None);
    for (name, value) in keywords.into_iter().flatten() {
        let number = |default| PyResult::Ok(value.extract::<Option<f64>>()?.unwrap_or(default));
        match name.extract::<String>()?.as_str() {
            "onset" => rules.onset = number(rules.onset)?,
            "offset" => offset = value.extract()?,
            "min_pause" => rules.min_pause_s = number(rules.min_pause_s)?,
            "min_speech" => rules.min_speech_s = number(rules.min_speech_s)?,
            "padding" => rules.padding_s = number(rules.padding_s)?,
            "max_speech" => rules.max_speech_s = value.extract()?,
            "pack" => rules.pack_s = value.extract()?,
            other => {
                return Err(PyTypeError::new_err(format!(
                    "unexpected keyword argument '{other}': the rules are onset, offset, min_pause, min_speech, \
                     padding, max_speech and pack"
                )));
            }
        }
    }
    rules.offset = offset.unwrap_or(SegmentRules::with_onset(rules.onset).offset);
    Ok(rules)
}
