//! Noticing that audio has changed, without reading all of it on every run.
//!
//! A run's identity covers the listing and the files' sizes. Each unit also has a stamp: a hash of its files' content,
//! taken as it is encoded, and one of their times. Content is read again only where the times have changed.
//! The same goes for the shards of a finished dataset.

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use auricle_stage::fingerprint::{self, Fingerprint};
use auricle_stage::{Manifest, atomic, signals, versioned};
use serde::{Deserialize, Serialize};

/// Of the stamps that are kept beside a dataset.
const VERSION: u32 = 1;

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

fn vouched_path(out: &Path) -> PathBuf {
    out.join(".checked")
}

fn output_times(out: &Path, manifest: &Manifest) -> String {
    let names = manifest.outputs.keys().map(String::as_str).chain([Manifest::FILE]);
    times(&names.map(|name| out.join(name)).collect::<Vec<_>>())
}

/// Notes that the outputs, with the times that they have now, are as the manifest says.
pub fn vouch_for_outputs(out: &Path, manifest: &Manifest) {
    // Without the note, the next run only takes longer.
    let _ = atomic::write(&vouched_path(out), output_times(out, manifest));
}

/// The first output that is gone or has other content.
pub fn damaged_output<'a>(out: &Path, manifest: &'a Manifest) -> Option<&'a str> {
    if std::fs::read_to_string(vouched_path(out)).is_ok_and(|vouched| vouched == output_times(out, manifest)) {
        return None;
    }
    let damaged = manifest.damaged_output(out);
    if damaged.is_none() {
        vouch_for_outputs(out, manifest);
    }
    damaged
}
