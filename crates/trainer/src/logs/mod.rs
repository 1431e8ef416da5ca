//! `metrics.jsonl` and TensorBoard's event files.
//!
//! They grow by appending. A checkpoint records their lengths, and a resume cuts them back to those, so that no step
//! is repeated or missing.

mod events;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use auricle_corpus::tfrecord;
use auricle_stage::atomic::write_error;
use auricle_stage::note;
use serde::Serialize;

use crate::Clip;

pub const METRICS_FILE: &str = "metrics.jsonl";

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Split {
    Train,
    Valid,
    /// An epoch's training losses.
    Epoch,
}

/// What every line of `metrics.jsonl` starts with.
#[derive(Serialize)]
pub struct Line {
    pub step: u64,
    pub split: Split,
    pub phase: &'static str,
    pub elapsed_s: f64,
}

pub struct Logs {
    metrics: Appender,
    train: Appender,
    valid: Appender,
}

impl Logs {
    /// Opens the logs in `dir` at the `lengths` that [`sync`](Self::sync) gave; with none, they start empty.
    pub fn open(dir: &Path, lengths: &BTreeMap<String, u64>) -> Result<Self> {
        let open = |name: &'static str| Appender::open(dir, name, lengths.get(name).copied().unwrap_or(0));
        let mut events =
            [open("events/train/events.out.tfevents.auricle")?, open("events/valid/events.out.tfevents.auricle")?];
        for file in events.iter_mut().filter(|file| file.length == 0) {
            file.append_record(&events::file_version())?;
        }
        let [train, valid] = events;
        Ok(Self { metrics: open(METRICS_FILE)?, train, valid })
    }

    /// Logs named numbers. Those that are not finite are left out, as JSON has no way to write them.
    pub fn line(&mut self, line: &Line, values: &[(&str, f64)]) -> Result<()> {
        #[derive(Serialize)]
        struct Whole<'a> {
            #[serde(flatten)]
            line: &'a Line,
            #[serde(flatten)]
            values: &'a BTreeMap<&'a str, f32>,
        }
        let values =
            values.iter().map(|&(name, value)| (name, value as f32)).filter(|(_, value)| value.is_finite()).collect();
        self.metrics.append((serde_json::to_string(&Whole { line, values: &values })? + "\n").as_bytes())?;
        let (file, prefix) = match line.split {
            Split::Train => (&mut self.train, ""),
            Split::Epoch => (&mut self.train, "epoch/"),
            Split::Valid => (&mut self.valid, ""),
        };
        file.append_record(&events::scalars(line.step, prefix, &values))
    }

    /// Logs validation audio and its spectrograms.
    pub fn clips(&mut self, step: u64, clips: &[Clip]) -> Result<()> {
        clips.iter().try_for_each(|clip| self.valid.append_record(&events::clip(step, clip)?))
    }

    /// Makes the logs durable, and gives their lengths.
    pub fn sync(&self) -> Result<BTreeMap<String, u64>> {
        let synced = |log: &Appender| {
            log.file.sync_data().map_err(|error| write_error(&log.path, error))?;
            Ok((log.name.to_owned(), log.length))
        };
        [&self.metrics, &self.train, &self.valid].into_iter().map(synced).collect()
    }
}

struct Appender {
    name: &'static str,
    path: PathBuf,
    file: File,
    length: u64,
}

impl Appender {
    fn open(dir: &Path, name: &'static str, length: u64) -> Result<Self> {
        let path = dir.join(name);
        let open = || -> io::Result<(File, u64)> {
            fs::create_dir_all(path.parent().unwrap_or(dir))?;
            let file = File::options().create(true).append(true).open(&path)?;
            let found = file.metadata()?.len();
            if found < length {
                note!("warning: {} has lost entries since the checkpoint; it goes on from here", path.display());
            }
            let length = length.min(found);
            file.set_len(length)?;
            Ok((file, length))
        };
        let (file, length) = open().map_err(|error| write_error(&path, error))?;
        Ok(Self { name, path, file, length })
    }

    fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.write_all(bytes).map_err(|error| write_error(&self.path, error))?;
        self.length += bytes.len() as u64;
        Ok(())
    }

    fn append_record(&mut self, event: &[u8]) -> Result<()> {
        let mut record = Vec::new();
        tfrecord::write_record(&mut record, event)?;
        self.append(&record)
    }
}
