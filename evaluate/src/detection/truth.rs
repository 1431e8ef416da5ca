//! Which turns of an RTTM file belong to which recording.

use std::collections::BTreeSet;
use std::ops::Range;

use anyhow::Result;
use auricle_lists::{Labels, Matcher, Span};
use auricle_stage::fingerprint;

use crate::audio_files::Slot;
use crate::scores::{Listed, Problem};

/// What `problems.csv` calls the RTTM file, in place of a system.
const TRUTH: &str = "rttm";

pub struct Truth {
    /// Each recording's speech; `None` where the RTTM file doesn't name it.
    pub turns_s: Vec<Option<Vec<Range<f64>>>>,
    /// The labels that belong to no recording.
    pub unpaired: Vec<Listed>,
}

impl Truth {
    pub fn new(rttm: &Labels<Vec<Span>>, ids: &[String], audio: Option<&[Slot]>) -> Self {
        let entry = |utterance: usize| audio.and_then(|slots| slots[utterance].as_ref().ok());
        // A segment of a list may have turns of its own, or those of the recording that it is cut from.
        let recordings = (0..ids.len()).filter_map(|utterance| entry(utterance)?.recording.as_ref());
        let labels = rttm.matcher(ids.iter().chain(recordings).collect::<BTreeSet<_>>());
        let turns_of = |utterance: usize| match labels.get(&ids[utterance]) {
            Some(spans) => Some(turns_s(spans, 0.0)),
            None => entry(utterance).and_then(|it| Some(turns_s(labels.get(it.recording.as_ref()?)?, it.start_s))),
        };
        Self {
            turns_s: (0..ids.len()).map(turns_of).collect(),
            unpaired: strays(TRUTH, &labels, "no-audio", "the RTTM file names it, but the audio lacks it"),
        }
    }

    pub fn fingerprint(&self) -> Result<String> {
        Ok(fingerprint::of_bytes(&serde_json::to_vec(&self.turns_s)?))
    }

    /// One recording's turns. If it has none, `remarks` say so.
    pub fn of(&self, utterance: usize, remarks: &mut Vec<Problem>) -> Vec<Range<f64>> {
        self.turns_s[utterance].clone().unwrap_or_else(|| {
            remarks.push(Problem::remark("no-turns", "the RTTM file does not name it, so it has no speech"));
            Vec::new()
        })
    }

    /// What a reader must know, when `unpaired` labels and files had no audio.
    pub fn notes(&self, unpaired: usize) -> Vec<String> {
        let mut notes = Vec::new();
        if unpaired > 0 {
            notes.push(format!("Labels and score files with no audio are not scored: {unpaired}. See problems.csv."));
        }
        if let count @ 1.. = self.turns_s.iter().filter(|turns| turns.is_none()).count() {
            notes.push(format!("Recordings that the RTTM file does not name count as having no speech: {count}."));
        }
        notes
    }
}

fn turns_s(spans: &[Span], origin_s: f64) -> Vec<Range<f64>> {
    spans.iter().map(|span| span.start_s - origin_s..span.start_s + span.duration_s - origin_s).collect()
}

/// What `matcher` was never asked for, as a problem of `system`.
pub fn strays<T>(system: &str, matcher: &Matcher<T>, reason: &str, detail: &str) -> Vec<Listed> {
    let listed = |id: &str| Listed { system: system.into(), id: id.into(), problem: Problem::left_out(reason, detail) };
    matcher.unused().map(listed).collect()
}
