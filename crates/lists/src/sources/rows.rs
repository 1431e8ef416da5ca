//! From a row of a table, or a flat JSON object, to an entry.

use std::path::Path;

use auricle_audio::{Headerless, Location, Reader};

use super::Options;
use super::collector::Collector;
use super::paths::Paths;
use crate::columns::{self, CHANNEL, DURATION, END, ID, PATH, Role, SPEAKER, START, TEXT, Unit, plain_name};
use crate::entry::Fault;
use crate::error::Place;
use crate::labels::tidy;
use crate::{Entry, Error, SpeakerRule, time};

/// A segment from 0 that misses its recording's end by less than this is the whole recording, with its length rounded.
const ROUNDING_S: f64 = 0.0051;
/// The same where the row has no start, so that it may not mean a segment at all.
const ROUGH_ROUNDING_S: f64 = 0.51;

/// Plain column names, and a cell for each.
struct Row<'a> {
    names: &'a [String],
    cells: &'a [String],
}

impl Row<'_> {
    fn get(&self, role: &[&str]) -> Option<&str> {
        columns::find(self.names, role).map(|index| self.cells[index].trim()).filter(|cell| !cell.is_empty())
    }

    fn has(&self, name: &str) -> bool {
        self.names.iter().any(|known| known == name)
    }
}

pub(super) struct Rows {
    pub(super) paths: Paths,
    /// Whether `1,500` is surely one and a half, as it is between semicolons.
    pub(super) commas_are_decimal: bool,
    headerless: Option<Headerless>,
    /// The rate and the duration of the last file whose header was needed.
    last_header: Option<(Location, f64, Option<f64>)>,
}

impl Rows {
    pub(super) fn new(list: &Path, options: &Options) -> Result<Self, Error> {
        Ok(Self {
            paths: Paths::new(list)?,
            commas_are_decimal: false,
            headerless: options.headerless,
            last_header: None,
        })
    }

    pub(super) fn take(
        &mut self,
        place: Place,
        titles: &[String],
        names: &[String],
        cells: &[String],
        collector: &mut Collector,
    ) -> Result<(), Error> {
        let speaker = match &collector.options.speaker_column {
            Some(title) => Some(columns::find(names, &[&plain_name(title)]).ok_or_else(|| {
                place.error(format!("there is no column `{title}` for the speakers, only {}", titles.join(", ")))
            })?),
            None => columns::find(names, SPEAKER),
        };
        let speaker = speaker.filter(|&index| !cells[index].trim().is_empty());
        if let (Some(index), SpeakerRule::Unknown) = (speaker, &collector.speakers) {
            collector.speakers = SpeakerRule::Column(titles[index].to_lowercase());
        }
        let row = Row { names, cells };
        let entry =
            self.entry(&row).map(|entry| Entry { speaker: speaker.map(|index| cells[index].trim().into()), ..entry });
        collector.take(row.get(ID).or(row.get(PATH)).unwrap_or_default(), place, entry)
    }

    fn entry(&mut self, row: &Row) -> Result<Entry, Fault> {
        let mut entry =
            Entry::new(row.get(ID).unwrap_or_default(), self.paths.file(row.get(PATH).unwrap_or_default())?);
        entry.text = row.get(TEXT).map(tidy);
        entry.channel = row.get(CHANNEL).and_then(channel);
        (entry.start_s, entry.duration_s) = self.segment(row, &entry.location)?;
        Ok(entry)
    }

