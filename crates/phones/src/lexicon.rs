//! Pronunciation lexicons: Kaldi's `lexicon.txt` and `lexiconp.txt`, CMUdict, and tables from a spreadsheet.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use auricle_stage::{cache, text, versioned};

use crate::lexicon_rows::{self, number};
use crate::words::fold;

/// How a stored lexicon starts. Its version follows.
const STORED_MARK: &str = ";;; Auricle lexicon, format_version ";
const FORMAT_VERSION: u32 = 1;

/// One pronunciation for each word: the likeliest where the file gives probabilities, else the first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lexicon {
    /// Folded words, and their phones with single spaces between.
    words: BTreeMap<String, String>,
}

impl Lexicon {
    /// Where set-up puts CMUdict.
    pub fn default_path() -> PathBuf {
        cache::find("lexicons/cmudict.dict")
    }

    /// Reads a file in any of the encodings of [`auricle_stage::text`].
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&text::read(path)?).with_context(|| format!("cannot use the lexicon {}", path.display()))
    }

    /// Parses lines of a word and its phones.
    pub fn parse(text: &str) -> Result<Self> {
        if let Some((version, entries)) = text.strip_prefix(STORED_MARK).and_then(|rest| rest.split_once('\n')) {
            return Self::parse_stored(version, entries);
        }
        let rows = lexicon_rows::read(text)?;
        ensure!(!rows.is_empty(), "it has no words");
        let reversed = rows.iter().filter(|(_, fields)| fields.len() == 2 && fields[0].contains(' ')).count();
        ensure!(
            2 * reversed <= rows.len(),
            "its phones seem to come before its words; add a header that calls the columns `phones` and `word`"
        );
        // Some phone sets have digits as phones, so a bare 1 is a probability only if every line has a number there.
        let weighted = rows.iter().all(|(_, fields)| fields.len() > 2 && number(&fields[1]).is_some());

        let mut best: BTreeMap<String, (f64, String)> = BTreeMap::new();
        for (line, fields) in &rows {
            let Some((word, rest)) = fields.split_first() else { continue };
            let is_weight = |(at, field): &(usize, &String)| {
                number(field).is_some() && (field.contains('.') || weighted && *at == 0)
            };
            let (weights, phones) = rest.split_at(rest.iter().enumerate().take_while(is_weight).count());
            if phones.is_empty() {
                bail!("line {line} has the word {word:?} and no phones. Each line needs a word and then its phones.");
            }
            let entry = (weights.first().and_then(|weight| number(weight)).unwrap_or(1.0), phones.join(" "));
            let held = best.entry(fold(without_variant(word))).or_insert((f64::NEG_INFINITY, String::new()));
            if entry.0 > held.0 {
                *held = entry;
            }
        }
        Ok(Self { words: best.into_iter().map(|(word, (_, phones))| (word, phones)).collect() })
    }

    /// Reads what [`to_text`](Self::to_text) wrote. That needs no guesses, so every word comes back as it was.
    fn parse_stored(version: &str, entries: &str) -> Result<Self> {
        versioned::check(Path::new("it"), version.parse().context("its first line is damaged")?, FORMAT_VERSION)?;
        let entry = |(number, line): (usize, &str)| {
            let (word, phones) = line.split_once('\t').with_context(|| format!("line {number} has no tab"))?;
            ensure!(!phones.trim().is_empty(), "line {number} has no phones");
            Ok((fold(word), phones.split_whitespace().collect::<Vec<_>>().join(" ")))
        };
        let lines = (2..).zip(entries.lines()).filter(|(_, line)| !line.trim().is_empty());
        Ok(Self { words: lines.map(entry).collect::<Result<_>>()? })
    }

    /// The same with CMUdict's stress marks, a final 0, 1 or 2 after a letter, taken off the phones.
    #[must_use]
    pub fn without_stress(mut self) -> Self {
        fn plain(phone: &str) -> &str {
            phone.strip_suffix(['0', '1', '2']).filter(|rest| rest.ends_with(char::is_alphabetic)).unwrap_or(phone)
        }
        for phones in self.words.values_mut() {
            *phones = phones.split(' ').map(plain).collect::<Vec<_>>().join(" ");
        }
        self
    }

    /// The phones of a word in any letter case.
    pub fn phones(&self, word: &str) -> Option<impl Iterator<Item = &str> + use<'_>> {
        self.words.get(&fold(word)).map(|phones| phones.split(' '))
    }

    /// Every phone that some word has.
    pub fn inventory(&self) -> BTreeSet<&str> {
        // Collected directly, all million of them would be sorted first.
        self.words.values().flat_map(|phones| phones.split(' ')).collect::<HashSet<_>>().into_iter().collect()
    }

    /// A comment with the format's version, and then sorted words with a tab before their phones. Files that mean the same give the same text.
    pub fn to_text(&self) -> String {
        let lines: String = self.words.iter().map(|(word, phones)| format!("{word}\t{phones}\n")).collect();
        format!("{STORED_MARK}{FORMAT_VERSION}\n{lines}")
    }
}

/// `read` for `read(2)`.
fn without_variant(word: &str) -> &str {
    match word.strip_suffix(')').and_then(|rest| rest.rsplit_once('(')) {
        Some((plain, digits)) if !plain.is_empty() && digits.parse::<u32>().is_ok() => plain,
        _ => word,
    }
}
