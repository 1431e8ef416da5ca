//! Pronunciation lexicons: Kaldi's `lexicon.txt` and `lexiconp.txt`, CMUdict, and tables from a spreadsheet.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use auricle_stage::{cache, text, versioned};

use crate::lexicon_rows::{self, Row, number};
use crate::words::fold;

/// How a stored lexicon starts. Its version follows.
const STORED_MARK: &str = ";;; Auricle lexicon, format_version ";
const FORMAT_VERSION: u32 = 1;

/// One pronunciation for each word: the likeliest where the file gives probabilities, else the first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lexicon {
    /// A line for each folded word, in order: the word, a tab, and its phones with single spaces between.
    text: String,
    /// Where each line starts, has its tab and ends.
    lines: Vec<[usize; 3]>,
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
        let reversed = rows.iter().filter(|row| row.word.contains(' ') && row.rest.split_terminator(' ').count() == 1);
        ensure!(
            2 * reversed.count() <= rows.len(),
            "its phones seem to come before its words; add a header that calls the columns `phones` and `word`"
        );
        // Some phone sets have digits as phones, so a bare 1 is a probability only if every line has a number there.
        let weighted =
            rows.iter().all(|row| row.rest.split_once(' ').is_some_and(|(first, _)| number(first).is_some()));

        let mut entries = Vec::with_capacity(rows.len());
        for Row { line, word, rest } in &rows {
            let (weight, phones) = weight_and_phones(rest, weighted);
            if phones.is_empty() {
                bail!("line {line} has the word {word:?} and no phones. Each line needs a word and then its phones.");
            }
            entries.push((fold(without_variant(word)), weight.unwrap_or(1.0), phones));
        }
        // The sort is stable, so of equally likely pronunciations the first stays.
        entries.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
        entries.dedup_by(|later, earlier| later.0 == earlier.0);
        Ok(Self::new(entries.iter().map(|(word, _, phones)| (word.as_str(), *phones)), |phone| phone))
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
        let words: BTreeMap<_, _> = lines.map(entry).collect::<Result<_>>()?;
        Ok(Self::new(words.iter().map(|(word, phones)| (word.as_str(), phones.as_str())), |phone| phone))
    }

    /// `entries` are folded words, sorted and distinct, with their phones. `spell` gives each phone's stored form.
    fn new<'a>(entries: impl Iterator<Item = (&'a str, &'a str)>, spell: impl Fn(&str) -> &str) -> Self {
        let (mut text, mut lines) = (String::new(), Vec::new());
        for (word, phones) in entries {
            let start = text.len();
            text.push_str(word);
            let tab = text.len();
            for phone in each_phone(phones) {
                text.push(if text.len() == tab { '\t' } else { ' ' });
                text.push_str(spell(phone));
            }
            lines.push([start, tab, text.len()]);
            text.push('\n');
        }
        Self { text, lines }
    }

    fn entry(&self, &[start, tab, end]: &[usize; 3]) -> (&str, &str) {
        (&self.text[start..tab], &self.text[tab..end])
    }

    /// The same with CMUdict's stress marks, a final 0, 1 or 2 after a letter, taken off the phones.
    #[must_use]
    pub fn without_stress(self) -> Self {
        Self::new(self.lines.iter().map(|line| self.entry(line)), |phone| {
            phone.strip_suffix(['0', '1', '2']).filter(|rest| rest.ends_with(char::is_alphabetic)).unwrap_or(phone)
        })
    }

    /// The phones of a word in any letter case.
    pub fn phones(&self, word: &str) -> Option<impl Iterator<Item = &str> + use<'_>> {
        let word = fold(word);
        let found = self.lines.binary_search_by(|line| self.entry(line).0.cmp(&word)).ok()?;
        Some(each_phone(self.entry(&self.lines[found]).1))
    }

    /// Every phone that some word has.
    pub fn inventory(&self) -> BTreeSet<&str> {
        // A million phones are a few dozen kinds, so nearly each is the one last seen with its hash.
        let (mut all, mut seen) = (BTreeSet::new(), [""; 1024]);
        for phone in self.lines.iter().flat_map(|line| each_phone(self.entry(line).1)) {
            let slot = &mut seen[phone.bytes().fold(0, |sum, byte| (sum * 31 + usize::from(byte)) % 1024)];
            if !slot.bytes().eq(phone.bytes()) {
                *slot = phone;
                all.insert(phone);
            }
        }
        all
    }

    /// A comment with the format's version, and then sorted words with a tab before their phones. Files that mean the same give the same text.
    pub fn to_text(&self) -> String {
        format!("{STORED_MARK}{FORMAT_VERSION}\n{}", self.text)
    }
}

/// On pieces this short, it is several times as fast as `split(' ')`.
fn each_phone(phones: &str) -> impl Iterator<Item = &str> {
    phones.split_ascii_whitespace()
}

/// The first of the numbers that lead `fields`, and what follows them all.
fn weight_and_phones(mut fields: &str, weighted: bool) -> (Option<f64>, &str) {
    let mut weight = None;
    loop {
        let (field, rest) = fields.split_once(' ').unwrap_or((fields, ""));
        match number(field).filter(|_| field.contains('.') || weighted && weight.is_none()) {
            Some(value) => (weight, fields) = (weight.or(Some(value)), rest),
            None => return (weight, fields),
        }
    }
}

/// `read` for `read(2)`.
fn without_variant(word: &str) -> &str {
    match word.strip_suffix(')').and_then(|rest| rest.rsplit_once('(')) {
        Some((plain, digits)) if !plain.is_empty() && digits.parse::<u32>().is_ok() => plain,
        _ => word,
    }
}
