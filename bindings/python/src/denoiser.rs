//! `Denoiser` and its stream.

use std::path::PathBuf;

use auricle_engine::{self as engine, ModelFile};
use pyo3::prelude::*;

use crate::arguments::{self, exception, finished};
use crate::samples::{Form, Samples};

/// Removes noise from speech at any sample rate.
///
/// `model` is a directory that train-gan wrote, or its model.onnx. By default it is the built-in model.
#[pyclass(module = "auricle", frozen)]
pub struct Denoiser {
    loaded: engine::Denoiser,
    path: Option<PathBuf>,
}

#[pymethods]
impl Denoiser {
    #[new]
    #[pyo3(signature = (model=None))]
    fn new(py: Python<'_>, model: Option<PathBuf>) -> PyResult<Self> {
        let load = || engine::Denoiser::new(&arguments::model_file(model.as_deref(), ModelFile::pretrained_denoiser)?);
        Ok(Self { loaded: py.detach(load).map_err(exception)?, path: model })
    }

    /// Cleans a whole recording. The result has its shape, type and alignment, and each channel is cleaned alone.
    ///
    /// With `attenuation_limit`, nothing is lowered by more than that many decibels.
    #[pyo3(signature = (samples, rate, *, attenuation_limit=None))]
    fn enhance<'py>(
        &self,
        samples: &Bound<'py, PyAny>,
        rate: f64,
        attenuation_limit: Option<f64>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let py = samples.py();
        let samples = Samples::new(samples, None)?;
        let mut stream = start(&self.loaded, arguments::rate_hz(rate)?, samples.form.channels(), attenuation_limit)?;
        let mut cleaned = Vec::new();
        samples.feed(|part| stream.push(part, &mut cleaned))?;
        py.detach(|| stream.finish(&mut cleaned)).map_err(exception)?;
        Ok(samples.form.array(py, cleaned))
    }

    /// Starts on a recording that comes in blocks. The first block sets the number of channels.
    #[pyo3(signature = (rate, *, attenuation_limit=None))]
    fn stream(&self, rate: f64, attenuation_limit: Option<f64>) -> PyResult<DenoiserStream> {
        let rate_hz = arguments::rate_hz(rate)?;
        let running = start(&self.loaded, rate_hz, 1, attenuation_limit)?;
        Ok(DenoiserStream {
            denoiser: self.loaded.clone(),
            rate_hz,
            attenuation_limit,
            delay_samples: running.delay_samples(),
            running: Some(running),
            form: None,
        })
    }

    /// A copy in another process loads the model again.
    fn __getnewargs__(&self) -> (Option<PathBuf>,) {
        (self.path.clone(),)
    }
}

fn start(
    denoiser: &engine::Denoiser,
    rate_hz: u32,
    channels: usize,
    limit_db: Option<f64>,
) -> PyResult<engine::DenoiserStream> {
    let mut stream = denoiser.stream_at(rate_hz, channels).map_err(exception)?;
    stream.set_attenuation_limit(limit_db).map_err(exception)?;
    Ok(stream)
}

/// A recording that is being cleaned, in blocks of any size. One thread at a time may use it.
#[pyclass(module = "auricle")]
pub struct DenoiserStream {
    denoiser: engine::Denoiser,
    rate_hz: u32,
    /// The most decibels by which anything is lowered, or None. It may be changed between blocks.
    #[pyo3(get)]
    attenuation_limit: Option<f64>,
    /// The most samples of each channel that `push` holds back, which is exactly how late `process` is.
    #[pyo3(get)]
    delay_samples: usize,
    /// For one channel until the first block, and `None` once it has finished.
    running: Option<engine::DenoiserStream>,
    /// The last block's.
    form: Option<Form>,
}

#[pymethods]
impl DenoiserStream {
    /// Takes the next block, and returns the samples that are ready. Joined with `finish`'s, they are `enhance`'s.
    fn push<'py>(&mut self, samples: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        self.clean(samples, engine::DenoiserStream::push)
    }

    /// For an audio callback, in place of `push`: returns a block of the same shape, `delay_samples` late.
    fn process<'py>(&mut self, samples: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        self.clean(samples, |stream, part, cleaned| {
            let start = cleaned.len();
            cleaned.extend_from_slice(part);
            stream.process(&mut cleaned[start..])
        })
    }

    /// Ends the recording, and returns the samples that were held back.
    fn finish<'py>(&mut self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let stream = self.running.take().ok_or_else(finished)?;
        let rest = py.detach(|| stream.enhance(&[])).map_err(exception)?;
        Ok(self.form.unwrap_or_default().array(py, rest))
    }

    #[setter]
    fn set_attenuation_limit(&mut self, limit_db: Option<f64>) -> PyResult<()> {
        self.running.as_mut().ok_or_else(finished)?.set_attenuation_limit(limit_db).map_err(exception)?;
        self.attenuation_limit = limit_db;
        Ok(())
    }
}

/// Appends a stream's output for some samples.
type Step = fn(&mut engine::DenoiserStream, &[f32], &mut Vec<f32>) -> Result<(), engine::Error>;

impl DenoiserStream {
    fn clean<'py>(&mut self, block: &Bound<'py, PyAny>, step: Step) -> PyResult<Bound<'py, PyAny>> {
        let stream = self.running.as_mut().ok_or_else(finished)?;
        let samples = Samples::new(block, self.form.map(Form::channels))?;
        if self.form.is_none() && samples.form.channels() > 1 {
            *stream = start(&self.denoiser, self.rate_hz, samples.form.channels(), self.attenuation_limit)?;
        }
        self.form = Some(samples.form);
        let mut cleaned = Vec::new();
        samples.feed(|part| step(stream, part, &mut cleaned))?;
        Ok(samples.form.array(block.py(), cleaned))
    }
}
