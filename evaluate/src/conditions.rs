//! What is known of each utterance (SNR, noise, speaker, a user's columns), and the groups that it makes.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use auricle_stage::usage;
use serde::Serialize;

/// A numeric condition with more values than this is grouped by ranges.
const MOST_NUMERIC_GROUPS: usize = 12;
const UNKNOWN: &str = "(not given)";
/// Speakers often have numbers for names, which measure nothing.
pub const SPEAKER: &str = "speaker";

/// One column.
#[derive(Clone, Debug, Serialize)]
pub struct Condition {
    pub name: String,
    /// One for each utterance; empty where it is unknown.
    pub values: Vec<String>,
}

impl Condition {
    pub fn new<T: ToString>(name: &str, values: impl Iterator<Item = Option<T>>) -> Self {
        Self {
            name: name.to_owned(),
            values: values.map(|value| value.map_or(String::new(), |v| v.to_string())).collect(),
        }
    }

    /// Each group's label and utterances: numbers in order, else names in order, and then the unknown.
    pub fn groups(&self) -> Vec<(String, Vec<usize>)> {
        let mut by_value: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
        for (utterance, value) in self.values.iter().enumerate() {
            by_value.entry(value).or_default().push(utterance);
        }
        let unknown = by_value.remove("").map(|members| (UNKNOWN.to_owned(), members));
        let number = |text: &str| text.parse::<f64>().ok().filter(|number| number.is_finite());
        let numbers: Option<Vec<_>> = by_value.keys().map(|&text| Some((number(text)?, text))).collect();
        let labelled: Vec<(String, &str)> = match numbers {
            Some(mut numbers) => {
                numbers.sort_by(|a, b| a.0.total_cmp(&b.0));
                let ranged = numbers.len() > MOST_NUMERIC_GROUPS && self.name != SPEAKER;
                let width = ranged.then(|| range_width(numbers[numbers.len() - 1].0 - numbers[0].0));
                let label = |number, text: &str| width.map_or(text.to_owned(), |width| range_label(number, width));
                numbers.into_iter().map(|(number, text)| (label(number, text), text)).collect()
            }
            None => by_value.keys().map(|&text| (text.to_owned(), text)).collect(),
        };
        let groups = labelled
            .chunk_by(|a, b| a.0 == b.0)
            .map(|alike| (alike[0].0.clone(), alike.iter().flat_map(|(_, text)| &by_value[text]).copied().collect()));
        groups.chain(unknown).collect()
    }
}

/// The smallest of 1, 2 and 5 times a power of ten that cuts `span` into at most six ranges.
fn range_width(span: f64) -> f64 {
    let least = (span / 6.0).max(1e-9);
    let decade = 10f64.powf(least.log10().floor());
    [1.0, 2.0, 5.0].into_iter().map(|step| step * decade).find(|&width| width >= least).unwrap_or(10.0 * decade)
}

fn range_label(number: f64, width: f64) -> String {
    // The nudge keeps 0.3 / 0.1 from falling into the range below, and turns -0 into 0.
    let start = (number / width + 1e-9).floor() * width;
    let decimals = (-width.log10().floor()).max(0.0) as usize;
    format!("{start:.decimals$} to <{:.decimals$}", start + width)
}

/// The conditions that come with the data, with those of the user's `file` added or put in their place.
pub fn resolve(
    mut known: Vec<Condition>,
    ids: &[String],
    file: Option<&Path>,
    by: &[String],
) -> Result<Vec<Condition>> {
    if let Some(path) = file
        && !add_from(path, ids, &mut known)?
    {
        return Err(usage(format!("{} has none of the utterances' ids, such as {}", path.display(), ids[0])));
    }
    known.retain(|condition| condition.values.iter().any(|value| !value.is_empty()));
    if by.is_empty() {
        return Ok(known);
    }
    by.iter().map(|name| find(&known, name).cloned()).collect()
}

/// Like [`resolve`], for one family among several: the file's rows and the names in `by` may be meant for another.
pub fn available(
    mut known: Vec<Condition>,
    ids: &[String],
    file: Option<&Path>,
    by: &[String],
) -> Result<Vec<Condition>> {
    if let Some(path) = file {
        add_from(path, ids, &mut known)?;
    }
    let mut all = resolve(known, ids, None, &[])?;
    all.retain(|condition| by.is_empty() || by.iter().any(|name| condition.name.eq_ignore_ascii_case(name)));
    Ok(all)
}

/// The condition that a user names.
fn find<'a>(known: &'a [Condition], name: &str) -> Result<&'a Condition> {
    known.iter().find(|condition| condition.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
        let names: Vec<&str> = known.iter().map(|condition| condition.name.as_str()).collect();
        usage(format!("there is no condition `{name}` among [{}]; --conditions adds more", names.join(", ")))
    })
}

/// Adds the columns of a user's file, if it has any of the `ids`, and says whether it does.
fn add_from(path: &Path, ids: &[String], known: &mut Vec<Condition>) -> Result<bool> {
    let table = auricle_lists::read_conditions(path)?;
    let matcher = table.rows.matcher(ids.iter().map(String::as_str));
    if ids.iter().all(|id| matcher.get(id).is_none()) {
        return Ok(false);
    }
    for (column, name) in table.columns.iter().enumerate() {
        known.retain(|condition| !condition.name.eq_ignore_ascii_case(name));
        known.push(Condition::new(name, ids.iter().map(|id| matcher.get(id)?.get(column))));
    }
    Ok(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels<T: ToString>(name: &str, values: impl IntoIterator<Item = T>) -> Vec<(String, usize)> {
        let groups = Condition::new(name, values.into_iter().map(Some)).groups();
        groups.into_iter().map(|(label, members)| (label, members.len())).collect()
    }

    #[test]
    fn numbers_are_ordered_by_value_and_the_unknown_comes_last() {
        let wanted = [("-5", 1), ("5", 2), ("10", 1), (UNKNOWN, 1)].map(|(label, count)| (label.to_owned(), count));
        assert_eq!(labels("snr_db", ["10", "", "5", "-5", "5"]), wanted);
    }

    #[test]
    fn many_numbers_become_ranges_unless_they_name_speakers() {
        let wanted = ["-5 to <0", "0 to <5", "5 to <10", "10 to <15"].map(|label| (label.to_owned(), 5));
        assert_eq!(labels("snr_db", -5..15), wanted);
        assert_eq!(labels(SPEAKER, -5..15).len(), 20);
    }
}
