//! Files whose lines are an id and a value, as Kaldi's `text`, `utt2spk` and `wav.scp`.

use std::collections::HashMap;
use std::path::Path;

use crate::Error;
use crate::error::Place;
use crate::table::{SEPARATORS, unquoted};
use crate::text_file::TextFile;

/// What stands between id and value in a file; `None` is white space. Only with tabs may ids hold spaces.
pub(crate) fn separator(file: &TextFile) -> Option<char> {
    let lines = || file.head.iter().map(|(_, line)| line).filter(|line| !is_comment(line));
    let fits = |separator: char| {
        let splits = |line: &String| {
            line.split_once(separator).map(|(id, value)| match separator {
                '\t' => true,
                // Colons occur inside ids.
                ':' if !value.is_empty() && !value.starts_with(' ') => false,
                _ => id.starts_with('"') || !id.trim().contains(char::is_whitespace),
            })
        };
        // An id may stand alone, with no value.
        lines().all(|line| splits(line).unwrap_or(!line.contains(char::is_whitespace)))
            && lines().any(|line| splits(line) == Some(true))
    };
    let first_use = |&separator: &char| (separator != '\t', lines().find_map(|line| line.find(separator)));
    SEPARATORS.into_iter().chain([':']).filter(|&separator| fits(separator)).min_by_key(first_use)
}

/// A line's id and its value, which may be empty.
pub(crate) fn split(line: &str, separator: Option<char>) -> (String, String) {
    match separator.and_then(|separator| line.split_once(separator)) {
        Some((id, value)) => (unquoted(id), unquoted(value)),
        None => {
            let (id, value) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
            (id.to_owned(), value.trim().to_owned())
        }
    }
}

pub(crate) fn is_comment(line: &str) -> bool {
    line == "#" || line.starts_with("# ") || line.starts_with(";;")
}

/// Calls `take` with each line's id and value.
pub(crate) fn each(
    file: TextFile,
    mut take: impl FnMut(Place, String, String) -> Result<(), Error>,
) -> Result<(), Error> {
    let separator = separator(&file);
    file.each_line(|place, line| {
        let (id, value) = split(line, separator);
        if is_comment(line) { Ok(()) } else { take(place, id, value) }
    })
}

/// The first value of each id, or none at all if there is no such file.
pub(crate) fn read_optional(path: &Path) -> Result<HashMap<Box<str>, Box<str>>, Error> {
    let mut values = HashMap::new();
    if path.is_file() {
        each(TextFile::open(path)?, |_, id, value| {
            values.entry(id.into()).or_insert(value.into());
            Ok(())
        })?;
    }
    Ok(values)
}
