//! Time labels: RTTM and CTM.

use std::path::Path;

use super::Labels;
use crate::table::{SEPARATORS, unquoted};
use crate::text_file::TextFile;
use crate::{Error, keyed, time};

/// Both formats have at least this many fields.
const FIELDS: usize = 5;

/// RTTM's kinds of line other than `SPEAKER`.
const OTHER_RTTM_TYPES: [&str; 13] = [
    "SEGMENT",
    "NOSCORE",
    "NO_RT_METADATA",
    "LEXEME",
    "NON-LEX",
    "NON-SPEECH",
    "FILLER",
    "EDIT",
    "IP",
    "SU",
    "CB",
    "A/P",
    "SPKR-INFO",
];

/// A stretch of a recording.
#[derive(Debug, Clone, PartialEq)]
pub struct Span {
    /// Where it starts; not negative.
    pub start_s: f64,
    /// How long it is; not negative.
    pub duration_s: f64,
    /// The channel of the recording, counted from 0, where the line names one.
    pub channel: Option<usize>,
    /// The speaker in RTTM; the word or phone in CTM.
    pub label: String,
}

impl Span {
    /// Whether it is heard on `channel`. `None` is all channels together.
    pub fn is_on(&self, channel: Option<usize>) -> bool {
        channel.is_none() || self.channel.is_none() || self.channel == channel
    }
}

/// Reads the `SPEAKER` lines of an RTTM file. Each recording's spans are in the order of their starts.
pub fn read_rttm(path: impl AsRef<Path>) -> Result<Labels<Vec<Span>>, Error> {
    read(path.as_ref(), |fields| match fields {
        [kind, fields @ ..] if kind.eq_ignore_ascii_case("SPEAKER") && fields.len() >= 4 => {
            // Some programs leave the spaces in a file's name. The `<NA>` after the duration shows where that ends.
            let duration = (3..fields.len() - 1).find(|&at| fields[at + 1] == "<NA>");
            let duration = duration.filter(|&at| time::seconds(&fields[at]).is_ok()).unwrap_or(3);
            let (name, rest) = fields.split_at(duration - 2);
            let speaker = rest.get(5).map_or("<NA>", String::as_str);
            Ok(Some((name.join(" "), span(&rest[0], &rest[1], &rest[2], speaker)?)))
        }
        [kind, ..] if OTHER_RTTM_TYPES.iter().any(|other| kind.eq_ignore_ascii_case(other)) => Ok(None),
        _ => Err("an RTTM line is `SPEAKER file channel start duration <NA> <NA> speaker`".into()),
    })
}

/// Reads a CTM file. Each recording's spans are in the order of their starts.
pub fn read_ctm(path: impl AsRef<Path>) -> Result<Labels<Vec<Span>>, Error> {
    read(path.as_ref(), |fields| match fields {
        [name, channel, start, duration, label, ..] => Ok(Some((name.clone(), span(channel, start, duration, label)?))),
        _ => Err("a CTM line is `file channel start duration label`".into()),
    })
}

type Parsed = Result<Option<(String, Span)>, String>;

fn read(path: &Path, parse: impl Fn(&[String]) -> Parsed) -> Result<Labels<Vec<Span>>, Error> {
    let mut labels = Labels::<Vec<Span>>::default();
    TextFile::open(path)?.each_line(|place, line| {
        let fields = fields(line);
        let is_header =
            labels.is_empty() && fields.len() >= FIELDS && !line.contains(|digit: char| digit.is_ascii_digit());
        if !is_header
            && !keyed::is_comment(line)
            && let Some((name, span)) = parse(&fields).map_err(|detail| place.error(detail))?
        {
            labels.0.entry(name).or_default().push(span);
        }
        Ok(())
    })?;
    // NIST counts channels from 1, and Lhotse from 0.
    let counts_from_one = !labels.0.values().flatten().any(|span| span.channel == Some(0));
    for spans in labels.0.values_mut() {
        for channel in spans.iter_mut().filter_map(|span| span.channel.as_mut()) {
            *channel -= usize::from(counts_from_one);
        }
        spans.sort_by(|a, b| a.start_s.total_cmp(&b.start_s));
    }
    Ok(labels)
}

fn fields(line: &str) -> Vec<String> {
    let filled = |separator: char| line.split(separator).map(unquoted).filter(|field| !field.is_empty()).collect();
    let split = SEPARATORS.into_iter().map(filled).find(|fields: &Vec<String>| fields.len() >= FIELDS);
    split.unwrap_or_else(|| line.split_whitespace().map(str::to_owned).collect())
}

/// Its channel is the number as written, with 1 for `A`.
fn span(channel: &str, start: &str, duration: &str, label: &str) -> Result<Span, String> {
    let (start_s, duration_s) = (time::seconds(start)?, time::seconds(duration)?);
    if start_s < 0.0 || duration_s < 0.0 {
        return Err(format!("the start ({start}) and the duration ({duration}) must not be negative"));
    }
    let channel = match channel.to_ascii_uppercase().as_str() {
        "A" | "L" | "LEFT" => Some(1),
        "B" | "R" | "RIGHT" => Some(2),
        number => number.parse().ok(),
    };
    Ok(Span { start_s, duration_s, channel, label: label.to_owned() })
}