    fn segment(&mut self, row: &Row, location: &Location) -> Result<(f64, Option<f64>), Fault> {
        let (start, end) = (self.time(row, START)?, self.time(row, END)?);
        if start.is_none() && end.is_some() && columns::find_time(row.names, START).is_some() {
            return Err(("bad-time", "it has an end and no start".into()));
        }
        // Without a start, a duration only describes the file. NeMo alone cuts by it.
        let is_segment = start.is_some() || end.is_some() || row.has("audiofilepath");
        let duration = if is_segment { self.time(row, DURATION)? } else { None };
        // SpeechBrain counts `start` and `stop` in samples, and gives the duration in seconds beside them.
        let in_samples = match (start.unwrap_or((0.0, Unit::Unstated)), end) {
            ((start, _), Some((stop, _))) if row.has("wav") && row.has("stop") => {
                let whole_numbers = start.fract() == 0.0 && stop.fract() == 0.0;
                whole_numbers
                    && duration.is_some_and(|(duration, _)| (stop - start - duration).abs() > ROUGH_ROUNDING_S)
            }
            _ => false,
        };
        let mut seconds = |time: Option<(f64, Unit)>, in_samples: bool| {
            let convert = |(value, unit): (f64, Unit)| match unit {
                Unit::Milliseconds => Ok(value / 1e3),
                Unit::Samples | Unit::Unstated if value > 0.0 && (in_samples || unit == Unit::Samples) => {
                    self.header(location).map(|(rate_hz, _)| value / rate_hz)
                }
                _ => Ok(value),
            };
            time.map(convert).transpose()
        };
        let start_s = seconds(start, in_samples)?.unwrap_or(0.0);
        // Both toolkits write 0 for "to the end".
        let end_s = match seconds(end, in_samples)? {
            Some(end_s) => Some(end_s).filter(|&end_s| end_s != 0.0 || start_s != 0.0),
            None => {
                seconds(duration, false)?.filter(|&duration_s| duration_s != 0.0).map(|duration_s| start_s + duration_s)
            }
        };
        let duration_s = time::duration_between(start_s, end_s).map_err(|detail| ("bad-time", detail))?;
        let Some(stated_s) = duration_s.filter(|_| start_s == 0.0) else { return Ok((start_s, duration_s)) };
        let is_rough = start.is_none() && end.is_none();
        let is_whole = match self.header(location) {
            Ok((_, Some(whole_s))) if is_rough => stated_s > whole_s - ROUGH_ROUNDING_S,
            Ok((_, Some(whole_s))) => (whole_s - stated_s).abs() < ROUNDING_S,
            _ => is_rough,
        };
        Ok((0.0, duration_s.filter(|_| !is_whole)))
    }

    fn time(&self, row: &Row, role: Role) -> Result<Option<(f64, Unit)>, Fault> {
        let Some((index, unit)) = columns::find_time(row.names, role) else { return Ok(None) };
        let cell = row.cells[index].trim();
        // An unknown start is an error: taking 0 for it would give other audio.
        if cell.is_empty() || (role != START && ["", "na", "nan", "null", "none"].contains(&&*plain_name(cell))) {
            return Ok(None);
        }
        let grouped =
            cell.split_once(',').is_some_and(|(high, low)| matches!(high.parse(), Ok(1..1000)) && low.len() == 3);
        if grouped && !self.commas_are_decimal {
            return Err((
                "bad-time",
                format!("the comma in `{cell}` may mark decimals or thousands; use a point or none"),
            ));
        }
        time::seconds(cell).map(|value| Some((value, unit))).map_err(|detail| ("bad-time", detail))
    }

    /// A file's rate, and its duration if the header gives that.
    fn header(&mut self, location: &Location) -> Result<(f64, Option<f64>), Fault> {
        if let Some((_, rate_hz, duration_s)) = self.last_header.as_ref().filter(|last| last.0 == *location) {
            return Ok((*rate_hz, *duration_s));
        }
        let reader =
            Reader::from_location_or(location, self.headerless).map_err(|error| (error.reason(), error.to_string()))?;
        let rate_hz = f64::from(reader.rate_hz());
        let duration_s = reader.frames().map(|frames| frames as f64 / rate_hz);
        self.last_header = Some((location.clone(), rate_hz, duration_s));
        Ok((rate_hz, duration_s))
    }
}

/// A channel by its number or its side. Any other word, such as `telephone`, describes the recording.
pub(super) fn channel(cell: &str) -> Option<usize> {
    match &*cell.to_lowercase() {
        "a" | "l" | "left" => Some(0),
        "b" | "r" | "right" => Some(1),
        number => number.strip_suffix(".0").unwrap_or(number).parse().ok(),
    }
}
