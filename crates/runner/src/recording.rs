//! One recording, or a list's part of one.

use std::io::IsTerminal;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use auricle_audio::{Channel, Location, MonoReader, Note, Reader, Selection};
use auricle_lists::{Entry, safe_path};
use auricle_stage::fingerprint::{self, Fingerprint};
use auricle_stage::usage;

use crate::args::{is_dash, is_stream, real_path};
use crate::utterance::Utterance;

/// What is doubtful about a recording whose result was made all the same.
pub type Warnings = Vec<String>;

/// A reader's notes as warnings.
pub fn warnings(notes: Vec<Note>) -> Warnings {
    notes.iter().map(Note::to_string).collect()
}

/// What a command works on. Standard input is the file `-`.
#[derive(Clone)]
pub struct Recording {
    /// As it was listed.
    pub entry: Entry,
    /// Its id as one field of RTTM, CTM and Kaldi's files. No other recording of the run has it.
    pub key: String,
    /// Whatever else its results depend on, such as a transcript. They are made again when this changes.
    pub context: String,
    /// Shared by the segments of one file, which is then hashed once.
    pub(crate) file_hash: Arc<OnceLock<Option<String>>>,
}

impl Recording {
    /// Its result of this kind, within a folder.
    pub fn result_name(&self, extension: &str) -> String {
        format!("{}.{extension}", safe_path(&self.entry.id).display())
    }

    /// Its file, unless it comes from a command or a stream.
    pub fn file(&self) -> Option<&Path> {
        match &self.entry.location {
            Location::File(path) if !is_stream(path) => Some(path),
            _ => None,
        }
    }

    /// Opens the whole of what it is a part of.
    pub fn reader(&self) -> Result<Reader> {
        match &self.entry.location {
            Location::File(path) if is_dash(path) && std::io::stdin().is_terminal() => {
                Err(usage("IN is -, but standard input is a terminal. Pipe audio into it, or name a file."))
            }
            Location::File(path) if is_dash(path) => {
                Ok(Reader::from_stream("standard input", std::io::stdin(), self.entry.headerless)?)
            }
            _ => Ok(self.entry.reader()?),
        }
    }

    /// Opens it as one channel at `rate_hz`.
    pub fn mono(&self, rate_hz: u32) -> Result<MonoReader> {
        let Entry { start_s, duration_s, channel, .. } = self.entry;
        let channel = channel.map_or_else(Channel::default, Channel::Only);
        Ok(MonoReader::new(self.reader()?, rate_hz, Selection { start_s, duration_s, channel })?)
    }

    /// What tells an edit of this recording from another recording with its id. A stream may be any.
    pub(crate) fn origin(&self) -> Option<String> {
        match &self.entry.location {
            Location::File(_) => Some(real_path(self.file()?).display().to_string()),
            Location::Command { line, directory } => Some(format!("{line} | in {}", directory.display())),
        }
    }
}

impl Utterance for Recording {
    fn id(&self) -> &str {
        &self.entry.id
    }

    fn content(&self) -> Option<String> {
        let file_hash = self.file_hash.get_or_init(|| fingerprint::of_file(self.file()?).ok()).as_ref()?;
        let Entry { start_s, duration_s, channel, headerless, .. } = self.entry;
        let part = serde_json::json!([start_s, duration_s, channel, headerless]).to_string();
        Some(Fingerprint::default().add(file_hash).add(part).add(&self.key).add(&self.context).finish())
    }
}
