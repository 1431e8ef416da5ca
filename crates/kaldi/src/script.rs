//! A line of an scp file: `key path[:offset][[rows][,columns]]`.

use std::ops::Range;

use anyhow::{Context, Result, ensure};

use crate::Value;

/// Kaldi lets a range of rows overshoot by this much, since it is often worked out from times.
const SPARE_ROWS: usize = 3;

/// Where a value lies.
pub struct Line<'a> {
    pub key: &'a str,
    pub path: &'a str,
    pub offset: u64,
    pub cut: Option<Cut>,
}

/// The rows and the columns to keep; `None` is all.
#[derive(Clone, Debug)]
pub struct Cut([Option<Range<usize>>; 2]);

impl<'a> Line<'a> {
    pub fn parse(line: &'a str) -> Result<Self> {
        let (key, place) = line.trim().split_once(char::is_whitespace).context("expected a key and a file")?;
        let place = place.trim();
        ensure!(!place.ends_with('|'), "it is a command, and none is run here. Write its output with copy-feats.");
        let ranged = place.strip_suffix(']').and_then(|rest| rest.rsplit_once('['));
        let (place, cut) = match ranged {
            Some((place, ranges)) => {
                (place, Some(Cut::parse(ranges).context("a range is [first:last] or [first:last,first:last]")?))
            }
            None => (place, None),
        };
        let at_offset = place.rsplit_once(':').and_then(|(path, offset)| Some((path, offset.parse().ok()?)));
        let (path, offset) = at_offset.unwrap_or((place, 0));
        Ok(Self { key, path, offset, cut })
    }
}

impl Cut {
    fn parse(text: &str) -> Option<Self> {
        let range = |text: &str| match text.trim() {
            "" | ":" => Some(None),
            text => {
                let (first, last) = text.split_once(':')?;
                let [first, last] = [first.parse::<u32>().ok()? as usize, last.parse::<u32>().ok()? as usize];
                (first <= last).then_some(Some(first..last + 1))
            }
        };
        let (rows, columns) = text.split_once(',').unwrap_or((text, ""));
        Some(Self([range(rows)?, range(columns)?]))
    }

    pub fn apply<V: Value>(&self, value: V) -> Result<V> {
        let [height, width] = value.shape();
        let (rows, columns) = (self.0[0].clone().unwrap_or(0..height), self.0[1].clone().unwrap_or(0..width));
        let fits = rows.start < height && rows.end <= height + SPARE_ROWS && columns.end <= width;
        ensure!(fits, "its range lies outside its {height} rows and {width} columns");
        Ok(value.part(rows.start..rows.end.min(height), columns))
    }
}
