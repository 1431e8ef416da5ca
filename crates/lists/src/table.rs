//! CSV and TSV as spreadsheets and scripts write them.

use std::io::{self, BufRead};
use std::path::Path;

use crate::Error;
use crate::columns::{self, plain_name};
use crate::error::Place;
use crate::text_file::TextFile;

pub(crate) const SEPARATORS: [char; 4] = ['\t', ';', ',', '|'];

/// The header of a table.
pub(crate) struct Header {
    line: usize,
    pub(crate) separator: char,
    /// The names as written, and as [`plain_name`] gives them.
    pub(crate) titles: Vec<String>,
    pub(crate) names: Vec<String>,
}

impl Header {
    /// Among the first lines and the separators, finds the header that `fits` and has the most known names. Titles and
    /// notes may stand above it.
    pub(crate) fn find(file: &TextFile, fits: impl Fn(&[String]) -> bool) -> Option<Self> {
        let lines = file.head.iter().filter(|(_, text)| !text.to_lowercase().trim_matches('"').starts_with("sep="));
        let splits = lines.flat_map(|(line, text)| SEPARATORS.map(|separator| Self::split(*line, text, separator)));
        splits.filter(|header| fits(&header.names)).min_by_key(|header| {
            let width = header.names.iter().filter(|name| !name.is_empty()).count();
            std::cmp::Reverse((columns::known(&header.names), width))
        })
    }

    fn split(line: usize, text: &str, separator: char) -> Self {
        let record = reader(text.as_bytes(), separator).records().next().and_then(Result::ok).unwrap_or_default();
        let titles = cells(&record, separator);
        Self { line, separator, names: titles.iter().map(|title| plain_name(title)).collect(), titles }
    }

    /// Calls `take` with the cells of each row below the header, one for each column, or with what is wrong with it.
    pub(crate) fn each_row(
        &self,
        mut file: TextFile,
        mut take: impl FnMut(Place, Result<&[String], String>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (path, width) = (file.path, self.names.len());
        self.check_names(path)?;
        let mut text = String::new();
        for _ in 0..self.line {
            text.clear();
            file.read_line(&mut text).map_err(Error::unreadable(path))?;
        }
        // The header was trimmed, and with it any empty columns on the left of a TSV file.
        let indent = if self.separator == '\t' { text.len() - text.trim_start_matches('\t').len() } else { 0 };
        let mut reader = reader(file, self.separator);
        let mut record = csv::StringRecord::new();
        while reader.read_record(&mut record).map_err(|error| Error::unreadable(path)(io::Error::other(error)))? {
            // A record's own position lies before the blank lines above it, so count back from its end.
            let start = (reader.position().line() as usize).saturating_sub(1 + record.as_slice().matches('\n').count());
            let place = Place(path, self.line + start.max(record.position().map_or(0, csv::Position::line) as usize));
            if record.iter().any(|cell| self.swallows_rows(cell)) {
                return Err(place.error("a quote opens and is not closed; close it, or double it"));
            }
            let mut cells = cells(&record, self.separator);
            cells.drain(..indent.min(cells.len()));
            let filled = cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
            cells.resize(width, String::new());
            let is_comment = filled == 1 && cells[0].starts_with("# ");
            if filled > width {
                take(
                    place,
                    Err(format!("it has {filled} cells, the header has {width}; quote cells with separators")),
                )?;
            } else if filled > 0 && !is_comment && cells != self.titles {
                take(place, Ok(&cells))?;
            }
        }
        Ok(())
    }

    fn check_names(&self, path: &Path) -> Result<(), Error> {
        let twice = |&index: &usize| {
            columns::known(&self.names[index..=index]) > 0 && self.names[..index].contains(&self.names[index])
        };
        match (0..self.names.len()).find(twice) {
            Some(index) => Err(Place(path, self.line).error(format!("two columns are named `{}`", self.titles[index]))),
            None => Ok(()),
        }
    }

    /// Whether a cell's later lines are rows of their own, as after a stray quote.
    fn swallows_rows(&self, cell: &str) -> bool {
        let separators = self.names.len() - 1;
        cell.lines().skip(1).any(|line| {
            let names_audio =
                line.split(self.separator).any(|cell| auricle_audio::has_audio_extension(Path::new(cell)));
            line.matches(self.separator).count() >= separators
                && (names_audio || separators > 2 || cell.ends_with('\n'))
        })
    }
}

fn reader<R: io::Read>(text: R, separator: char) -> csv::Reader<R> {
    let mut builder = csv::ReaderBuilder::new();
    // Common Voice's sentences have lone quotes, so between tabs a quote never spans cells.
    builder.delimiter(separator as u8).quoting(separator != '\t').has_headers(false).flexible(true).from_reader(text)
}

fn cells(record: &csv::StringRecord, separator: char) -> Vec<String> {
    // The CSV reader leaves the quotes of a cell that starts with a space.
    let cell = |cell: &str| match separator == '\t' || cell.starts_with(' ') {
        true => unquoted(cell),
        false => cell.trim_matches(|character: char| character.is_whitespace() || character == '\x1a').to_owned(),
    };
    record.iter().map(cell).collect()
}

/// A trimmed cell, without its quotes if it is wholly and properly quoted.
pub(crate) fn unquoted(cell: &str) -> String {
    let cell = cell.trim();
    match cell.strip_prefix('"').and_then(|cell| cell.strip_suffix('"')) {
        Some(inner) if !inner.replace("\"\"", "").contains('"') => inner.replace("\"\"", "\"").trim().to_owned(),
        _ => cell.to_owned(),
    }
}
