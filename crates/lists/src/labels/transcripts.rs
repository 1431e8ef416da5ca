//! Transcripts: in one file, in LibriSpeech's `*.trans.txt`, or in a text file for each recording.

use std::io::Read;
use std::path::Path;

use super::Labels;
use crate::columns::{self, ID, PATH, TEXT};
use crate::sources::walk::{self, Found};
use crate::table::Header;
use crate::text_file::TextFile;
use crate::{Error, Options, keyed};

/// The most that a text file beside a recording may hold.
const MAX_BESIDE_BYTES: u64 = 16 << 20;

/// The fastest talkers reach about 35 letters a second.
const MAX_LETTERS_PER_S: f64 = 40.0;

/// Whether anybody could say `text` in this time. A second is added, for a tightly cut word or a tag such as `[noise]`.
pub fn transcript_fits(text: &str, seconds: f64) -> bool {
    let letters = |word: &str| word.chars().filter(|character| character.is_alphanumeric()).count().max(1);
    text.split_whitespace().map(letters).sum::<usize>() as f64 <= MAX_LETTERS_PER_S * (seconds + 1.0)
}

/// Reads transcripts from lines of `id text`, a table with a header, a JSON list, or a folder of text files.
pub fn read_transcripts(path: impl AsRef<Path>) -> Result<Labels<String>, Error> {
    let path = path.as_ref();
    let mut labels = Labels::default();
    if path.is_dir() {
        walk::walk(path, &mut |file, name, found| match found {
            Found::Chapter => read_chapter(file).map(|chapter| labels.0.extend(chapter.0)),
            Found::Transcript(stem) => read_beside(file).map(|text| drop(labels.0.insert(name[..stem].into(), text))),
            _ => Ok(()),
        })?;
        return Ok(labels);
    }
    let file = TextFile::open(path)?;
    if crate::sources::is_json(&file) {
        // Listing runs no command.
        let listing = crate::list_packed(path, &Options { allow_commands: true, ..Options::default() })?;
        return Ok(listing.entries.iter().filter_map(|entry| Some((entry.id, entry.text?))).collect());
    }
    let roles =
        |names: &[String]| columns::find(names, ID).or(columns::find(names, PATH)).zip(columns::find(names, TEXT));
    let header = Header::find(&file, |names| roles(names).is_some());
    let Some(((id, text), header)) = header.and_then(|header| Some((roles(&header.names)?, header))) else {
        return read_lines(file);
    };
    header.each_row(file, |place, cells| {
        let cells = cells.map_err(|detail| place.error(detail))?;
        labels.add(place, &cells[id], tidy(&cells[text]))
    })?;
    Ok(labels)
}

/// Reads one of LibriSpeech's `*.trans.txt`.
pub(crate) fn read_chapter(path: &Path) -> Result<Labels<String>, Error> {
    read_lines(TextFile::open(path)?)
}

fn read_lines(file: TextFile) -> Result<Labels<String>, Error> {
    let mut labels = Labels::default();
    // LJ Speech has `id|text|text with its numbers spelled out`.
    let take_last = keyed::separator(&file) == Some('|');
    keyed::each(file, |place, id, text| {
        let last = text.rsplit('|').find(|part| take_last && !part.trim().is_empty());
        labels.add(place, &id, tidy(last.unwrap_or(&text)))
    })?;
    Ok(labels)
}

/// Reads the text file that lies beside one recording.
pub(crate) fn read_beside(path: &Path) -> Result<String, Error> {
    let mut text = String::new();
    TextFile::open(path)?.take(MAX_BESIDE_BYTES).read_to_string(&mut text).map_err(Error::unreadable(path))?;
    if text.len() as u64 == MAX_BESIDE_BYTES {
        return Err(Error::in_file(path, format!("a transcript may have {} MB", MAX_BESIDE_BYTES >> 20)));
    }
    let text = tidy(&text);
    // TIMIT puts the first and the last sample in front.
    let timit = text.strip_prefix("0 ").and_then(|rest| rest.split_once(' '));
    let timit = timit.filter(|(last, _)| last.parse::<u32>().is_ok_and(|last| last > 8000));
    Ok(timit.map_or(&*text, |(_, words)| words).to_owned())
}

/// Words with one space between them. Fixed-width exports pad text with zeros, which HDF5 cannot store.
pub(crate) fn tidy(text: &str) -> String {
    let words = text.split(|character: char| character.is_whitespace() || character == '\0');
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}
