//! Kaldi data directories: `wav.scp`, and beside it `segments`, `utt2spk` or `spk2utt`, and `text`.

use std::collections::HashMap;

use auricle_audio::Location;

use super::collector::Collector;
use super::paths::Paths;
use crate::entry::Fault;
use crate::error::Place;
use crate::labels::tidy;
use crate::table::unquoted;
use crate::text_file::TextFile;
use crate::{Entry, Error, Form, SpeakerRule, keyed, time};

pub(super) fn read(scp: TextFile, collector: &mut Collector) -> Result<Form, Error> {
    let list = scp.path;
    let paths = Paths::new(list)?;
    let texts = keyed::read_optional(&list.with_file_name("text"))?;
    let mut speakers = keyed::read_optional(&list.with_file_name("utt2spk"))?;
    if speakers.is_empty() {
        for (speaker, ids) in keyed::read_optional(&list.with_file_name("spk2utt"))? {
            speakers.extend(ids.split_whitespace().map(|id| (id.into(), speaker.clone())));
        }
    }
    let take = |collector: &mut Collector, place: Place, id: &str, entry: Result<Entry, Fault>| {
        let label = |labels: &HashMap<Box<str>, Box<str>>| {
            labels.get(id).map(|text| tidy(text)).filter(|text| !text.is_empty())
        };
        let entry = entry.map(|entry| Entry { speaker: label(&speakers), text: label(&texts), ..entry });
        if entry.as_ref().is_ok_and(|entry| entry.speaker.is_some()) {
            collector.speakers = SpeakerRule::Utt2spk;
        }
        collector.take(id, place, entry)
    };
    let locate = |value: &str| match value.strip_suffix('|') {
        Some(command) => Ok(paths.command(command)),
        None => paths.file(&unquoted(value)),
    };

    let segments = list.with_file_name("segments");
    if !segments.is_file() {
        keyed::each(scp, |place, id, value| {
            let entry = if id.is_empty() { Err(("bad-line", "it has no id".into())) } else { locate(&value) };
            take(collector, place, &id, entry.map(|location| Entry::new(&id, location)))
        })?;
        return Ok(Form::Kaldi);
    }
    let mut recordings = HashMap::new();
    keyed::each(scp, |place, id, value| {
        let location = locate(&value);
        if let (Ok(Location::Command { line, .. }), false) = (&location, collector.options.allow_commands) {
            return Err(Error::CommandNotPermitted { place: place.to_string(), command: line.clone() });
        }
        let first = recordings.entry(id.clone()).or_insert(location.clone());
        if *first != location {
            // Nothing says which of the two a segment means.
            *first = Err(("repeated-id", format!("its recording `{id}` is in {} twice", list.display())));
        }
        Ok(())
    })?;
    let segments = TextFile::open(&segments)?;
    let separator = keyed::separator(&segments);
    segments.each_line(|place, line| {
        let fields: Vec<String> = match separator.filter(|&separator| line.matches(separator).count() >= 3) {
            Some(separator) => line.split(separator).map(unquoted).collect(),
            None => line.split_whitespace().map(str::to_owned).collect(),
        };
        if keyed::is_comment(line) { Ok(()) } else { take(collector, place, &fields[0], segment(&fields, &recordings)) }
    })?;
    Ok(Form::Kaldi)
}

fn segment(fields: &[String], recordings: &HashMap<String, Result<Location, Fault>>) -> Result<Entry, Fault> {
    let (id, recording, start, end, channel) = match fields {
        [id, recording, start, end, channel @ ..] if !id.is_empty() && channel.len() < 2 => {
            (id, recording, start, end, channel.first())
        }
        _ => return Err(("bad-line", "a segment is `id recording start end`".into())),
    };
    let unknown = || ("missing", format!("its recording `{recording}` is not in wav.scp"));
    let location = recordings.get(recording).ok_or_else(unknown)?.clone()?;
    let times = time::seconds(start)
        .and_then(|start_s| Ok((start_s, time::duration_between(start_s, Some(time::seconds(end)?))?)));
    let (start_s, duration_s) = times.map_err(|detail| ("bad-time", detail))?;
    let channel = channel.and_then(|channel| super::rows::channel(channel));
    let recording = (recording != id).then(|| recording.clone());
    Ok(Entry { recording, start_s, duration_s, channel, ..Entry::new(id, location) })
}
