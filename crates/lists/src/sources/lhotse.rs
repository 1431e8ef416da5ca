//! Lhotse's manifests: cuts, and recordings with or without the supervisions beside them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::collector::Collector;
use super::objects::{Object, each_object, is_supervision};
use super::paths::Paths;
use crate::entry::Fault;
use crate::error::Place;
use crate::labels::tidy;
use crate::text_file::TextFile;
use crate::{Entry, Error, SpeakerRule, time};

/// Lhotse's times are exact but for the rounding of floats.
const EXACT_S: f64 = 1e-6;

#[derive(Deserialize)]
struct Source {
    #[serde(rename = "type")]
    kind: String,
    channels: Vec<usize>,
    source: Value,
}

#[derive(Deserialize)]
struct Recording {
    id: String,
    sources: Vec<Source>,
    duration: f64,
    transforms: Option<Vec<Value>>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Channels {
    One(usize),
    Several(Vec<usize>),
}

/// What a cut and a supervision share.
#[derive(Deserialize)]
struct Segment {
    id: String,
    start: f64,
    duration: f64,
    channel: Option<Channels>,
    recording_id: Option<String>,
    text: Option<String>,
    speaker: Option<Value>,
    #[serde(default)]
    supervisions: Vec<Segment>,
}

pub(super) struct Lhotse<'a> {
    list: &'a Path,
    paths: Paths,
    /// The supervisions beside a manifest of recordings, by recording; read when the first recording comes.
    supervisions: Option<HashMap<String, Vec<Segment>>>,
}

impl<'a> Lhotse<'a> {
    pub(super) fn new(list: &'a Path) -> Result<Self, Error> {
        Ok(Self { list, paths: Paths::new(list)?, supervisions: None })
    }

    pub(super) fn take(&mut self, place: Place, mut object: Object, collector: &mut Collector) -> Result<(), Error> {
        let id = object.get("id").and_then(Value::as_str).unwrap_or_default().to_owned();
        let entries = if is_supervision(&object) {
            return Err(Error::in_file(self.list, "it holds supervisions; name the recordings beside it, or cuts"));
        } else if object.contains_key("sources") {
            if self.supervisions.is_none() {
                self.supervisions = Some(self.read_supervisions(collector)?);
            }
            parse(object.into()).map_or_else(|fault| vec![(id, Err(fault))], |recording| self.of_recording(&recording))
        } else {
            let entry = match object.remove("recording").filter(Value::is_object) {
                Some(recording) => {
                    parse(recording).and_then(|recording| self.entry(&recording, &parse(object.into())?))
                }
                None => {
                    Err(("unsupported", "the cut is mixed or padded, or has no recording; save its audio first".into()))
                }
            };
            vec![(id, entry)]
        };
        for (id, entry) in entries {
            if entry.as_ref().is_ok_and(|entry| entry.speaker.is_some()) {
                collector.speakers = SpeakerRule::Column("speaker".into());
            }
            collector.take(&id, place, entry)?;
        }
        Ok(())
    }

    fn supervisions_path(&self) -> Option<PathBuf> {
        let name = self.list.file_name()?.to_str().filter(|name| name.contains("recordings"))?;
        let name = name.replace("recordings", "supervisions");
        let names = [name.clone(), format!("{name}.gz"), name.trim_end_matches(".gz").to_owned()];
        names.into_iter().map(|name| self.list.with_file_name(name)).find(|path| path.is_file())
    }

    fn read_supervisions(&self, collector: &mut Collector) -> Result<HashMap<String, Vec<Segment>>, Error> {
        let mut by_recording = HashMap::<_, Vec<_>>::new();
        let Some(path) = self.supervisions_path() else { return Ok(by_recording) };
        each_object(TextFile::open(&path)?, &mut |place, object| {
            match object.map_err(|detail| ("bad-line", detail)).and_then(|object| parse::<Segment>(object.into())) {
                Ok(mut segment) => {
                    by_recording.entry(segment.recording_id.take().unwrap_or_default()).or_default().push(segment)
                }
                Err(fault) => collector.reject("", place, fault)?,
            }
            Ok(())
        })?;
        Ok(by_recording)
    }

