//! What a user names as a table: a data directory, a file, or a file after `ark:` or `scp:`.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use crate::script::Line;

/// The features of a data directory.
pub const FEATURES_FILE: &str = "feats.scp";

/// A table's file.
pub enum Specifier {
    Archive(PathBuf),
    Script(PathBuf),
}

impl Specifier {
    pub fn new(given: &Path) -> Self {
        Self::explicit(given).unwrap_or_else(|| match given.extension() {
            _ if given.is_dir() => Self::Script(given.join(FEATURES_FILE)),
            Some(extension) if extension.eq_ignore_ascii_case("scp") => Self::Script(given.into()),
            _ => Self::Archive(given.into()),
        })
    }

    /// Kaldi's options, as in `ark,s,cs:FILE`, say what may be assumed of a file. Nothing is assumed here.
    fn explicit(given: &Path) -> Option<Self> {
        let (options, path) = given.to_str().filter(|_| !given.exists())?.split_once(':')?;
        options.split(',').find_map(|option| match option {
            "ark" => Some(Self::Archive(path.into())),
            "scp" => Some(Self::Script(path.into())),
            _ => None,
        })
    }
}

/// Whether `given` looks like features, and not like audio or a list of it.
pub fn names_features(given: &Path) -> bool {
    let is_archive = |path: &str| [".ark", ".ark.gz", ".mat"].iter().any(|end| path.to_lowercase().ends_with(end));
    let points_into_one = |script: &Path| {
        let first = BufReader::new(File::open(script).ok()?.take(1 << 16)).lines().next()?.ok()?;
        Line::parse(&first).ok().map(|line| line.offset > 0 || is_archive(line.path))
    };
    Specifier::explicit(given).is_some()
        || match Specifier::new(given) {
            Specifier::Archive(path) => is_archive(&path.to_string_lossy()),
            Specifier::Script(path) if path.ends_with(FEATURES_FILE) => path.exists(),
            Specifier::Script(path) => !path.ends_with("wav.scp") && points_into_one(&path) == Some(true),
        }
}
