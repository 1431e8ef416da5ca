//! From what the user names as a source to its entries.

mod collector;
mod folder;
mod json;
mod kaldi;
mod layout;
mod lhotse;
mod objects;
mod paths;
mod rows;
mod speakers;
pub(crate) mod walk;

use std::path::Path;

use auricle_audio::{Headerless, Location, has_audio_extension, is_audio};

use crate::columns::{self, PATH};
use crate::table::{Header, SEPARATORS, unquoted};
use crate::text_file::TextFile;
use crate::{Entries, Entry, Error, Form, Listing, keyed};
use collector::Collector;
use rows::Rows;

/// How to read a source.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Options {
    /// Whether a list may give audio by shell commands. Listing never runs them; [`Entry::open`] does.
    pub allow_commands: bool,
    /// A regular expression that finds the speaker in an id: its group `speaker`, else its first group, else all that
    /// it matches. It wins over what the source says.
    pub speaker_pattern: Option<String>,
    /// The column or field that holds the speaker, where it has none of the usual names.
    pub speaker_column: Option<String>,
    /// Whether nobody speaks, as in noise. An entry's "speaker" is then its kind: its outermost folder.
    pub kinds: bool,
    /// How to read audio that has no header.
    pub headerless: Option<Headerless>,
}

/// Lists a folder, one audio file, or a list of any known form, which is told by its content.
pub fn list(source: impl AsRef<Path>, options: &Options) -> Result<Listing, Error> {
    let Listing { entries, rejected, strays, form, speakers } = list_packed(source, options)?;
    Ok(Listing { entries: entries.iter().collect(), rejected, strays, form, speakers })
}

/// As [`list`], with the entries packed.
pub fn list_packed(source: impl AsRef<Path>, options: &Options) -> Result<Listing<Entries>, Error> {
    let source = source.as_ref();
    let metadata = source.metadata().map_err(Error::unreadable(source))?;
    let mut collector = Collector::new(source, options)?;
    let form = if metadata.is_dir() && source.join("wav.scp").exists() {
        kaldi::read(TextFile::open(&source.join("wav.scp"))?, &mut collector)?
    } else if metadata.is_dir() {
        folder::read(source, &mut collector)?
    } else if has_audio_extension(source) || (metadata.is_file() && is_audio(source).unwrap_or(false)) {
        let name = walk::text_of(source.file_name().unwrap_or_default());
        collector.entries.push(&Entry::new(walk::without_extension(&name), Location::File(source.to_owned())));
        Form::File
    } else {
        read_list(TextFile::open(source)?, &mut collector)?
    };
    collector.finish(form)
}

pub(crate) fn is_json(file: &TextFile) -> bool {
    let start = file.head.first().and_then(|(_, line)| line.strip_prefix(['{', '[']));
    start.is_some_and(|rest| rest.trim_start().chars().next().is_none_or(|next| "\"'{]}".contains(next)))
}

fn read_list(file: TextFile, collector: &mut Collector) -> Result<Form, Error> {
    let path = file.path;
    if is_json(&file) {
        return json::read(file, collector);
    }
    if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("scp")) {
        return kaldi::read(file, collector);
    }
    let mut rows = Rows::new(path, collector.options)?;
    if let Some(header) = Header::find(&file, |names| columns::find(names, PATH).is_some()) {
        rows.commas_are_decimal = header.separator == ';';
        header.each_row(file, |place, cells| match cells {
            Ok(cells) => rows.take(place, &header.titles, &header.names, cells, collector),
            Err(detail) => collector.reject("", place, ("bad-line", detail)),
        })?;
        return Ok(Form::Table);
    }
    let first = file.head.iter().map(|(_, line)| line).find(|line| !keyed::is_comment(line));
    let Some(first) = first else { return Err(Error::in_file(path, "it is empty")) };
    let (_, value) = keyed::split(first, keyed::separator(&file));
    let lines = || file.head.iter().map(|(_, line)| unquoted(line));
    if value.ends_with('|') || (!lines().any(|line| rows.paths.exists(&line)) && rows.paths.exists(&value)) {
        return kaldi::read(file, collector);
    }
    let is_bare_path = |line: &str| has_audio_extension(Path::new(line)) && !line.contains(SEPARATORS);
    if !lines().any(|line| is_bare_path(&line) || rows.paths.exists(&line)) {
        let start: String = first.chars().take(80).collect();
        let detail =
            format!("it starts with `{start}`; a list needs a header with a column `path`, or one path a line");
        return Err(Error::in_file(path, detail));
    }
    let names = ["path".to_owned()];
    file.each_line(|place, line| match keyed::is_comment(line) {
        true => Ok(()),
        false => rows.take(place, &names, &names, &[unquoted(line)], collector),
    })?;
    Ok(Form::Table)
}
