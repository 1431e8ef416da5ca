//! Which files the runs in a folder made: JSON Lines that grow by one for each result.
//!
//! A line is stored before its result takes its place, and earlier lines stay while their files may. So whenever a run
//! dies, each file that it or an earlier one made is claimed by a line.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use auricle_stage::atomic::{self, write_error};
use auricle_stage::versioned;
use serde::{Deserialize, Serialize};

pub(crate) const FORMAT_VERSION: u32 = 1;
const FILE: &str = "results.jsonl";

/// The hash of each file in a folder of audio, by its name. A result that is one file has the empty name.
pub(crate) type Hashes = BTreeMap<String, String>;

/// How one result was made.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Made {
    pub(crate) format_version: u32,
    /// Its path within the folder. That of a folder of audio ends in `/`.
    pub(crate) result: String,
    pub(crate) command: String,
    /// The fingerprint of the model and the options.
    pub(crate) settings: String,
    /// Where its input was, unless that was a stream.
    pub(crate) origin: Option<String>,
    /// The fingerprint of that input, unless it was a stream or a command.
    pub(crate) content: Option<String>,
    pub(crate) files: Hashes,
}

impl Made {
    pub(crate) fn claims(&self, name: &str, hash: &str) -> bool {
        self.files.get(name).is_some_and(|own| own == hash)
    }
}

pub(crate) struct Record {
    path: PathBuf,
    /// For each result, oldest first.
    lines: BTreeMap<String, Vec<Made>>,
}

impl Record {
    /// Reads the record in `dir`, if there is one. Lines that are damaged go, and so do those that are outdated, by the
    /// files that a result has at `present`. What a damaged line claimed then counts as the user's.
    pub(crate) fn open(dir: &Path, present: impl Fn(&str) -> Hashes) -> Result<Self> {
        #[derive(Deserialize)]
        struct Header {
            format_version: u32,
        }
        let mut record = Self { path: dir.join(FILE), lines: BTreeMap::new() };
        let bytes = match fs::read(&record.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(record),
            read => read.with_context(|| format!("cannot read {}", record.path.display()))?,
        };
        for line in bytes.split(|&byte| byte == b'\n') {
            if let Ok(Header { format_version }) = serde_json::from_slice(line) {
                versioned::check(&record.path, format_version, FORMAT_VERSION)?;
            }
            if let Ok(made) = serde_json::from_slice::<Made>(line) {
                record.lines.entry(made.result.clone()).or_default().push(made);
            }
        }
        for (result, lines) in record.lines.iter_mut().filter(|(_, lines)| lines.len() > 1) {
            drop_outdated(lines, present(result));
        }
        let kept = to_text(record.lines.values().flatten())?;
        if kept.len() != bytes.len() {
            atomic::write(&record.path, kept)?;
        }
        Ok(record)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    /// A result's lines, newest first.
    pub(crate) fn of(&self, result: &str) -> Vec<Made> {
        self.lines.get(result).into_iter().flatten().rev().cloned().collect()
    }

    /// Stores more lines durably.
    pub(crate) fn add(&mut self, lines: Vec<Made>) -> Result<()> {
        let text = to_text(&lines)?;
        let append = || {
            let mut file = File::options().create(true).append(true).open(&self.path)?;
            file.write_all(text.as_bytes())?;
            file.sync_data()
        };
        append().map_err(|error| write_error(&self.path, error))?;
        lines.into_iter().for_each(|made| self.lines.entry(made.result.clone()).or_default().push(made));
        Ok(())
    }
}

/// Keeps the newest line, and the newest claim to each file.
fn drop_outdated(lines: &mut Vec<Made>, mut unclaimed: Hashes) {
    let mut is_newest = true;
    lines.reverse();
    lines.retain(|made| {
        let before = unclaimed.len();
        unclaimed.retain(|name, hash| !made.claims(name, hash));
        std::mem::take(&mut is_newest) || unclaimed.len() < before
    });
    lines.reverse();
}

fn to_text<'a>(lines: impl IntoIterator<Item = &'a Made>) -> Result<String> {
    lines.into_iter().map(|made| Ok(serde_json::to_string(made)? + "\n")).collect()
}
