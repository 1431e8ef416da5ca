//! `--holds`: what the data can train, for whatever plans the later stages.

use std::path::Path;

use anyhow::Result;
use auricle_corpus::{Dataset, Part, SpanKind, Summary};
use auricle_stage::say;
use serde::Deserialize;

pub struct Holds {
    /// Noise to mix, or the noisy side of pairs.
    pub noise: bool,
    pub transcripts: bool,
    pub rttm: bool,
    pub ctm: bool,
    pub rooms: bool,
}

impl Holds {
    /// By the manifest of a finished dataset.
    pub fn of_dataset(dir: &Path) -> Result<Self> {
        let summary = Summary::deserialize(&Dataset::whole_manifest(dir)?.summary)?;
        Ok(Self {
            noise: summary.paired || summary.parts.contains_key(&Part::Noise),
            transcripts: summary.parts.get(&Part::Train).is_some_and(|train| train.with_text > 0),
            rttm: summary.span_kinds.contains(&SpanKind::Rttm),
            ctm: summary.span_kinds.contains(&SpanKind::Ctm),
            rooms: summary.parts.contains_key(&Part::Room),
        })
    }

    /// A word on each line.
    pub fn print(&self) {
        let Self { noise, transcripts, rttm, ctm, rooms } = *self;
        let all = [("noise", noise), ("transcripts", transcripts), ("rttm", rttm), ("ctm", ctm), ("rooms", rooms)];
        for (word, _) in all.into_iter().filter(|&(_, is_held)| is_held) {
            say!("{word}");
        }
    }
}
