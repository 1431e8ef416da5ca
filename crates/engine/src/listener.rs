//! A detector and a segmenter together, on the channels of one recording.

use auricle_signal::Detection;

use crate::Error;
use crate::detector::{Detector, DetectorStream};
use crate::layout::Layout;
use crate::segments::{Segment, SegmentRules, Segmenter};

/// Which channels to listen to. They are never averaged, which would halve one side of a call and cancel an inverted pair.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Channels {
    /// One track, with speech wherever any channel has it.
    #[default]
    Any,
    /// A track for each channel.
    Each,
    /// One track for this channel, counted from 0.
    Only(usize),
}

/// A segment's edge, at this time from the recording's start. Starts and ends alternate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Event {
    /// It is given as soon as the segment is certain, which is long before its end is known.
    Start(f64),
    /// It is given with the segment.
    End(f64),
}

/// What the last call to a [`Listener`] found in one channel, or in all together.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Track {
    /// Counted from 0. It is `None` for [`Channels::Any`].
    pub channel: Option<usize>,
    /// The new probabilities.
    pub detections: Vec<Detection>,
    /// The segments that are now complete.
    pub segments: Vec<Segment>,
    /// The new starts and ends.
    pub events: Vec<Event>,
}

impl Track {
    fn clear(&mut self) {
        self.detections.clear();
        self.segments.clear();
        self.events.clear();
    }
}

impl Detector {
    /// Starts to find the segments of a recording with interleaved channels.
    pub fn listen(
        &self,
        rate_hz: u32,
        channels: usize,
        heard: Channels,
        rules: SegmentRules,
    ) -> Result<Listener, Error> {
        let layout = Layout::new(rate_hz, channels)?;
        rules.check()?;
        let tracked = match heard {
            Channels::Any => vec![None],
            Channels::Each => (0..channels).map(Some).collect(),
            Channels::Only(channel) if channel < channels => vec![Some(channel)],
            Channels::Only(channel) => {
                return Err(Error::Misuse(format!(
                    "there is no channel {channel} among its {channels}, counted from 0"
                )));
            }
        };
        let stream = |channel: &Option<usize>| self.stream_of(layout, channel.map_or(0..channels, |one| one..one + 1));
        Ok(Listener {
            layout,
            streams: tracked.iter().map(stream).collect(),
            reporters: tracked.iter().map(|_| Reporter { segmenter: Segmenter::new(rules), started: false }).collect(),
            tracks: tracked.into_iter().map(|channel| Track { channel, ..Track::default() }).collect(),
            taken_samples: 0,
        })
    }
}

/// A recording whose segments are being found. Every call gives the same tracks, in the channels' order.
pub struct Listener {
    layout: Layout,
    streams: Vec<DetectorStream>,
    reporters: Vec<Reporter>,
    tracks: Vec<Track>,
    taken_samples: u64,
}

impl Listener {
    /// The tracks as the last call left them, and empty at first.
    pub fn tracks(&self) -> &[Track] {
        &self.tracks
    }

    /// The [delay](DetectorStream::delay_samples) of its detections. An event waits for the rules as well.
    pub fn delay_samples(&self) -> usize {
        self.streams[0].delay_samples()
    }

    /// Takes the next samples, and gives what they add to each track.
    pub fn push(&mut self, samples: &[f32]) -> Result<&[Track], Error> {
        self.taken_samples += self.layout.length(samples)? as u64;
        for ((stream, reporter), track) in self.streams.iter_mut().zip(&mut self.reporters).zip(&mut self.tracks) {
            track.clear();
            stream.push(samples, &mut track.detections)?;
            track.detections.iter().for_each(|&detection| reporter.segmenter.take(detection));
            reporter.report(track);
        }
        Ok(&self.tracks)
    }

    /// Gives the rest of each track. Speech that is still going on ends with the recording.
    pub fn finish(mut self) -> Result<Vec<Track>, Error> {
        let duration_s = self.taken_samples as f64 / f64::from(self.layout.rate_hz);
        for ((stream, reporter), track) in self.streams.into_iter().zip(&mut self.reporters).zip(&mut self.tracks) {
            track.clear();
            stream.finish(&mut track.detections)?;
            // Resampling rounds the length up, so the last detection may lie just past the end.
            let within = track.detections.iter().filter(|detection| detection.time_s <= duration_s);
            within.for_each(|&detection| reporter.segmenter.take(detection));
            reporter.segmenter.end(duration_s);
            reporter.report(track);
        }
        Ok(self.tracks)
    }
}

struct Reporter {
    segmenter: Segmenter,
    /// Whether the next segment's start has been reported.
    started: bool,
}

impl Reporter {
    fn report(&mut self, track: &mut Track) {
        while let Some(start_s) = self.segmenter.next_start_s() {
            if !self.started {
                track.events.push(Event::Start(start_s));
            }
            let complete = self.segmenter.next_ready();
            self.started = complete.is_none();
            let Some(segment) = complete else { break };
            track.events.push(Event::End(segment.end_s));
            track.segments.push(segment);
        }
    }
}
