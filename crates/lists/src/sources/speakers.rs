//! Who speaks in each entry.

use std::collections::HashMap;
use std::path::Path;

use auricle_audio::Location;
use regex::Regex;
use unicode_normalization::UnicodeNormalization;

use super::Options;
use super::layout::Layout;
use crate::entry::Fault;
use crate::{Entries, Entry, Error, SpeakerRule};

pub(super) fn compile(pattern: &str) -> Result<Regex, Error> {
    Regex::new(pattern).map_err(|error| {
        let cause = error.to_string().lines().last().unwrap_or_default().replace("error: ", "");
        Error::Pattern { pattern: pattern.to_owned(), detail: format!("is no regular expression: {cause}") }
    })
}

/// Gives entries their speakers: by the user's pattern, else as the source says, else by their paths.
pub(super) struct Speakers<'a> {
    pattern: Option<Regex>,
    given: SpeakerRule,
    layout: Layout<'a>,
    /// The rule that has given a speaker so far.
    used: SpeakerRule,
    /// The first spelling of each speaker. `None` for kinds of noise.
    spellings: Option<HashMap<String, String>>,
}

impl<'a> Speakers<'a> {
    pub(super) fn new(
        options: &Options,
        given: &SpeakerRule,
        mut layout: Layout<'a>,
        all: &Entries,
    ) -> Result<Self, Error> {
        let pattern = options.speaker_pattern.as_deref().map(compile).transpose()?;
        if pattern.is_none() && *given == SpeakerRule::Unknown && !options.kinds {
            layout.study(all.iter().filter_map(|entry| match entry.location {
                Location::File(path) if librispeech(&path).is_none() => Some(path),
                _ => None,
            }));
        }
        let spellings = (!options.kinds).then(HashMap::new);
        Ok(Self { pattern, given: given.clone(), layout, used: SpeakerRule::Unknown, spellings })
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
            } else if let Some(speaker) = self.layout.speaker(path) {
                if matches!(self.used, SpeakerRule::Unknown | SpeakerRule::LibriSpeech) {
                    self.used = self.layout.rule(&entry.id, path, &speaker);
                }
                entry.speaker = Some(speaker);
            }
        }
        // Taken for two speakers, `Anna` and `anna` could land on both sides of a split.
        if let (Some(spellings), Some(speaker)) = (&mut self.spellings, &mut entry.speaker) {
            let plain = speaker.trim_end_matches('.').nfkc().flat_map(char::to_lowercase).collect();
            speaker.clone_from(spellings.entry(plain).or_insert_with(|| speaker.clone()));
        }
        Ok(())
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
