//! What a dataset's manifest says about it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Part, SpanKind};

/// The `summary` in a dataset's `manifest.json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// Of every signal.
    pub sample_rate: u32,
    /// A hash of every row and its part. Shards, the container, feature columns and paths are no part of it.
    pub fingerprint: String,
    /// Whether the speech came as clean/noisy pairs, so that training rows have a noisy side too.
    pub paired: bool,
    /// How the speech was split.
    pub split_by: SplitRule,
    /// How the noise was split; `None` without noise.
    pub noise_split_by: Option<NoiseSplit>,
    /// Where the speakers came from, as the end of "speakers from ...".
    pub speakers_from: String,
    /// The number of speakers in all parts together.
    pub speakers: usize,
    /// The kinds of span that some row has.
    pub span_kinds: Vec<SpanKind>,
    /// The size of each part that has rows.
    pub parts: BTreeMap<Part, PartSummary>,
    /// The speech's true bandwidth and its background.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub quality: Option<QualitySummary>,
    /// How many recordings were left out, by reason.
    pub rejected: BTreeMap<String, usize>,
    /// How many recordings were mended, or kept in spite of a doubt, by reason.
    pub mended: BTreeMap<String, usize>,
    /// Sentences that anyone who reads scores on this dataset should see, such as that splits share speakers.
    pub warnings: Vec<String>,
}

/// The measurements of the rows of speech. Each triple is the tenth percentile, the median and the ninetieth.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct QualitySummary {
    /// The highest frequency that has speech.
    pub bandwidth_hz: [f32; 3],
    /// The level of the pauses, relative to that of the whole row.
    pub background_db: [f32; 3],
    /// The rows whose background is too loud for a clean target.
    pub noisy_rows: usize,
}

/// What keeps validation and test speech apart from training speech.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SplitRule {
    /// No speaker is in two splits.
    Speaker,
    /// There were too few speakers, so the splits share them.
    Utterance,
    /// `--split` put everything into one split.
    Forced,
}

/// What keeps validation and test noise apart from training noise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NoiseSplit {
    /// No recording is in two splits.
    Recording,
    /// There were too few recordings, so the splits have different pieces of the same ones.
    Piece,
    /// There was too little to split, so the mixtures use training noise.
    Shared,
    /// `--split` put everything into one split.
    Forced,
}

/// The size of a part.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PartSummary {
    /// Utterances, or pieces.
    pub rows: usize,
    /// Their total length.
    pub seconds: f64,
    /// Speakers; for noise, kinds.
    pub speakers: usize,
    /// Rows with a transcript.
    pub with_text: usize,
    /// Rows with timed labels.
    pub with_spans: usize,
}