    /// A recording's supervisions; without any, all of it, with an entry for each of its files.
    fn of_recording(&self, recording: &Recording) -> Vec<(String, Result<Entry, Fault>)> {
        if let Some(segments) = self.supervisions.as_ref().and_then(|all| all.get(&recording.id)) {
            return segments.iter().map(|segment| (segment.id.clone(), self.entry(recording, segment))).collect();
        }
        let whole = |source: &Source| {
            let id = match (recording.sources.len(), source.channels.first()) {
                (2.., Some(channel)) => format!("{}-ch{channel}", recording.id),
                _ => recording.id.clone(),
            };
            let entry = self.whole(&id, recording, source);
            (id, entry)
        };
        if recording.sources.is_empty() {
            return vec![(recording.id.clone(), Err(("bad-line", "it has no sources".into())))];
        }
        recording.sources.iter().map(whole).collect()
    }

    fn whole(&self, id: &str, recording: &Recording, source: &Source) -> Result<Entry, Fault> {
        // We resample anyway. Any other transform would change what is heard, and when.
        if let Some(transform) = recording.transforms.iter().flatten().find(|transform| transform["name"] != "Resample")
        {
            return Err(("unsupported", format!("it has the transform {}; save its audio first", transform["name"])));
        }
        let location = match (&*source.kind, source.source.as_str()) {
            _ if id.is_empty() => return Err(("bad-line", "it has no id".into())),
            ("file", Some(path)) => self.paths.file(path)?,
            ("command", Some(line)) => self.paths.command(line.trim_end().trim_end_matches('|')),
            (kind, _) => return Err(("unsupported", format!("its audio is of the type `{kind}`; save it as a file"))),
        };
        let file_channel = match source.channels[..] {
            [channel] if recording.sources.len() > 1 => Some(channel),
            _ => None,
        };
        let recording = (recording.id != id).then(|| recording.id.clone());
        Ok(Entry { recording, file_channel, ..Entry::new(id, location) })
    }

    fn entry(&self, recording: &Recording, segment: &Segment) -> Result<Entry, Fault> {
        let wanted = match &segment.channel {
            Some(Channels::One(channel)) => std::slice::from_ref(channel),
            Some(Channels::Several(channels)) => channels,
            None => &[],
        };
        let holds = |source: &&Source| match wanted {
            [one] => source.channels.contains(one),
            _ => {
                wanted.iter().all(|channel| source.channels.contains(channel))
                    && wanted.len() % source.channels.len().max(1) == 0
            }
        };
        let scattered =
            || ("unsupported", format!("its channels {wanted:?} are neither one channel nor all of one file"));
        let source = recording.sources.iter().find(holds).ok_or_else(scattered)?;
        let mut entry = self.whole(&segment.id, recording, source)?;
        if let ([one], [_, _, ..]) = (wanted, &source.channels[..]) {
            entry.channel = source.channels.iter().position(|channel| channel == one);
        }
        let duration_s = time::duration_between(segment.start, Some(segment.start + segment.duration.max(0.0)));
        let is_whole = segment.start == 0.0 && (segment.duration - recording.duration).abs() < EXACT_S;
        entry.start_s = segment.start;
        entry.duration_s = duration_s.map_err(|detail| ("bad-time", detail))?.filter(|_| !is_whole);
        (entry.speaker, entry.text) = labels(segment);
        Ok(entry)
    }
}

/// A segment's one speaker, and its words if it holds all of them.
fn labels(segment: &Segment) -> (Option<String>, Option<String>) {
    let mut parts: Vec<_> = segment.supervisions.iter().collect();
    parts.sort_by(|a, b| a.start.total_cmp(&b.start));
    let is_cut_through =
        parts.iter().any(|part| part.start < -0.01 || part.start + part.duration > segment.duration + 0.01);
    parts.push(segment);
    let name = |speaker: &Value| speaker.as_str().map_or_else(|| speaker.to_string(), str::to_owned);
    let mut speakers: Vec<_> = parts.iter().filter_map(|part| part.speaker.as_ref().map(name)).collect();
    speakers.dedup();
    let text = tidy(&parts.iter().filter_map(|part| part.text.as_deref()).collect::<Vec<_>>().join(" "));
    (speakers.pop().filter(|_| speakers.is_empty()), Some(text).filter(|text| !text.is_empty() && !is_cut_through))
}

fn parse<T: DeserializeOwned>(value: Value) -> Result<T, Fault> {
    serde_json::from_value(value).map_err(|error| ("bad-line", format!("it is not as Lhotse writes it ({error})")))
}
