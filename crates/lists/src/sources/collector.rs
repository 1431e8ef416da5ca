//! What all sources share: ids where a list has none, speakers, order, and repeated ids.

use std::path::{Path, PathBuf};

use auricle_audio::Location;

use super::layout::Layout;
use super::speakers::Speakers;
use super::{Options, walk};
use crate::entry::Fault;
use crate::error::Place;
use crate::{Entries, Entry, Error, Form, Listing, SpeakerRule, Unlisted};

/// What a source's reader has found so far.
pub(super) struct Collector<'a> {
    source: &'a Path,
    pub(super) options: &'a Options,
    /// An empty id is made from the entry's path at the end.
    pub(super) entries: Entries,
    pub(super) rejected: Vec<Unlisted>,
    pub(super) strays: Vec<Unlisted>,
    /// Where the speakers that entries came with are from.
    pub(super) speakers: SpeakerRule,
    /// Whether the entries came in no order of the user's, so that their paths decide between repeated ids.
    pub(super) unordered: bool,
}

impl<'a> Collector<'a> {
    pub(super) fn new(source: &'a Path, options: &'a Options) -> Result<Self, Error> {
        options.speaker_pattern.as_deref().map(super::speakers::compile).transpose()?;
        let (entries, rejected, strays) = Default::default();
        Ok(Self { source, options, entries, rejected, strays, speakers: SpeakerRule::Unknown, unordered: false })
    }

    /// Takes what a line of a list gave.
    pub(super) fn take(&mut self, id: &str, place: Place, entry: Result<Entry, Fault>) -> Result<(), Error> {
        match entry {
            Ok(Entry { location: Location::Command { line, .. }, .. }) if !self.options.allow_commands => {
                Err(Error::CommandNotPermitted { place: place.to_string(), command: line })
            }
            Ok(entry) => {
                self.entries.push(&entry);
                Ok(())
            }
            Err(fault) => self.reject(id, place, fault),
        }
    }

    pub(super) fn reject(&mut self, id: &str, place: Place, fault: Fault) -> Result<(), Error> {
        let line = format!("line {}", place.1);
        self.rejected.push(Unlisted::new(if id.is_empty() { &line } else { id }, place, fault));
        Ok(())
    }

    pub(super) fn finish(mut self, form: Form) -> Result<Listing<Entries>, Error> {
        let mut found = std::mem::take(&mut self.entries);
        let root = common_folder(found.folders());
        if found.ids().any(str::is_empty) {
            let mut named = Entries::default();
            found.iter().for_each(|entry| named.push(&with_id(entry, &root)));
            found = named;
        }
        found.sort();
        let layout = Layout::new(&root, form == Form::Folder && root != self.source, self.options.kinds);
        let mut speakers = Speakers::new(self.options, &self.speakers, layout, &found)?;
        let mut rest = found.iter().peekable();
        while let Some(first) = rest.next() {
            let mut namesakes = vec![first];
            while let Some(next) = rest.next_if(|next| next.id == namesakes[0].id) {
                namesakes.push(next);
            }
            let mut entry = self.choose(namesakes);
            match speakers.assign(&mut entry) {
                Ok(()) => self.entries.push(&entry),
                Err(fault) => self.rejected.push(Unlisted::new(&entry.id, &entry.location, fault)),
            }
        }
        self.rejected.sort();
        self.strays.sort();
        let speakers = speakers.rule(found.ids().next())?;
        if self.entries.is_empty() {
            return Err(self.nothing_found());
        }
        self.entries.headerless = self.options.headerless;
        Ok(Listing { entries: self.entries, rejected: self.rejected, strays: self.strays, form, speakers })
    }

    /// Keeps the first entry of an id. A mere copy of it is no loss; any other is rejected.
    fn choose(&mut self, mut namesakes: Vec<Entry>) -> Entry {
        if self.unordered && namesakes.len() > 1 {
            namesakes.sort_by_cached_key(|entry| entry.location.to_string());
        }
        let kept = namesakes.remove(0);
        for other in namesakes {
            let (list, fault) = match other == kept {
                true => (&mut self.strays, ("listed-twice", "it is listed twice, and used once".to_owned())),
                false => (&mut self.rejected, ("repeated-id", format!("its id is already that of {}", kept.location))),
            };
            list.push(Unlisted::new(&other.id, &other.location, fault));
        }
        kept
    }

    fn nothing_found(&self) -> Error {
        let is_list =
            |stray: &&Unlisted| [".csv", ".tsv", ".json", ".jsonl", ".gz"].iter().any(|end| stray.id.ends_with(end));
        let detail = match (self.rejected.first(), self.strays.iter().find(is_list)) {
            (Some(first), _) => format!("nothing in it can be used; for example, {}: {}", first.place, first.detail),
            (None, Some(list)) => format!("it holds no audio; to read a list, name it, as in {}", list.place),
            (None, None) => "it holds no audio".to_owned(),
        };
        Error::in_file(self.source, detail)
    }
}

/// The deepest folder that holds all of `folders`.
fn common_folder(folders: &[PathBuf]) -> PathBuf {
    let shared = |a: PathBuf, b: PathBuf| a.iter().zip(&b).take_while(|(a, b)| a == b).map(|(part, _)| part).collect();
    folders.iter().cloned().reduce(shared).unwrap_or_default()
}

/// Gives an entry with no id the one that it would have in the folder `root`; a segment adds its times in milliseconds.
fn with_id(mut entry: Entry, root: &Path) -> Entry {
    if let (true, Location::File(path)) = (entry.id.is_empty(), &entry.location) {
        let name = walk::text_of(path.strip_prefix(root).unwrap_or(path).as_os_str());
        let whole = walk::without_extension(&name);
        entry.id = whole.to_owned();
        if entry.start_s > 0.0 || entry.duration_s.is_some() {
            let end = entry.duration_s.map(|duration_s| format!("{:08.0}", (entry.start_s + duration_s) * 1e3));
            entry.id += &format!("-{:08.0}-{}", entry.start_s * 1e3, end.as_deref().unwrap_or("end"));
        }
        if let Some(channel) = entry.channel.filter(|&channel| channel > 0) {
            entry.id += &format!("-ch{channel}");
        }
        entry.recording = (entry.id != whole).then(|| whole.to_owned());
    }
    entry
}
