//! `Detector` and its stream.

use std::path::PathBuf;

use auricle_engine::{self as engine, Channels, Event, Listener, ModelFile, SegmentRules, Track};
use numpy::PyArray1;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arguments::{self, exception, finished};
use crate::samples::Samples;

/// Finds speech at any sample rate. There is speech wherever any channel has it, unless `channel` names one, from 0.
///
/// `model` is a directory that train-vad wrote, or its model.onnx. By default it is the built-in model.
#[pyclass(module = "auricle", frozen)]
pub struct Detector {
    loaded: engine::Detector,
    path: Option<PathBuf>,
}

#[pymethods]
impl Detector {
    #[new]
    #[pyo3(signature = (model=None))]
    fn new(py: Python<'_>, model: Option<PathBuf>) -> PyResult<Self> {
        let load = || engine::Detector::new(&arguments::model_file(model.as_deref(), ModelFile::pretrained_detector)?);
        Ok(Self { loaded: py.detach(load).map_err(exception)?, path: model })
    }

    /// The seconds between two probabilities.
    #[getter]
    fn hop_s(&self) -> f64 {
        self.loaded.hop_samples() as f64 / f64::from(self.loaded.sample_rate())
    }

    /// The probabilities of speech in a whole recording. The one at index n is for the time n * hop_s.
    #[pyo3(signature = (samples, rate, *, channel=None))]
    fn probabilities<'py>(
        &self,
        samples: &Bound<'py, PyAny>,
        rate: f64,
        channel: Option<isize>,
    ) -> PyResult<Bound<'py, PyArray1<f32>>> {
        let found = self.plan(rate, channel, None)?.whole(samples)?;
        Ok(probabilities(samples.py(), &found))
    }

    /// The start and the end of each stretch of speech in a whole recording, in seconds.
    ///
    /// The rules are keywords, and lengths are in seconds. Speech starts where the probability reaches `onset` (0.5),
    /// and ends where it falls below `offset` (0.7 * onset). A pause under `min_pause` (0.2) is part of the speech,
    /// speech under `min_speech` (0.1) is dropped, and `padding` (0.05) is added on both sides. A segment over
    /// `max_speech` is split at its likeliest pause, and `pack` joins neighbours into pieces of at most that length.
    #[pyo3(signature = (samples, rate, *, channel=None, **rules))]
    fn segments(
        &self,
        samples: &Bound<'_, PyAny>,
        rate: f64,
        channel: Option<isize>,
        rules: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Vec<(f64, f64)>> {
        let found = self.plan(rate, channel, rules)?.whole(samples)?;
        Ok(found.segments.iter().map(|segment| (segment.start_s, segment.end_s)).collect())
    }

    /// Starts on a recording that comes in blocks, with the rules of `segments`. The first block sets the number of
    /// channels.
    #[pyo3(signature = (rate, *, channel=None, **rules))]
    fn stream(&self, rate: f64, channel: Option<isize>, rules: Option<&Bound<'_, PyDict>>) -> PyResult<DetectorStream> {
        let plan = self.plan(rate, channel, rules)?;
        let running = plan.detector.listen(plan.rate_hz, 1, Channels::Any, plan.rules).map_err(exception)?;
        let delay_samples = running.delay_samples();
        Ok(DetectorStream { plan, delay_samples, running: Some(running), channels: None, last: Track::default() })
    }

    /// A copy in another process loads the model again.
    fn __getnewargs__(&self) -> (Option<PathBuf>,) {
        (self.path.clone(),)
    }
}

impl Detector {
    fn plan(&self, rate: f64, channel: Option<isize>, rules: Option<&Bound<'_, PyDict>>) -> PyResult<Plan> {
        Ok(Plan {
            detector: self.loaded.clone(),
            rate_hz: arguments::rate_hz(rate)?,
            heard: arguments::heard(channel)?,
            rules: arguments::rules(rules)?,
        })
    }
}

/// All that a listener needs but the number of channels, which comes with the samples.
struct Plan {
    detector: engine::Detector,
    rate_hz: u32,
    heard: Channels,
    rules: SegmentRules,
}

impl Plan {
    fn listen(&self, samples: &Samples) -> PyResult<Listener> {
        self.detector.listen(self.rate_hz, samples.form.channels(), self.heard, self.rules).map_err(exception)
    }

    fn whole(&self, recording: &Bound<'_, PyAny>) -> PyResult<Track> {
        let samples = Samples::new(recording, None)?;
        let mut listener = self.listen(&samples)?;
        let mut found = hear(&mut listener, &samples)?;
        extend(&mut found, &recording.py().detach(|| listener.finish()).map_err(exception)?[0]);
        Ok(found)
    }
}

fn hear(listener: &mut Listener, samples: &Samples) -> PyResult<Track> {
    let mut found = Track::default();
    samples.feed(|part| listener.push(part).map(|tracks| extend(&mut found, &tracks[0])))?;
    Ok(found)
}

fn extend(track: &mut Track, next: &Track) {
    track.detections.extend(&next.detections);
    track.segments.extend(&next.segments);
    track.events.extend(&next.events);
}

fn probabilities<'py>(py: Python<'py>, track: &Track) -> Bound<'py, PyArray1<f32>> {
    PyArray1::from_iter(py, track.detections.iter().map(|detection| detection.speech_prob))
}

/// A recording whose speech is being found, in blocks of any size. One thread at a time may use it.
#[pyclass(module = "auricle")]
pub struct DetectorStream {
    plan: Plan,
    /// The most samples of each channel that a probability waits for. An event waits for the rules as well.
    #[pyo3(get)]
    delay_samples: usize,
    /// For one channel until the first block, and `None` once it has finished.
    running: Option<Listener>,
    channels: Option<usize>,
    last: Track,
}

#[pymethods]
impl DetectorStream {
    /// Takes the next block, and returns the edges of segments that are now certain, as ("start", time_s) and
    /// ("end", time_s). Starts and ends alternate, and times count from the recording's start.
    fn push(&mut self, samples: &Bound<'_, PyAny>) -> PyResult<Vec<(&'static str, f64)>> {
        let listener = self.running.as_mut().ok_or_else(finished)?;
        let samples = Samples::new(samples, self.channels)?;
        if self.channels.is_none() {
            *listener = self.plan.listen(&samples)?;
            self.channels = Some(samples.form.channels());
        }
        self.last = hear(listener, &samples)?;
        Ok(self.events())
    }

    /// Ends the recording, and returns the last edges. Speech that is still going on ends with it.
    fn finish(&mut self, py: Python<'_>) -> PyResult<Vec<(&'static str, f64)>> {
        let listener = self.running.take().ok_or_else(finished)?;
        self.last = py.detach(|| listener.finish()).map_err(exception)?.swap_remove(0);
        Ok(self.events())
    }

    /// The probabilities that the last `push` or `finish` completed.
    #[getter]
    fn probabilities<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<f32>> {
        probabilities(py, &self.last)
    }
}

impl DetectorStream {
    fn events(&self) -> Vec<(&'static str, f64)> {
        let named = |event: &Event| match *event {
            Event::Start(time_s) => ("start", time_s),
            Event::End(time_s) => ("end", time_s),
        };
        self.last.events.iter().map(named).collect()
    }
}
