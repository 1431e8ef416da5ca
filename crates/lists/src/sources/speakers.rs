//! Who speaks in each entry.

use std::path::Path;

use auricle_audio::Location;
use regex::Regex;

use super::{Options, walk};
use crate::entry::Fault;
use crate::{Entry, Error, SpeakerRule};

/// Folders that order a corpus and are nobody: splits, kinds of file, and TIMIT's dialect regions.
const NOT_A_SPEAKER: &str = concat!(
    r"(?i)^((train|training|dev|val|valid|validation|test|testing|eval)([-_](clean|other|set)([-_]?\d+)?)?",
    r"|wavs?(\d\d(_\w+)?)?|flac|mp3|ogg|audios?|clips|data|speech|clean|noisy|recordings|dr[1-8])$",
);

pub(super) fn compile(pattern: &str) -> Result<Regex, Error> {
    Regex::new(pattern).map_err(|error| {
        let cause = error.to_string().lines().last().unwrap_or_default().replace("error: ", "");
        Error::Pattern { pattern: pattern.to_owned(), detail: format!("is no regular expression: {cause}") }
    })
}

/// Gives entries their speakers: by the user's pattern, else as the source says, else by their folders.
pub(super) struct Speakers<'a> {
    pattern: Option<Regex>,
    given: SpeakerRule,
    /// The folder that holds all files, and whether it lies below the one that the user named.
    root: &'a Path,
    root_may_be_speaker: bool,
    not_a_speaker: Regex,
    /// The rule that has given a speaker so far.
    used: SpeakerRule,
}

impl<'a> Speakers<'a> {
    pub(super) fn new(
        options: &Options,
        given: &SpeakerRule,
        root: &'a Path,
        root_may_be_speaker: bool,
    ) -> Result<Self, Error> {
        Ok(Self {
            pattern: options.speaker_pattern.as_deref().map(compile).transpose()?,
            given: given.clone(),
            root,
            root_may_be_speaker,
            not_a_speaker: compile(NOT_A_SPEAKER)?,
            used: SpeakerRule::Unknown,
        })
    }

    pub(super) fn assign(&mut self, entry: &mut Entry) -> Result<(), Fault> {
        if let Some(pattern) = &self.pattern {
            let found = pattern
                .captures(&entry.id)
                .and_then(|groups| groups.name("speaker").or(groups.get(1)).or(groups.get(0)));
            let found = found.filter(|found| !found.is_empty());
            let unmatched = || ("no-speaker", format!("the speaker pattern `{pattern}` does not match its id"));
            entry.speaker = Some(found.ok_or_else(unmatched)?.as_str().to_owned());
            self.used = SpeakerRule::Pattern(pattern.to_string());
        } else if self.given != SpeakerRule::Unknown {
            self.used = self.given.clone();
        } else if let Location::File(path) = &entry.location {
            if let Some(speaker) = librispeech(path) {
                entry.speaker = Some(speaker.to_owned());
                if self.used == SpeakerRule::Unknown {
                    self.used = SpeakerRule::LibriSpeech;
                }
            } else if let Some(speaker) = self.by_folder(path) {
                (entry.speaker, self.used) = (Some(speaker), SpeakerRule::Folder);
            }
        }
        Ok(())
    }

    /// The outermost folder that can be a speaker. Erring outwards joins speakers, which no split suffers from; erring
    /// inwards would put one speaker on both sides of it.
    fn by_folder(&self, path: &Path) -> Option<String> {
        let folders = path.parent()?.strip_prefix(self.root).ok()?.iter();
        let root = self.root.file_name().filter(|_| self.root_may_be_speaker);
        folders.chain(root).map(walk::text_of).find(|name| name != ".." && !self.not_a_speaker.is_match(name))
    }

    pub(super) fn rule(self, some_id: Option<&str>) -> Result<SpeakerRule, Error> {
        match (self.pattern, some_id) {
            (Some(pattern), Some(id)) if self.used == SpeakerRule::Unknown => {
                Err(Error::Pattern { pattern: pattern.to_string(), detail: format!("matches no id; one is `{id}`") })
            }
            _ => Ok(self.used),
        }
    }
}

/// The speaker of `19/198/19-198-0001.flac`, or of LibriTTS's `19/198/19_198_000001_000000.wav`.
fn librispeech(path: &Path) -> Option<&str> {
    let mut parts = path.file_name()?.to_str()?.splitn(3, ['-', '_']);
    let (speaker, chapter, _) = (parts.next()?, parts.next()?, parts.next()?);
    let folder = path.parent()?;
    // The speaker's own folder may be the one that the program runs in.
    let above = folder.parent()?.file_name();
    (folder.file_name()? == chapter && above.is_none_or(|above| above == speaker)).then_some(speaker)
}
