//! A user's table of facts about each utterance.

use std::path::Path;

use super::Labels;
use crate::columns::{self, ID, PATH};
use crate::table::Header;
use crate::text_file::TextFile;
use crate::{Error, plain_cell};

/// Facts about each utterance, such as its noise and its level.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Conditions {
    /// The names of the columns other than the id, in lower case.
    pub columns: Vec<String>,
    /// A cell for each of those columns. Decimal commas have become points.
    pub rows: Labels<Vec<String>>,
}

/// Reads a table with a header, a column of ids or file names, and any others.
pub fn read_conditions(path: impl AsRef<Path>) -> Result<Conditions, Error> {
    let path = path.as_ref();
    let file = TextFile::open(path)?;
    let id_column =
        |names: &[String]| [ID, PATH, &["utterance", "name"]].into_iter().find_map(|role| columns::find(names, role));
    let header = Header::find(&file, |names| id_column(names).is_some());
    let Some((id, header)) = header.and_then(|header| Some((id_column(&header.names)?, header))) else {
        return Err(Error::in_file(path, "it needs a header with a column named `id`"));
    };
    let kept: Vec<_> =
        (0..header.names.len()).filter(|&index| index != id && !header.names[index].is_empty()).collect();
    let mut rows = Labels::default();
    header.each_row(file, |place, cells| {
        let cells = cells.map_err(|detail| place.error(detail))?;
        if cells[id].is_empty() {
            return Err(place.error("it has no id"));
        }
        let value = |&index: &usize| {
            let (cell, pointed) = (plain_cell(&cells[index]), cells[index].replace('\u{2212}', "-"));
            let pointed = if header.separator == ',' { pointed } else { pointed.replace(',', ".") };
            if pointed.parse::<f64>().is_ok() { pointed } else { cell.to_owned() }
        };
        rows.add(place, plain_cell(&cells[id]), kept.iter().map(value).collect())
    })?;
    Ok(Conditions { columns: kept.iter().map(|&index| header.titles[index].to_lowercase()).collect(), rows })
}
