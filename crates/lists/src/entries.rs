//! Many entries in little memory.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use auricle_audio::{Headerless, Location};

use crate::Entry;

/// UTF-8 never holds these bytes.
const END: u8 = 0xff;
const ABSENT: u8 = 0xfe;

/// Entries packed into one buffer, with each folder stored once: an entry takes its text and about 30 bytes.
#[derive(Debug, Clone, Default)]
pub struct Entries {
    /// For each entry: its fields as text, each followed by [`END`]; then its file name, followed by a zero.
    bytes: Vec<u8>,
    starts: Vec<usize>,
    folders: Vec<PathBuf>,
    folder_numbers: HashMap<PathBuf, usize>,
    /// It is the same for all.
    pub(crate) headerless: Option<Headerless>,
}

impl Entries {
    /// How many there are.
    pub fn len(&self) -> usize {
        self.starts.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.starts.is_empty()
    }

    /// The entry at `index`.
    pub fn get(&self, index: usize) -> Option<Entry> {
        self.starts.get(index).map(|&start| self.unpack(start))
    }

    /// The entry with this id.
    pub fn find(&self, id: &str) -> Option<Entry> {
        self.get(self.starts.binary_search_by(|&start| id_at(&self.bytes, start).cmp(id)).ok()?)
    }

    /// The entries, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Entry> {
        self.starts.iter().map(|&start| self.unpack(start))
    }

    /// The ids, in order.
    pub fn ids(&self) -> impl ExactSizeIterator<Item = &str> {
        self.starts.iter().map(|&start| id_at(&self.bytes, start))
    }

    pub(crate) fn push(&mut self, entry: &Entry) {
        let (folder, name, command) = match &entry.location {
            Location::File(path) => match path.parent().zip(path.file_name()) {
                Some((folder, name)) => (folder, name, None),
                None => (Path::new(""), path.as_os_str(), None),
            },
            Location::Command { line, directory } => (&**directory, OsStr::new(""), Some(line)),
        };
        let folder = self.folder_numbers.get(folder).copied().unwrap_or_else(|| {
            self.folder_numbers.insert(folder.to_owned(), self.folders.len());
            self.folders.push(folder.to_owned());
            self.folders.len() - 1
        });
        self.starts.push(self.bytes.len());
        for field in [
            Some(&entry.id),
            entry.speaker.as_ref(),
            entry.recording.as_ref(),
            entry.text.as_ref(),
            command,
            Some(&entry.start_s.to_string()),
            entry.duration_s.map(|duration_s| duration_s.to_string()).as_ref(),
            entry.channel.map(|channel| channel.to_string()).as_ref(),
            entry.file_channel.map(|channel| channel.to_string()).as_ref(),
            Some(&folder.to_string()),
        ] {
            self.bytes.extend_from_slice(field.map_or(&[ABSENT], |text| text.as_bytes()));
            self.bytes.push(END);
        }
        self.bytes.extend(name.as_bytes().iter().chain(&[0]));
    }

    fn unpack(&self, start: usize) -> Entry {
        let mut rest = &self.bytes[start..];
        let [id, speaker, recording, text, command, start_s, duration_s, channel, file_channel, folder] =
            std::array::from_fn(|_| str::from_utf8(take_until(&mut rest, END)).ok());
        let folder = &self.folders[folder.and_then(|number| number.parse::<usize>().ok()).expect("it was packed")];
        Entry {
            id: id.unwrap_or_default().to_owned(),
            speaker: speaker.map(str::to_owned),
            location: match command {
                Some(line) => Location::Command { line: line.to_owned(), directory: folder.clone() },
                None => Location::File(folder.join(OsStr::from_bytes(take_until(&mut rest, 0)))),
            },
            recording: recording.map(str::to_owned),
            start_s: start_s.and_then(|number| number.parse().ok()).unwrap_or(0.0),
            duration_s: duration_s.and_then(|number| number.parse().ok()),
            channel: channel.and_then(|number| number.parse().ok()),
            file_channel: file_channel.and_then(|number| number.parse().ok()),
            text: text.map(str::to_owned),
            headerless: self.headerless,
        }
    }

    /// Sorts by id. Entries of one id keep their order.
    pub(crate) fn sort(&mut self) {
        let bytes = &self.bytes;
        self.starts.sort_unstable_by_key(|&start| (take_until(&mut &bytes[start..], END), start));
    }

    /// The folders that hold the files, or in which the commands run.
    pub(crate) fn folders(&self) -> &[PathBuf] {
        &self.folders
    }
}

fn take_until<'a>(bytes: &mut &'a [u8], end: u8) -> &'a [u8] {
    let (field, rest) = bytes.split_at(bytes.iter().position(|&byte| byte == end).expect("every field is ended"));
    *bytes = &rest[1..];
    field
}

fn id_at(bytes: &[u8], start: usize) -> &str {
    str::from_utf8(take_until(&mut &bytes[start..], END)).expect("an id is text")
}
