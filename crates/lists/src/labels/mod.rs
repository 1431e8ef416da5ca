//! What files say about utterances, and which utterance each label means.

mod conditions;
mod probabilities;
mod spans;
mod transcripts;

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use unicode_normalization::UnicodeNormalization;

pub use conditions::{Conditions, read_conditions};
pub use probabilities::{SpeechProbability, read_probabilities};
pub use spans::{Span, read_ctm, read_rttm};
pub(crate) use transcripts::{read_beside, read_chapter, tidy};
pub use transcripts::{read_transcripts, transcript_fits};

use crate::Error;
use crate::error::Place;
use crate::keys::{escaped, underscored};

/// Labels, under the names that their file gives the utterances.
#[derive(Debug, Clone, PartialEq)]
pub struct Labels<T>(BTreeMap<String, T>);

impl<T> Default for Labels<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T> FromIterator<(String, T)> for Labels<T> {
    fn from_iter<I: IntoIterator<Item = (String, T)>>(labels: I) -> Self {
        Self(labels.into_iter().collect())
    }
}

impl<T> Labels<T> {
    /// How many utterances are named.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether none are.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The names and their labels, in the order of the names.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &T)> {
        self.0.iter().map(|(name, label)| (name.as_str(), label))
    }

    /// Matches the labels to all the `ids` of a source. A name fits an id if they are equal, with or without an audio
    /// extension. Else it fits if they differ only by `_` for a space or by how accents are stored, or if one is the end
    /// of the other's path, as the stem `a` is of `anna/a`, and that is so for no other id or name.
    pub fn matcher(&self, ids: impl IntoIterator<Item = impl AsRef<str>>) -> Matcher<'_, T> {
        let plain: Vec<_> = self.0.keys().map(|name| (name.as_str(), plain_path(name))).collect();
        let keys: Vec<_> = plain.iter().map(|(name, path)| (*name, loose(path))).collect();
        let by_path = sole_names(plain.iter().map(|(name, path)| (&**path, *name)));
        let by_key = sole_names(keys.iter().map(|(name, key)| (&**key, *name)));
        let by_end = sole_names(keys.iter().flat_map(|(name, key)| ends(key).map(move |end| (end, *name))));
        let mut matcher = Matcher { labels: self, names: HashMap::new(), claims: HashMap::new() };
        for id in ids {
            let id = id.as_ref();
            let key = loose(id);
            let exact = self.0.get_key_value(id).map(|(name, _)| name.as_str());
            let equal = exact.or_else(|| *by_path.get(id).or_else(|| by_path.get(&*escaped(id)))?);
            let alike =
                || by_key.get(&*key).or(by_end.get(&*key)).or_else(|| ends(&key).find_map(|end| by_key.get(end)));
            let Some(name) = equal.or_else(|| *alike()?) else { continue };
            if exact.is_some() || matcher.names.insert(id.into(), (name, equal.is_some())).is_none() {
                *matcher.claims.entry(name).or_default() += 1;
            }
        }
        matcher
    }
}

/// For each spelling, the only name that has it; `None` where several do.
fn sole_names<'s, 'n>(spellings: impl Iterator<Item = (&'s str, &'n str)>) -> HashMap<&'s str, Option<&'n str>> {
    let mut names = HashMap::new();
    for (spelling, name) in spellings {
        names.entry(spelling).and_modify(|only| *only = None).or_insert(Some(name));
    }
    names
}

impl<T: PartialEq> Labels<T> {
    /// A name may come twice, but not with two labels.
    fn add(&mut self, place: Place, name: &str, label: T) -> Result<(), Error> {
        if self.0.get(name).is_some_and(|earlier| *earlier != label) {
            return Err(place.error(format!("`{name}` came before with something else; keep one of the two lines")));
        }
        self.0.insert(name.to_owned(), label);
        Ok(())
    }
}

/// Labels, matched to the ids of one source.
#[derive(Debug, Clone)]
pub struct Matcher<'a, T> {
    labels: &'a Labels<T>,
    /// For ids that are not names themselves: the name that fits, and whether only its spelling differs.
    names: HashMap<Box<str>, (&'a str, bool)>,
    /// How many ids each name fits.
    claims: HashMap<&'a str, usize>,
}

impl<'a, T> Matcher<'a, T> {
    /// The label of an id.
    pub fn get(&self, id: &str) -> Option<&'a T> {
        let name = match self.names.get(id) {
            Some(&(name, equal)) if equal || self.claims[name] == 1 => name,
            _ => id,
        };
        self.labels.0.get(name)
    }

    /// The names that fit no id.
    pub fn unused(&self) -> impl Iterator<Item = &'a str> {
        self.labels.0.keys().map(String::as_str).filter(|name| !self.claims.contains_key(name))
    }
}

/// A name as an id would have it: with forward slashes, and without `./` or an audio extension.
fn plain_path(name: &str) -> String {
    let stem = name.rsplit_once('.').filter(|_| auricle_audio::has_audio_extension(Path::new(name)));
    stem.map_or(name, |(stem, _)| stem).replace('\\', "/").trim_start_matches("./").to_owned()
}

/// One spelling for those that mean the same. macOS stores the accents of a file's name apart from their letters.
fn loose(path: &str) -> Cow<'_, str> {
    if path.is_ascii() { underscored(path) } else { underscored(path).nfc().collect::<String>().into() }
}

/// `b/c` and then `c`, for `a/b/c`.
fn ends(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(slash, _)| &path[slash + 1..])
}
