//! The detector and its stream.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use auricle_engine::{self as engine, Channels, ModelFile, Track};

use crate::pointers::{self, create, finished, given};
use crate::status::{Status, guard};

/// A loaded voice activity detector.
pub struct Detector(engine::Detector);

/// How probabilities become segments, as in `infer vad`. Start from `auricle_segment_rules_default()`.
#[repr(C)]
pub struct SegmentRules {
    /// Speech starts where the probability reaches this.
    onset: f64,
    /// It ends where the probability falls below this, which must not be above the onset.
    offset: f64,
    /// A shorter pause is part of the speech around it.
    min_pause_s: f64,
    /// Shorter speech is dropped.
    min_speech_s: f64,
    /// Added on both sides of a segment.
    padding_s: f64,
    /// A longer segment is split at its likeliest pause. 0 is no limit.
    max_speech_s: f64,
    /// Neighbours are joined into pieces of at most this. 0 joins none.
    pack_s: f64,
}

impl From<&SegmentRules> for engine::SegmentRules {
    fn from(rules: &SegmentRules) -> Self {
        let SegmentRules { onset, offset, min_pause_s, min_speech_s, padding_s, .. } = *rules;
        let [max_speech_s, pack_s] = [rules.max_speech_s, rules.pack_s].map(|limit| (limit != 0.0).then_some(limit));
        Self { onset, offset, min_pause_s, min_speech_s, padding_s, max_speech_s, pack_s }
    }
}

/// The probability of speech at a time from the recording's start.
#[repr(C)]
pub struct Detection {
    time_s: f64,
    speech_prob: f32,
}

/// Which edge of a segment an event is. Starts and ends alternate.
#[repr(C)]
pub enum Edge {
    Start = 0,
    End = 1,
}

/// A segment's edge, at a time from the recording's start. It is given as soon as it is certain.
#[repr(C)]
pub struct Event {
    edge: Edge,
    time_s: f64,
}

/// What one call found. It belongs to its stream, and lasts until the next call on that.
#[repr(C)]
pub struct Findings {
    detections: *const Detection,
    detection_count: usize,
    events: *const Event,
    event_count: usize,
}

/// A recording whose speech is being found.
pub struct DetectorStream {
    /// `None` once it has finished.
    running: Option<engine::Listener>,
    channels: usize,
    delay_frames: usize,
    last: Lists,
}

/// What a [`Findings`] points to.
#[derive(Default)]
struct Lists {
    detections: Vec<Detection>,
    events: Vec<Event>,
}

impl Lists {
    fn replace(&mut self, track: &Track) -> Findings {
        let detection = |&engine::Detection { time_s, speech_prob }| Detection { time_s, speech_prob };
        let event = |event: &engine::Event| match *event {
            engine::Event::Start(time_s) => Event { edge: Edge::Start, time_s },
            engine::Event::End(time_s) => Event { edge: Edge::End, time_s },
        };
        self.detections = track.detections.iter().map(detection).collect();
        self.events = track.events.iter().map(event).collect();
        Findings {
            detections: self.detections.as_ptr(),
            detection_count: self.detections.len(),
            events: self.events.as_ptr(),
            event_count: self.events.len(),
        }
    }
}

/// The rules that `infer vad` has by default.
#[unsafe(no_mangle)]
pub extern "C" fn auricle_segment_rules_default() -> SegmentRules {
    let engine::SegmentRules { onset, offset, min_pause_s, min_speech_s, padding_s, max_speech_s, pack_s } =
        Default::default();
    let [max_speech_s, pack_s] = [max_speech_s, pack_s].map(Option::unwrap_or_default);
    SegmentRules { onset, offset, min_pause_s, min_speech_s, padding_s, max_speech_s, pack_s }
}

/// Loads the model in a directory that train-vad wrote, or its model.onnx. A null `path` gives the built-in one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn auricle_detector_new(
    path: *const c_char,
    detector: Option<&mut MaybeUninit<*mut Detector>>,
) -> Status {
    guard(|| {
        create("detector", detector, || {
            // SAFETY: by the header's rules.
            let file = unsafe { pointers::model_file(path, ModelFile::pretrained_detector) }?;
            engine::Detector::new(&file).map(Detector)
        })
    })
}

/// Frees it. Null is allowed.
#[unsafe(no_mangle)]
pub extern "C" fn auricle_detector_free(detector: Option<Box<Detector>>) {
    drop(detector);
}

/// Starts on a recording, which has speech wherever any channel has it. Null `rules` are the defaults.
#[unsafe(no_mangle)]
pub extern "C" fn auricle_detector_stream_new(
    detector: Option<&Detector>,
    rate_hz: u32,
    channels: usize,
    rules: Option<&SegmentRules>,
    stream: Option<&mut MaybeUninit<*mut DetectorStream>>,
) -> Status {
    guard(|| {
        create("stream", stream, || {
            let rules = rules.map(Into::into).unwrap_or_default();
            let running = given("detector", detector)?.0.listen(rate_hz, channels, Channels::Any, rules)?;
            let delay_frames = running.delay_samples();
            Ok(DetectorStream { running: Some(running), channels, delay_frames, last: Lists::default() })
        })
    })
}

/// Frees it. Null is allowed.
#[unsafe(no_mangle)]
pub extern "C" fn auricle_detector_stream_free(stream: Option<Box<DetectorStream>>) {
    drop(stream);
}

/// The most frames, from its own time on, that a detection waits for. An event waits for the rules as well.
#[unsafe(no_mangle)]
pub extern "C" fn auricle_detector_stream_delay(
    stream: Option<&DetectorStream>,
    frames: Option<&mut MaybeUninit<usize>>,
) -> Status {
    guard(|| {
        given("frames", frames)?.write(given("stream", stream)?.delay_frames);
        Ok(())
    })
}

/// Takes the next frames, and gives the detections and the events that they complete.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn auricle_detector_stream_push(
    stream: Option<&mut DetectorStream>,
    samples: *const f32,
    frames: usize,
    found: Option<&mut MaybeUninit<Findings>>,
) -> Status {
    guard(|| {
        let (stream, found) = (given("stream", stream)?, given("found", found)?);
        // SAFETY: by the header's rules.
        let samples = unsafe { pointers::samples("samples", samples, frames, stream.channels) }?;
        let tracks = stream.running.as_mut().ok_or_else(finished)?.push(samples)?;
        found.write(stream.last.replace(&tracks[0]));
        Ok(())
    })
}

/// Ends the recording, and gives the rest. Speech that is still going on ends with it.
#[unsafe(no_mangle)]
pub extern "C" fn auricle_detector_stream_finish(
    stream: Option<&mut DetectorStream>,
    found: Option<&mut MaybeUninit<Findings>>,
) -> Status {
    guard(|| {
        let (stream, found) = (given("stream", stream)?, given("found", found)?);
        let tracks = stream.running.take().ok_or_else(finished)?.finish()?;
        found.write(stream.last.replace(&tracks[0]));
        Ok(())
    })
}
