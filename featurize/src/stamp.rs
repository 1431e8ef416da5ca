//! Noticing that audio has changed, without reading all of it on every run.
//!
//! A run's identity covers the listing and the files' sizes. Each unit also has a stamp: a hash of its files' content,
//! taken as it is encoded, and one of their times. Content is read again only where the times have changed.

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use auricle_stage::fingerprint::{self, Fingerprint};
use auricle_stage::{atomic, signals, versioned};
use serde::{Deserialize, Serialize};

use crate::work::VERSION;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    times: String,
    pub content: String,
}

impl Stamp {
    pub fn of(files: &[PathBuf]) -> Result<Self> {
        let (times, mut content, mut seen) = (times(files), Fingerprint::default(), HashSet::new());
        // Reading a pipe would use it up, and a device may never end.
        for file in files.iter().filter(|file| seen.insert(*file) && file.is_file()) {
            signals::check()?;
            // An unreadable file is rejected where it is decoded.
            content.add(fingerprint::of_file(file).unwrap_or_default());
        }
        Ok(Self { times, content: content.finish() })
    }

    /// The files' stamp as they are now.
    pub fn renewed(&self, files: &[PathBuf]) -> Result<Self> {
        if times(files) == self.times { Ok(self.clone()) } else { Self::of(files) }
    }
}

fn times(files: &[PathBuf]) -> String {
    let mut times = Fingerprint::default();
    for file in files {
        // The change time also shows an edit that put the modification time back.
        let found = file.metadata().map(|m| (m.ino(), m.mtime(), m.mtime_nsec(), m.ctime(), m.ctime_nsec()));
        times.add(format!("{:?}", found.ok()));
    }
    times.finish()
}

/// Every unit's stamp, kept beside a finished dataset.
#[derive(Serialize, Deserialize)]
struct Kept {
    format_version: u32,
    stamps: Vec<Stamp>,
}

fn kept_path(out: &Path) -> PathBuf {
    out.join(".stamps.json")
}

pub fn keep(out: &Path, stamps: Vec<Stamp>) -> Result<()> {
    atomic::write_json(&kept_path(out), &Kept { format_version: VERSION, stamps })
}

pub fn kept(out: &Path) -> Option<Vec<Stamp>> {
    versioned::read_json::<Kept>(&kept_path(out), VERSION).ok().map(|kept| kept.stamps)
}

/// One fingerprint for all of the audio files.
pub fn combined(stamps: &[Stamp]) -> String {
    let mut all = Fingerprint::default();
    for stamp in stamps {
        all.add(&stamp.content);
    }
    all.finish()
}
