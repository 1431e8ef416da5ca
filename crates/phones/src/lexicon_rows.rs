//! The lines of a lexicon as fields, whatever separates them.

use std::borrow::Cow;
use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};

/// What a header may call each column.
const WORD_HEADERS: [&str; 2] = ["word", "words"];
const WEIGHT_HEADERS: [&str; 2] = ["prob", "probability"];
const PHONE_HEADERS: [&str; 6] = ["phones", "phonemes", "pronunciation", "pron", "transcription", "ipa"];

/// A header may follow this many lines of titles.
const TITLE_LINES: usize = 8;

/// Where a header puts things.
struct Header {
    separator: u8,
    word: usize,
    weight: Option<usize>,
    phones: usize,
    columns: usize,
}

/// An entry.
pub struct Row<'a> {
    pub line: usize,
    pub word: Cow<'a, str>,
    /// Its numbers and phones, with single spaces between.
    pub rest: Cow<'a, str>,
}

/// The entries, in the file's order.
pub fn read<'a>(text: &'a str) -> Result<Vec<Row<'a>>> {
    let lines: Vec<_> = (1..).zip(text.lines()).filter(|(_, line)| is_entry(line.trim())).collect();
    let header =
        lines.iter().take(TITLE_LINES + 1).zip(1..).find_map(|((_, line), end)| Some((Header::of(line)?, end)));
    // A word may hold a comma, so only one on most lines makes a table.
    let is_usual = |&mark: &u8| 2 * lines.iter().filter(|(_, line)| splits(line.trim(), mark)).count() > lines.len();
    let separator = [b',', b';', b'|'].into_iter().find(is_usual);
    let row = |&(number, line): &(usize, &'a str)| {
        if let Some((word, rest)) =
            line.split_once(' ').filter(|_| header.is_none() && separator.is_none() && is_tidy(line))
        {
            return Ok(Row { line: number, word: word.into(), rest: rest.into() });
        }
        let cells = match &header {
            Some((header, _)) => header.arrange(line),
            None => unnamed(line.trim(), separator),
        };
        cells.and_then(|cells| tidied(number, &cells)).with_context(|| format!("line {number}"))
    };
    lines[header.as_ref().map_or(0, |(_, end)| *end)..].iter().map(row).collect()
}

/// A field as a finite number.
pub fn number(field: &str) -> Option<f64> {
    field.parse().ok().filter(|value: &f64| value.is_finite())
}

fn is_entry(line: &str) -> bool {
    let is_comment = line == "#" || ["# ", ";;;", "sep="].iter().any(|start| line.starts_with(start));
    !is_comment && !line.chars().all(|character| character.is_whitespace() || ",;|".contains(character))
}

/// Whether a line is already fields with single spaces between. Most are, and taking them apart would slow every launch.
fn is_tidy(line: &str) -> bool {
    line.as_bytes()
        .split(|&byte| byte == b' ')
        .all(|field| field.first().is_some_and(|&first| first != b'#') && field.iter().all(u8::is_ascii_graphic))
}

/// Whether `mark` follows the line's first word.
fn splits(line: &str, mark: u8) -> bool {
    let mut rest = line.bytes().skip(1).skip_while(|byte| *byte != mark && !byte.is_ascii_whitespace());
    rest.find(|byte| *byte != b' ') == Some(mark)
}

impl Header {
    fn of(line: &str) -> Option<Self> {
        b"\t,;| ".iter().find_map(|&separator| {
            let names: Vec<_> = cells(line, separator).ok()?.iter().map(|name| name.to_lowercase()).collect();
            let find = |known: &[&str]| names.iter().position(|name| known.contains(&name.as_str()));
            let (word, phones) = (find(&WORD_HEADERS)?, find(&PHONE_HEADERS)?);
            Some(Self { separator, word, weight: find(&WEIGHT_HEADERS), phones, columns: names.len() })
        })
    }

    /// The line's word, weight and phones. Phones in the last column may run on into further cells.
    fn arrange(&self, line: &str) -> Result<Vec<String>> {
        let cells = cells(line, self.separator)?;
        let cell = |column: usize| cells.get(column).cloned().unwrap_or_default();
        let weight = self.weight.map(|column| number(&cell(column)).context("its probability is not a number"));
        let end = if self.phones + 1 == self.columns { cells.len() } else { self.phones + 1 };
        let weight = weight.transpose()?.map(|weight| format!("{weight:.12}"));
        Ok([cell(self.word)].into_iter().chain(weight).chain((self.phones..end).map(cell)).collect())
    }
}

/// The cells of a line under no header.
fn unnamed(line: &str, separator: Option<u8>) -> Result<Vec<String>> {
    // X-SAMPA marks stress with a quote, so quotes around phones count only if they close.
    let quoted_tabs = line.contains("\t\"") && line.ends_with('"');
    let cells = match separator.or(quoted_tabs.then_some(b'\t')) {
        Some(separator) => cells(line, separator)?,
        // Before a tab, a word may have spaces in it.
        None if line.contains('\t') => line.split('\t').map(String::from).collect(),
        None => line.split_whitespace().map(String::from).collect(),
    };
    let is_text = |cell: &&str| !cell.is_empty() && number(cell).is_none();
    let texts: BTreeSet<_> = cells
        .iter()
        .skip(1)
        .map(|cell| cell.trim())
        .take_while(|cell| !cell.starts_with('#'))
        .filter(is_text)
        .collect();
    ensure!(
        texts.len() < 2 || !texts.iter().any(|cell| cell.contains(' ')),
        "it has more columns than a word and its phones; add a header that calls those two `word` and `phones`"
    );
    Ok(cells)
}

fn cells(line: &str, separator: u8) -> Result<Vec<String>> {
    let mark = char::from(separator);
    ensure!(line.contains(mark), "it has no {mark:?}, unlike most others");
    let mut reader = csv::ReaderBuilder::new().delimiter(separator).has_headers(false).from_reader(line.as_bytes());
    let cells = reader.records().next().transpose()?.unwrap_or_default();
    // After a space, the CSV reader leaves a cell's quotes on.
    let unquoted =
        |cell: &str| cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(cell).to_owned();
    Ok(cells.iter().map(str::trim).map(unquoted).collect())
}

fn tidied(line: usize, cells: &[String]) -> Result<Row<'static>> {
    let word = cells.iter().take(1).flat_map(|cell| cell.split_whitespace()).collect::<Vec<_>>().join(" ");
    ensure!(!word.is_empty(), "it has no word");
    let rest = cells[1..].iter().flat_map(|cell| cell.split_whitespace()).take_while(|token| *token != "#");
    let rest = rest.collect::<Vec<_>>().join(" ");
    ensure!(!word.contains(char::is_control) && !rest.contains(char::is_control), "it has a control character");
    Ok(Row { line, word: word.into(), rest: rest.into() })
}
