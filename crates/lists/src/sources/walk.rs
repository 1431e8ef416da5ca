//! Walking a folder, through links but never in circles, and without holding its file names.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use auricle_audio::{has_audio_extension, is_audio};

use crate::Error;
use crate::entry::Fault;

/// What a file is.
pub(crate) enum Found {
    /// Audio by its name or its content. A broken file with an audio name is rejected later, not passed over.
    Audio,
    /// One of LibriSpeech's `*.trans.txt`.
    Chapter,
    /// Maybe the text of one recording, whose id is the start of the name, of this length.
    Transcript(usize),
    /// No utterance.
    Stray(Fault),
    /// A folder that cannot be read.
    Lost(Fault),
}

/// Takes a file's path, its path below the root as text, and what it is.
type Visit<'a> = &'a mut dyn FnMut(&Path, &str, Found) -> Result<(), Error>;

/// Visits every file below `root`, in no set order.
pub(crate) fn walk(root: &Path, visit: Visit) -> Result<(), Error> {
    let real_root = root.canonicalize().map_err(Error::unreadable(root))?;
    let mut seen = HashSet::new();
    let mut folders = vec![(root.to_owned(), String::new())];
    while let Some((folder, prefix)) = folders.pop() {
        let items = match prefix.is_empty() {
            true => Ok(fs::read_dir(root).map_err(Error::unreadable(root))?),
            false => enter(&folder, &real_root, &mut seen),
        };
        let items = match items {
            Ok(items) => items,
            Err(found) => {
                visit(&folder, &prefix, found)?;
                continue;
            }
        };
        let known = folders.len();
        for item in items {
            let item = item.map_err(Error::unreadable(&folder))?;
            let (path, name) = (item.path(), format!("{prefix}{}", text_of(&item.file_name())));
            let kind = item
                .file_type()
                .and_then(|kind| if kind.is_symlink() { Ok(path.metadata()?.file_type()) } else { Ok(kind) });
            match kind {
                _ if is_hidden(&item.file_name()) => visit(&path, &name, stray("hidden", "it is hidden"))?,
                Ok(kind) if kind.is_dir() => folders.push((path, name + "/")),
                Ok(kind) if kind.is_file() => visit(&path, &name, classify(&path, &name))?,
                Ok(_) => visit(&path, &name, stray("not-audio", "it is no regular file"))?,
                Err(_) if has_audio_extension(&path) => visit(&path, &name, Found::Audio)?,
                Err(error) => visit(&path, &name, stray("broken-link", &format!("it leads nowhere ({error})")))?,
            }
        }
        // In the order of their names, so that the same one of two links to a folder wins on every system.
        folders[known..].sort_by(|a, b| b.0.cmp(&a.0));
    }
    Ok(())
}

/// Opens a folder, unless it leads back up or would give the same recordings under second ids.
fn enter(folder: &Path, real_root: &Path, seen: &mut HashSet<PathBuf>) -> Result<fs::ReadDir, Found> {
    let lost = |error: io::Error| Found::Lost(("unreadable", format!("the folder cannot be read ({error})")));
    let real = folder.canonicalize().map_err(lost)?;
    let listed_anyway = || real.strip_prefix(real_root).is_ok_and(|inside| !inside.iter().any(is_hidden));
    if real_root.starts_with(&real) || (folder.is_symlink() && listed_anyway()) || !seen.insert(real.clone()) {
        return Err(stray("link-loop", &format!("it leads to {}, which is or holds a listed folder", real.display())));
    }
    fs::read_dir(folder).map_err(lost)
}

fn is_hidden(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".") || name == "__MACOSX" || name == "@eaDir"
}

fn stray(reason: &'static str, detail: &str) -> Found {
    Found::Stray((reason, detail.to_owned()))
}

fn classify(path: &Path, name: &str) -> Found {
    let stem_before = |end: &str| {
        let stem = name.len().checked_sub(end.len())?;
        name.get(stem..)?.eq_ignore_ascii_case(end).then_some(stem)
    };
    if has_audio_extension(path) || is_audio(path).unwrap_or(false) {
        Found::Audio
    } else if stem_before(".trans.txt").is_some() {
        Found::Chapter
    } else {
        let stem = stem_before(".normalized.txt").or_else(|| stem_before(".txt"));
        stem.map_or_else(|| stray("not-audio", "it is not audio"), Found::Transcript)
    }
}

/// A path as text. Bytes that are not UTF-8 become `%XX`, so that different names stay different.
pub(super) fn text_of(path: &OsStr) -> String {
    let mut text = String::new();
    for chunk in path.as_encoded_bytes().utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().map(|byte| format!("%{byte:02X}")));
    }
    text
}

/// A relative path without its extension. The end of `take.001` or `Dr. Smith` is no extension.
pub(super) fn without_extension(name: &str) -> &str {
    match name.rsplit_once('.') {
        Some((stem, end))
            if !stem.is_empty()
                && !stem.ends_with('/')
                && end.bytes().all(|byte| byte.is_ascii_alphanumeric())
                && end.bytes().any(|byte| byte.is_ascii_alphabetic()) =>
        {
            stem
        }
        _ => name,
    }
}
