//! Which part of a corpus's paths is the speaker: a folder, or a field of the files' names.
//!
//! The outermost part that tells files apart is the safe choice while all else nests in it: at worst it joins speakers,
//! which no split suffers from. Where an inner part recurs under several outer ones, as in `home/anna` and `studio/anna`
//! or in `anna/home` and `boris/home`, only the words tell the two apart. Without a known word, the choice is a guess.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::walk;
use crate::{Guess, SpeakerRule};

/// Names that order any corpus: splits, kinds of file, and TIMIT's dialect regions.
static STRUCTURE: LazyLock<Regex> = LazyLock::new(|| {
    whole_word(concat!(
        r"(train|training|dev|val|valid|validation|test|testing|eval)([-_](clean|other|set)([-_]?\d+)?)?",
        r"|wavs?(\d\d(_\w+)?)?|flac|mp3|ogg|audios?|clips|data|speech|clean|noisy|recordings|dr[1-8]",
    ))
});

/// Names that say when or how speech was recorded, and not whose it is.
static OCCASION: LazyLock<Regex> = LazyLock::new(|| {
    whole_word(concat!(
        r"(day|week|month|year|session|sess?|visit|round|run|take|rec|recording|batch|part|set|fold|dis[ck]|cd|vol",
        r"|mic|microphone|device|room|site|ch|channel|chapter)([-_ ]?\d+|[-_ ][a-z])?",
        r"|(mon|tues|wednes|thurs|fri|satur|sun)day|morning|afternoon|evening|(fe)?male",
        r"|(19|20)\d\d([-_.]\d\d?([-_.]\d\d?)?|[01]\d[0-3]\d)|\d\d?[-_.]\d\d?[-_.](19|20)\d\d",
    ))
});

/// Speakers' codes, as in VCTK, AISHELL and VoxCeleb.
static CODE: LazyLock<Regex> =
    LazyLock::new(|| whole_word(r"p\d{3}|s\d{4}|id\d{5}|(spkr?|speaker|talker|subject|actor|voice)[-_ ]?\d+"));

/// How many folders, and how many fields of a name, are looked at.
const DEPTH: usize = 3;

/// An outer part with fewer names than this gives way to an inner one that has more: few corpora have so few speakers.
const FEW_NAMES: usize = 6;

fn whole_word(pattern: &str) -> Regex {
    Regex::new(&format!("(?i)^({pattern})$")).expect("the pattern is constant")
}

/// A place in a path, counted from the left among the names that could be a speaker's.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Level {
    Folder(usize),
    Field(usize),
}

/// The names that one level has over a corpus.
struct Tally {
    level: Level,
    files: usize,
    /// For each name, a hash of the names left of it; `None` once those have varied.
    names: HashMap<String, Option<u64>>,
}

impl Tally {
    fn tells_files_apart(&self, all_files: usize) -> bool {
        let is_everywhere = self.files * 10 >= all_files * 9;
        match self.level {
            _ if self.names.len() < 2 => false,
            Level::Folder(0) => true,
            Level::Folder(_) => is_everywhere,
            Level::Field(_) => is_everywhere && self.files * 2 >= self.names.len() * 3,
        }
    }

    fn has_codes(&self) -> bool {
        self.names.keys().filter(|name| CODE.is_match(name)).count() * 10 >= self.names.len() * 9
    }

    fn has_numbers(&self) -> bool {
        self.names.keys().all(|name| name.bytes().all(|byte| byte.is_ascii_digit()))
    }

    fn recurs(&self) -> bool {
        self.names.values().filter(|outer| outer.is_none()).count() * 4 >= self.names.len()
    }
}

/// Finds speakers in the paths below one folder.
pub(super) struct Layout<'a> {
    root: &'a Path,
    /// Whether `root` lies below the folder that the user named.
    root_may_be_speaker: bool,
    /// Whether kinds of noise are sought, which may well be occasions.
    kinds: bool,
    level: Level,
    is_guess: bool,
    rival: Option<Level>,
}

impl<'a> Layout<'a> {
    /// Takes the outermost folder, until it has [studied](Self::study) the corpus.
    pub(super) fn new(root: &'a Path, root_may_be_speaker: bool, kinds: bool) -> Self {
        Self { root, root_may_be_speaker, kinds, level: Level::Folder(0), is_guess: false, rival: None }
    }

