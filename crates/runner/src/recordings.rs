//! The recordings that `IN` names.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use auricle_audio::Location;
use auricle_lists::{Entry, Form, Keys, Options, Unlisted};

use crate::args::{RunArgs, is_stream};
use crate::recording::Recording;

/// The files of a Kaldi data directory that listing reads.
const KALDI_FILES: [&str; 5] = ["wav.scp", "segments", "text", "utt2spk", "spk2utt"];

/// What was found, and what was rejected unread.
pub struct Recordings {
    /// In the order of their ids.
    pub found: Vec<Recording>,
    pub(crate) rejected: Vec<Unlisted>,
    form: Form,
}

impl Recordings {
    /// Lists a file, a folder, a list or a stream.
    pub fn list(args: &RunArgs) -> Result<Self> {
        let headerless = args.raw.headerless();
        if is_stream(&args.source) && !args.source.is_dir() {
            let entry = Entry { headerless, ..Entry::new("stdin", Location::File(args.source.clone())) };
            return Ok(Self { found: with_keys(vec![entry]), rejected: Vec::new(), form: Form::File });
        }
        let options = Options { allow_commands: args.allow_commands, headerless, ..Options::default() };
        let listing = auricle_lists::list(&args.source, &options)?;
        Ok(Self { found: with_keys(listing.entries), rejected: listing.rejected, form: listing.form })
    }

    /// The recording, if `IN` is neither a folder nor a list.
    pub fn single(&self) -> Option<&Recording> {
        self.found.first().filter(|_| self.form == Form::File)
    }

    /// Gives `visit` every file that was or will be read for them, and those of the rejects.
    pub(crate) fn for_each_file(&self, source: &Path, mut visit: impl FnMut(&Path)) {
        self.found.iter().filter_map(Recording::file).for_each(&mut visit);
        self.rejected.iter().for_each(|reject| visit(Path::new(&reject.place)));
        if self.form == Form::Kaldi {
            let folder = if source.is_dir() { source } else { source.parent().unwrap_or(source) };
            KALDI_FILES.iter().for_each(|name| visit(&folder.join(name)));
        }
    }

    /// Whether a list has lines that could not be understood, and so may name any audio file.
    pub(crate) fn has_rejected_lines(&self) -> bool {
        self.form != Form::Folder && self.rejected.iter().any(|reject| !Path::new(&reject.place).exists())
    }

    /// Takes earlier results out of a folder's listing. A recording that one of them had pushed aside comes back.
    pub(crate) fn leave_out(&mut self, is_result: impl Fn(&Path) -> bool) {
        if self.form != Form::Folder {
            return;
        }
        let is_namesake = |reject: &Unlisted| reject.reason == "repeated-id";
        self.rejected.retain(|reject| !(is_namesake(reject) && is_result(Path::new(&reject.place))));
        let mut entries = Vec::new();
        for recording in std::mem::take(&mut self.found) {
            if !recording.file().is_some_and(&is_result) {
                entries.push((recording.entry, recording.context));
            } else if let Some(at) =
                self.rejected.iter().position(|reject| is_namesake(reject) && reject.id == recording.entry.id)
            {
                let location = Location::File(self.rejected.remove(at).place.into());
                entries.push((Entry { location, ..recording.entry }, recording.context));
            }
        }
        let (entries, contexts): (Vec<_>, Vec<_>) = entries.into_iter().unzip();
        self.found = with_keys(entries);
        self.found.iter_mut().zip(contexts).for_each(|(recording, context)| recording.context = context);
    }
}

fn with_keys(entries: Vec<Entry>) -> Vec<Recording> {
    let distinct = Keys::new(entries.iter().map(|entry| &*entry.id));
    let keys: Vec<_> = entries.iter().map(|entry| distinct.get(&entry.id).into_owned()).collect();
    let mut hashes_of_segmented_files = HashMap::new();
    let recording = |(entry, key): (Entry, String)| {
        let file_hash = match entry.duration_s {
            Some(_) => Arc::clone(hashes_of_segmented_files.entry(entry.location.clone()).or_default()),
            None => Arc::default(),
        };
        Recording { entry, key, context: String::new(), file_hash }
    };
    entries.into_iter().zip(keys).map(recording).collect()
}
