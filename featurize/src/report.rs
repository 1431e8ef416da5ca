//! What the user is told: the lists of faults, and the summary.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use auricle_corpus::{NoiseSplit, Part, Sound, SplitRule, Summary};
use auricle_lists::{Guess, safe_cell};
use auricle_stage::{Output, atomic, note, say};

use crate::qualities;
use crate::settings::Settings;
use crate::work::{Fault, Plan};

pub const REJECTED: &str = "rejected.csv";
const MENDED: &str = "mended.csv";

pub struct Faults {
    pub rejected: Vec<Fault>,
    pub mended: Vec<Fault>,
}

impl Faults {
    /// Writes both lists, and gives their entries for the manifest.
    pub fn write(&self, out: &Path) -> Result<Vec<(String, Output)>> {
        let write = |(name, faults): (&str, &Vec<Fault>)| {
            let mut table = csv::Writer::from_writer(Vec::new());
            table.write_record(["id", "path", "reason", "detail"])?;
            for Fault { id, path, doubt } in faults {
                table
                    .write_record([id, path, &doubt.reason, &doubt.detail].map(|cell| safe_cell(cell).into_owned()))?;
            }
            atomic::write(&out.join(name), table.into_inner()?)?;
            Ok((name.to_owned(), Output::of(&out.join(name))?))
        };
        [(REJECTED, &self.rejected), (MENDED, &self.mended)].into_iter().map(write).collect()
    }
}

pub fn by_reason(faults: &[Fault]) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    for fault in faults {
        *counts.entry(fault.doubt.reason.clone()).or_default() += 1;
    }
    counts
}

pub fn in_words(counts: &BTreeMap<String, usize>) -> String {
    counts.iter().map(|(reason, count)| format!("{count} {reason}")).collect::<Vec<_>>().join(", ")
}

/// The warning that goes with a split by speakers who are only guessed.
pub fn guessed_speakers(Guess { id, taken, rival }: &Guess) -> String {
    let rival_depth = id.split('/').position(|folder| Some(folder) == rival.as_deref());
    let pattern = rival_depth.map_or("REGEX".into(), |depth| format!("'^{}([^/]+)/'", "[^/]+/".repeat(depth)));
    let rival = rival.as_ref().map_or("someone else".into(), |rival| format!("`{rival}`"));
    format!(
        "The paths are ambiguous about who speaks: in `{id}`, `{taken}` is taken for the speaker. If it is {rival}, \
         then validation and test speakers also occur in training; say so with --set speaker_pattern={pattern}."
    )
}

/// What anyone who reads scores on this dataset should know. `spared` rows were not held out, for being copies.
pub fn warnings(summary: &Summary, plan: &Plan, settings: &Settings, spared: usize) -> Vec<String> {
    let mut warnings = Vec::new();
    if summary.split_by == SplitRule::Speaker {
        warnings.extend(plan.speakers_doubt.clone());
    }
    if spared > 0 {
        warnings
            .push(format!("{spared} held-out row(s) are copies of audio in another split, and are left out as spare."));
    }
    if summary.split_by == SplitRule::Utterance && settings.valid_share + settings.test_share > 0.0 {
        let cause = if summary.speakers < settings.min_speakers {
            format!("There are too few speakers to split by speaker (fewer than {} are named)", settings.min_speakers)
        } else {
            "Most of the audio is copied from speaker to speaker".into()
        };
        warnings.push(format!(
            "{cause}, so the split is by utterance: validation and test speakers also occur in training. If the ids \
             tell who speaks, give --set speaker_pattern=REGEX."
        ));
    }
    let noise = match summary.noise_split_by {
        Some(NoiseSplit::Piece) => Some("other pieces of the recordings that training uses"),
        Some(NoiseSplit::Shared) => Some("the noise that training uses"),
        _ => None,
    };
    warnings.extend(noise.map(|noise| {
        format!("There are too few noise recordings to split, so validation and test mixtures use {noise}.")
    }));
    for (part, share) in [(Part::Valid, settings.valid_share), (Part::Test, settings.test_share)] {
        if settings.split.is_none() && share > 0.0 && !summary.parts.contains_key(&part) {
            warnings.push(format!("There are too few different utterances to fill the {} split.", part.name()));
        }
    }
    warnings.extend(summary.quality.iter().flat_map(|quality| qualities::warnings(quality, summary.sample_rate)));
    warnings
}

/// The summary goes to stdout, and warnings to stderr.
pub fn print(out: &Path, summary: &Summary, more_lines: impl Iterator<Item = String>, plan: &Plan) {
    let mut lines = vec![format!("{:<12}{:>9}{:>10}{:>10}{:>13}", "part", "rows", "hours", "speakers", "transcripts")];
    for (part, size) in &summary.parts {
        let sizes = format!("{:<12}{:>9}{:>10.3}", part.name(), size.rows, size.seconds / 3600.0);
        lines.push(match part.sound() {
            Sound::Speech => format!("{sizes}{:>10}{:>13}", size.speakers, size.with_text),
            Sound::Noise | Sound::Room => sizes,
        });
    }
    let speech = summary.parts.iter().filter(|(part, _)| part.sound() == Sound::Speech);
    let speech_s: f64 = speech.map(|(_, size)| size.seconds).sum();
    let rule = match summary.split_by {
        SplitRule::Speaker if plan.speakers_doubt.is_some() => "split by a guess at the speakers",
        SplitRule::Speaker => "split by speaker",
        SplitRule::Utterance => "split by utterance",
        SplitRule::Forced => "in one split",
    };
    let (hours, pairs) = (speech_s / 3600.0, if summary.paired { " in pairs" } else { "" });
    lines.push(format!("speech: {hours:.3} hours{pairs} at {} Hz, {rule}", summary.sample_rate));
    lines.push(match summary.speakers {
        0 => "speakers: none are named".into(),
        count => format!("speakers: {count}, from {}", summary.speakers_from),
    });
    lines.extend(summary.quality.iter().flat_map(qualities::in_words));
    for (label, counts, file) in
        [("rejected", &summary.rejected, REJECTED), ("mended or doubtful", &summary.mended, MENDED)]
    {
        lines.push(match counts.values().sum::<usize>() {
            0 => format!("{label}: 0"),
            total => format!("{label}: {total} ({}), listed in {}", in_words(counts), out.join(file).display()),
        });
    }
    lines.extend(more_lines);
    say!("{}", lines.join("\n"));
    for warning in plan.warnings.iter().chain(&summary.warnings) {
        note!("warning: {warning}");
    }
}