    pub(super) fn study(&mut self, paths: impl Iterator<Item = PathBuf>) {
        let (tallies, all_numbered) = self.tally(paths);
        if let Some(coded) = tallies.iter().find(|tally| tally.has_codes()) {
            self.level = coded.level;
            return;
        }
        let Some((outer, inner)) = tallies.split_first() else { return };
        let is_folder = |tally: &Tally| matches!(tally.level, Level::Folder(_));
        // In speakers' folders, names mostly tell what is said. Only names like `anna_01` may tell who says it.
        let is_rival = |tally: &&Tally| tally.recurs() && (is_folder(tally) || !is_folder(outer) || all_numbered);
        let (mut taken, mut rival) = (outer, inner.iter().find(is_rival));
        if let Some(inner) = rival.filter(|inner| inner.names.len() > outer.names.len() && !inner.has_numbers())
            && outer.names.len() < FEW_NAMES
        {
            (taken, rival) = (inner, Some(outer));
        }
        self.level = taken.level;
        self.rival = rival.map(|tally| tally.level);
        self.is_guess = rival.is_some() || !is_folder(taken);
    }

    /// The levels that tell files apart, outermost first, and whether every file's name ends in a number.
    fn tally(&self, paths: impl Iterator<Item = PathBuf>) -> (Vec<Tally>, bool) {
        let levels = (0..DEPTH).map(Level::Folder).chain((0..DEPTH).map(Level::Field));
        let mut tallies: Vec<_> = levels.map(|level| Tally { level, files: 0, names: HashMap::new() }).collect();
        let (mut files, mut all_numbered) = (0, true);
        for path in paths {
            files += 1;
            all_numbered &= stem(&path).ends_with(|last: char| last.is_ascii_digit());
            let (mut folders, mut fields) = (self.folders(&path), self.fields(&path).into_iter());
            let mut outer = DefaultHasher::new();
            for tally in &mut tallies {
                let name = if matches!(tally.level, Level::Folder(_)) { folders.next() } else { fields.next() };
                let Some(name) = name else { continue };
                let left = Some(outer.finish());
                name.hash(&mut outer);
                tally.files += 1;
                tally.names.entry(name).and_modify(|first| *first = first.filter(|_| *first == left)).or_insert(left);
            }
        }
        tallies.retain(|tally| tally.tells_files_apart(files));
        (tallies, all_numbered)
    }

    pub(super) fn speaker(&self, path: &Path) -> Option<String> {
        let root = || self.root.file_name().filter(|_| self.root_may_be_speaker).map(walk::text_of);
        self.name_at(self.level, path).or_else(|| root().filter(|name| self.may_be_speaker(name)))
    }

    /// The rule that gave `speaker` to the entry with this id and path.
    pub(super) fn rule(&self, id: &str, path: &Path, speaker: &str) -> SpeakerRule {
        match self.level {
            _ if self.is_guess => {
                let rival = self.rival.and_then(|level| self.name_at(level, path));
                SpeakerRule::Guess(Guess { id: id.into(), taken: speaker.into(), rival })
            }
            Level::Folder(_) => SpeakerRule::Folder,
            Level::Field(_) => SpeakerRule::Name,
        }
    }

    fn name_at(&self, level: Level, path: &Path) -> Option<String> {
        match level {
            Level::Folder(depth) => self.folders(path).nth(depth),
            Level::Field(depth) => self.fields(path).into_iter().nth(depth),
        }
    }

    fn folders(&self, path: &Path) -> impl Iterator<Item = String> {
        let below_root = path.parent().and_then(|folder| folder.strip_prefix(self.root).ok());
        below_root.into_iter().flatten().map(walk::text_of).filter(|name| self.may_be_speaker(name))
    }

    /// The fields of a file's name. The last one, which counts or names the utterance, is left out.
    fn fields(&self, path: &Path) -> Vec<String> {
        let stem = stem(path);
        let mut fields: Vec<_> = stem.split(['_', '-', ' ']).filter(|field| !field.is_empty()).collect();
        fields.pop();
        fields.into_iter().filter(|field| self.may_be_speaker(field)).map(str::to_owned).collect()
    }

    fn may_be_speaker(&self, name: &str) -> bool {
        name != ".." && !STRUCTURE.is_match(name) && (self.kinds || !OCCASION.is_match(name))
    }
}

fn stem(path: &Path) -> String {
    walk::without_extension(&walk::text_of(path.file_name().unwrap_or_default())).to_owned()
}
