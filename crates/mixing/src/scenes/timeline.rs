//! Laying turns of speech and pauses end to end, with their labels.

use std::ops::Range;

use auricle_corpus::activity::{Activity, SHORTEST_PAUSE_S, joined};
use auricle_signal::random::{self, Stream};
use auricle_signal::{mix, speed};

/// A turn fades in and out, since a click would give its edges away.
const FADE_S: f32 = 0.004;

pub(super) struct Timeline<'a> {
    source: &'a [f32],
    labels: &'a Activity,
    sample_rate: f32,
    samples: Vec<f32>,
    segments: Vec<Range<usize>>,
}

impl<'a> Timeline<'a> {
    /// An empty timeline, whose turns come from `source`.
    pub fn new(source: &'a [f32], labels: &'a Activity, sample_rate: u32) -> Self {
        Self { source, labels, sample_rate: sample_rate as f32, samples: Vec::new(), segments: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.samples.len()
    }

    pub fn source_len(&self) -> usize {
        self.source.len()
    }

    /// The last of the source's own pauses up to `sample`, or else its start.
    pub fn turn_start(&self, sample: usize) -> usize {
        self.labels.cuts().take_while(|&cut| cut <= sample).last().unwrap_or(0)
    }

    /// Where a turn from `start` ends: at each of the source's own pauses by chance, and else at its end.
    pub fn turn_end(&self, rng: &mut Stream, start: usize, pause_share: f32) -> usize {
        self.labels.cuts().find(|&cut| cut > start && random::chance(rng, pause_share)).unwrap_or(self.source.len())
    }

    /// Adds digital silence. It is never so short that it would count as speech.
    pub fn pause(&mut self, length_s: f32) {
        let length_s = if self.samples.is_empty() { length_s } else { length_s.max(SHORTEST_PAUSE_S as f32) };
        self.samples.resize(self.samples.len() + (length_s * self.sample_rate) as usize, 0.0);
    }

    /// Adds a stretch of the source, at `ratio` times its speed.
    pub fn turn(&mut self, stretch: Range<usize>, ratio: f32, gain: f32) {
        let mut turn = speed::change(&self.source[stretch.clone()], ratio);
        mix::scale(&mut turn, gain);
        let (origin, length) = (self.samples.len(), turn.len());
        let fade = ((FADE_S * self.sample_rate) as usize).min(length / 2);
        for n in 0..fade {
            turn[n] *= n as f32 / fade as f32;
            turn[length - 1 - n] *= n as f32 / fade as f32;
        }
        let place = |sample: usize| {
            let within = sample.clamp(stretch.start, stretch.end) - stretch.start;
            origin + (within as f64 / f64::from(ratio)) as usize
        };
        self.segments.extend(self.labels.segments.iter().map(|segment| place(segment.start)..place(segment.end)));
        self.samples.extend(turn);
    }

    /// The samples and their labels, cut or padded to `length`.
    pub fn finish(mut self, length: usize) -> (Vec<f32>, Activity) {
        self.samples.resize(length, 0.0);
        let segments = joined(self.segments.into_iter().map(|segment| segment.start..segment.end.min(length)), 1);
        (self.samples, Activity { segments, model_labelled: self.labels.model_labelled })
    }
}
