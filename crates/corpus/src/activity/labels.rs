//! Where a signal has speech.

use std::ops::Range;

use auricle_signal::mix;

use super::energy;
use super::ranges::joined;
use crate::{Span, SpanKind, Utterance};

/// A shorter gap between words is part of the speech.
pub const SHORTEST_PAUSE_S: f64 = 0.2;

/// What aligners call silence and noise, besides anything in brackets.
const SILENT_TOKENS: [&str; 8] = ["sil", "!sil", "sp", "nsn", "pau", "h#", "epi", "silence"];

/// Tokens that look like markup, but stand for speech that is not in the lexicon.
const SPOKEN_MARKUP: [&str; 3] = ["<unk>", "[unk]", "<spoken_noise>"];

/// The speech in a signal.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Activity {
    /// Ranges of samples, in order. None is empty, and no two touch.
    pub segments: Vec<Range<usize>>,
    /// Whether this program made the labels from the clean signal. If not, they are the user's.
    pub model_labelled: bool,
}

impl Activity {
    /// A row's labels: its RTTM turns as they are, else its CTM tokens, else what its clean signal shows.
    /// In the last two, pauses under 0.2 s count as speech.
    pub fn of(utterance: &Utterance, sample_rate: u32) -> Self {
        let sample = |time_s: f64| ((time_s * f64::from(sample_rate)).round() as usize).min(utterance.samples.len());
        let range = |span: &Span| sample(span.start_s)..sample(span.end_s);
        let pause_samples = (SHORTEST_PAUSE_S * f64::from(sample_rate)).round() as usize;
        let segments = if utterance.spans.is_none() {
            joined(energy::speech(&utterance.samples, sample_rate), pause_samples)
        } else if utterance.spans_of(SpanKind::Rttm).next().is_some() {
            joined(utterance.spans_of(SpanKind::Rttm).map(range), 1)
        } else {
            joined(utterance.spans_of(SpanKind::Ctm).filter(|span| is_spoken(&span.label)).map(range), pause_samples)
        };
        Self { segments, model_labelled: utterance.spans.is_none() }
    }

    /// Whether this sample is speech. Nothing past the signal's end is.
    pub fn is_speech(&self, sample: usize) -> bool {
        let next = self.segments.partition_point(|segment| segment.end <= sample);
        self.segments.get(next).is_some_and(|segment| segment.contains(&sample))
    }

    /// The power of `samples` during speech, or of them all if there is none.
    pub fn speech_power(&self, samples: &[f32]) -> f32 {
        let energy = |segment: &Range<usize>| mix::power(&samples[segment.clone()]) * segment.len() as f32;
        match self.segments.iter().map(Range::len).sum::<usize>() {
            0 => mix::power(samples),
            length => self.segments.iter().map(energy).sum::<f32>() / length as f32,
        }
    }

    /// The middle of each pause between segments: where the signal can be cut without cutting a word.
    pub fn cuts(&self) -> impl Iterator<Item = usize> {
        self.segments.windows(2).map(|pair| pair[0].end.midpoint(pair[1].start))
    }
}

fn is_spoken(token: &str) -> bool {
    let token = token.to_lowercase();
    // Kaldi marks a phone's place in its word with a suffix, as in SIL_S.
    let bare = ["_b", "_e", "_i", "_s"].iter().find_map(|suffix| token.strip_suffix(suffix)).unwrap_or(&token);
    SPOKEN_MARKUP.contains(&bare) || !(SILENT_TOKENS.contains(&bare) || bare.starts_with(['<', '[', '+']))
}
