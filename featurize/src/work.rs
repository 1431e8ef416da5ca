//! `.work/`: what the shards leave for `--finish`, which removes it. It is hidden, so that it is no folder of the user's.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use auricle_corpus::container::{Address, Format};
use auricle_corpus::{AudioId, Checksums, SpanKind};
use auricle_signal::quality::Quality;
use auricle_stage::{Identity, Output, atomic, versioned};
use serde::{Deserialize, Serialize};

use crate::judge::Doubt;
use crate::settings::Settings;
use crate::stamp::Stamp;

/// Of the files in `.work/`.
pub const VERSION: u32 = 1;

const DIR: &str = ".work";
pub const PLAN_FILE: &str = "plan.json";

/// What `--finish` needs to know of the listing, since it is given no inputs.
#[derive(Serialize, Deserialize)]
pub struct Plan {
    pub format_version: u32,
    pub identity: Identity,
    pub settings: Settings,
    /// The units of speech come first, then those of noise, then those of rooms.
    pub speech_units: usize,
    #[serde(default)]
    pub room_units: usize,
    pub units: usize,
    /// The N of the latest `--shard I/N`.
    pub shards: usize,
    /// How many recordings were listed, rejects included.
    pub recordings: usize,
    pub paired: bool,
    pub speakers_from: String,
    /// The warning that goes with speakers who are only guessed.
    pub speakers_doubt: Option<String>,
    /// What was rejected before any audio was read.
    pub rejected: Vec<Fault>,
    pub warnings: Vec<String>,
}

/// A line of `rejected.csv` or `mended.csv`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fault {
    pub id: String,
    pub path: String,
    pub doubt: Doubt,
}

/// The account of a unit. It is written after the unit's files, and means that the unit is done.
#[derive(Serialize, Deserialize)]
pub struct Record {
    pub format_version: u32,
    /// A fingerprint of the run's identity, in case a shard of a run that was moved aside was still writing.
    pub run: String,
    pub stamp: Stamp,
    pub files: Vec<StagedFile>,
    pub rejected: Vec<Fault>,
    pub mended: Vec<Fault>,
}

#[derive(Serialize, Deserialize)]
pub struct StagedFile {
    pub lane: Lane,
    pub output: Output,
    pub rows: Vec<StagedRow>,
    /// Whether it also holds pieces of a recording that was rejected later on.
    pub has_dead_rows: bool,
}

/// A guess at a row's fate, made from the listing. A right guess saves writing the row again; a wrong one costs only that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Lane {
    /// With the bulk of the rows, in a file that will become a shard as it is.
    Bulk,
    /// Held out, and so to be mixed or regrouped.
    Held,
    /// Held out beyond the caps, in a file that will become a shard as it is.
    Spare,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct StagedRow {
    pub id: String,
    pub speaker: String,
    pub recording: String,
    pub piece: u32,
    pub num_samples: u32,
    pub address: Address,
    pub digest: [u8; 16],
    pub text: Option<String>,
    /// `None` where the row has no labels.
    pub span_kinds: Option<Vec<SpanKind>>,
    /// Of speech.
    #[serde(default)]
    pub quality: Option<Quality>,
    pub audio: Option<AudioId>,
    pub checksums: Option<Checksums>,
}

/// The paths within `.work/`.
pub struct Work {
    dir: PathBuf,
    run: String,
}

impl Work {
    pub fn new(out: &Path, identity: &Identity) -> Result<Self> {
        Ok(Self { dir: out.join(DIR), run: auricle_stage::fingerprint::of_bytes(&serde_json::to_vec(identity)?) })
    }

    pub fn plan_path(out: &Path) -> PathBuf {
        out.join(DIR).join(PLAN_FILE)
    }

    /// Where a dataset is assembled that only serves to have patches cut from it.
    pub fn dataset_dir(&self) -> PathBuf {
        self.dir.join("dataset")
    }

    /// A folder for each unit, so that its writer may clear away what a killed one left.
    pub fn unit_dir(&self, unit: usize) -> PathBuf {
        self.dir.join(format!("{unit:05}"))
    }

    pub fn file(&self, unit: usize, lane: Lane, format: Format) -> PathBuf {
        self.unit_dir(unit).join(format!("{lane:?}.{}", format.extension()).to_lowercase())
    }

    pub fn new_record(&self, stamp: Stamp) -> Record {
        let run = self.run.clone();
        Record { format_version: VERSION, run, stamp, files: Vec::new(), rejected: Vec::new(), mended: Vec::new() }
    }

    pub fn write_record(&self, unit: usize, record: &Record) -> Result<()> {
        atomic::write(&self.record_path(unit), serde_json::to_vec(record)?)
    }

    pub fn record(&self, unit: usize) -> Result<Record> {
        versioned::read_json(&self.record_path(unit), VERSION)
    }

    /// The record of a unit that is done and whose files are whole.
    pub fn done(&self, unit: usize, format: Format) -> Option<Record> {
        let whole = |file: &StagedFile| {
            self.file(unit, file.lane, format).metadata().is_ok_and(|found| found.len() == file.output.bytes)
        };
        self.record(unit).ok().filter(|record| record.run == self.run && record.files.iter().all(whole))
    }

    pub fn remove(&self) -> Result<()> {
        if self.dir.exists() {
            fs::remove_dir_all(&self.dir).with_context(|| format!("cannot remove {}", self.dir.display()))?;
        }
        Ok(())
    }

    fn record_path(&self, unit: usize) -> PathBuf {
        self.unit_dir(unit).join("record.json")
    }
}
