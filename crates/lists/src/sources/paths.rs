//! Finding the files that a list names.

use std::path::{Path, PathBuf};

use auricle_audio::Location;
use unicode_normalization::UnicodeNormalization;

use crate::Error;
use crate::entry::Fault;

/// Recipes keep their lists this many folders below where they run, as in `data/local/train`.
const FOLDERS_ABOVE: usize = 3;

/// Resolves a list's relative paths against the list.
pub(super) struct Paths {
    folder: PathBuf,
    /// Where else a path with a folder in it is sought: Kaldi and Lhotse write paths from where the recipe runs.
    others: Vec<PathBuf>,
}

impl Paths {
    pub(super) fn new(list: &Path) -> Result<Self, Error> {
        let list = std::path::absolute(list).map_err(Error::unreadable(list))?;
        let folder = list.parent().unwrap_or(&list).to_owned();
        let above = (1..=FOLDERS_ABOVE).filter_map(|up| folder.join("../".repeat(up)).canonicalize().ok());
        Ok(Self { others: above.chain(std::env::current_dir()).collect(), folder })
    }

    pub(super) fn exists(&self, written: &str) -> bool {
        self.search(written).is_some()
    }

    /// Where a file is. If it is nowhere, this is where it should be, and reading it will say that it is missing.
    pub(super) fn file(&self, written: &str) -> Result<Location, Fault> {
        if written.is_empty() || written.contains('\0') {
            return Err(("bad-line", "it names no audio file".into()));
        }
        let is_in_archive = || written.rsplit_once(".ark:").is_some_and(|(_, offset)| offset.parse::<u64>().is_ok());
        match self.search(written) {
            Some(path) => Ok(Location::File(path)),
            None if written.contains("://") && !written.starts_with("file://") => {
                Err(("unsupported", format!("`{written}` is an address; download the file")))
            }
            None if is_in_archive() => Err(("unsupported", format!("`{written}` lies in a Kaldi archive; unpack it"))),
            None => Ok(Location::File(self.folder.join(expanded(written)).components().collect())),
        }
    }

    /// A command, to be run in the folder from which its relative paths lead somewhere.
    pub(super) fn command(&self, line: &str) -> Location {
        let words = || line.split_whitespace().map(|word| Path::new(word.trim_matches(['"', '\''])));
        let fits = |folder: &&PathBuf| words().any(|word| word.is_relative() && folder.join(word).is_file());
        let directory = [&self.folder].into_iter().chain(&self.others).find(fits).unwrap_or(&self.folder);
        Location::Command { line: line.trim().to_owned(), directory: directory.clone() }
    }

    /// Files that come from macOS have the accents of their names apart from the letters, and lists mostly don't.
    fn search(&self, written: &str) -> Option<PathBuf> {
        self.search_spelling(written).or_else(|| {
            let spellings: [String; 2] = [written.nfd().collect(), written.nfc().collect()];
            spellings.iter().filter(|other| *other != written).find_map(|other| self.search_spelling(other))
        })
    }

    fn search_spelling(&self, written: &str) -> Option<PathBuf> {
        let found = |folder: &Path, path: &Path| Some(folder.join(path)).filter(|path| path.is_file());
        let path = found(&self.folder, Path::new(written)).or_else(|| {
            let path = expanded(written);
            // A bare name could mean an unrelated file elsewhere. Common Voice keeps them in `clips`.
            let others = if path.iter().count() > 1 || has_placeholder(written) { &self.others[..] } else { &[] };
            [&self.folder, &self.folder.join("clips")].into_iter().chain(others).find_map(|folder| found(folder, &path))
        });
        path.map(|path| path.components().collect())
    }
}

/// SpeechBrain's lists start their paths with `{data_root}` or `$data_root`.
fn has_placeholder(written: &str) -> bool {
    written
        .split_once('/')
        .is_some_and(|(first, _)| first.starts_with('$') || (first.starts_with('{') && first.ends_with('}')))
}

fn expanded(written: &str) -> PathBuf {
    let written = written.strip_prefix("file://").unwrap_or(written).replace('\\', "/");
    match written.split_once('/') {
        Some(("~", rest)) => std::env::home_dir().unwrap_or_default().join(rest),
        Some((_, rest)) if has_placeholder(&written) => rest.trim_start_matches('/').into(),
        _ => written.trim_start_matches("./").into(),
    }
}
