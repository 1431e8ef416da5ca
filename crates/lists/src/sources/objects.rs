//! The objects of a JSON list: one a line, an array of them, or SpeechBrain's object of objects by id.

use std::fmt;
use std::io::BufReader;

use serde::de::{self, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use crate::Error;
use crate::columns::{ID, PATH, plain_name};
use crate::error::Place;
use crate::text_file::TextFile;

pub(super) type Object = Map<String, Value>;

/// Takes an object, or why a line is none. In a document that is not JSON Lines, the place counts objects.
pub(super) type Take<'a> = &'a mut dyn FnMut(Place, Result<Object, String>) -> Result<(), Error>;

/// Streams the objects of a file that describe one thing each.
pub(super) fn each_object(file: TextFile, take: Take) -> Result<(), Error> {
    let path = file.path;
    let parse = |line: &str| {
        serde_json::from_str::<Object>(line.trim_end_matches(',')).map_err(|error| {
            let cause = error.to_string();
            format!("it is no JSON object ({})", cause.replace("line 1 column", "column"))
        })
    };
    let is_record = |line: &str| line.ends_with('}') && parse(line).is_ok_and(|object| describes_audio(&object));
    let mut lines = file.head.iter().map(|(_, line)| line);
    let whole_lines = file.head.first().is_some_and(|(_, line)| line.starts_with('{') && line.len() > 1);
    if whole_lines && lines.any(|line| line.len() < 1 << 24 && is_record(line)) {
        return file.each_line(|place, line| take(place, parse(line)));
    }
    let mut document = Document { place: Place(path, 0), take, failure: None };
    let mut reader = serde_json::Deserializer::from_reader(BufReader::new(file));
    while reader.end().is_err() {
        if let Err(error) = reader.deserialize_any(&mut document) {
            return Err(document
                .failure
                .unwrap_or_else(|| Error::in_file(path, format!("it is not valid JSON: {error}"))));
        }
    }
    Ok(())
}

/// An object that also names its audio in a flat field, as those of `infer vad` do, is read as a row.
pub(super) fn is_lhotses(object: &Object) -> bool {
    let is_cut = object.get("type").and_then(Value::as_str).is_some_and(|kind| kind.ends_with("Cut"));
    (is_cut && !has_path(object)) || object.contains_key("sources") || is_supervision(object)
}

pub(super) fn is_supervision(object: &Object) -> bool {
    object.contains_key("recording_id") && object.contains_key("start") && !has_path(object)
}

fn has_path(object: &Object) -> bool {
    object.keys().any(|key| PATH.contains(&&*plain_name(key)))
}

fn describes_audio(object: &Object) -> bool {
    is_lhotses(object) || object.iter().any(|(key, value)| is_path(key, value))
}

pub(super) fn is_path(key: &str, value: &Value) -> bool {
    let is_string = |value: &Value| value.is_string() || ["file", "path"].iter().any(|key| value[key].is_string());
    is_string(value) && PATH.contains(&&*plain_name(key))
}

/// Hands on a document's objects one by one, so that neither its size nor a repeated key costs anything.
struct Document<'a> {
    place: Place<'a>,
    take: Take<'a>,
    failure: Option<Error>,
}

impl Document<'_> {
    fn give_keyed<E: de::Error>(&mut self, id: String, mut object: Object) -> Result<(), E> {
        object.retain(|name, _| !ID.contains(&&*plain_name(name)));
        object.insert("id".into(), id.into());
        self.give(object.into())
    }

    fn give<E: de::Error>(&mut self, value: Value) -> Result<(), E> {
        self.place.1 += 1;
        let object = if let Value::Object(object) = value { Ok(object) } else { Err("it is no JSON object".into()) };
        self.failure = (self.take)(self.place, object).err();
        if self.failure.is_some() { Err(E::custom("stopped")) } else { Ok(()) }
    }
}

impl<'de> Visitor<'de> for &mut Document<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an array or an object")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while let Some(item) = items.next_element()? {
            self.give(item)?;
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        let (mut rest, given) = (Object::new(), self.place.1);
        while let Some((key, value)) = fields.next_entry::<String, Value>()? {
            match value {
                value if is_path(&key, &value) => drop(rest.insert(key, value)),
                Value::Object(object)
                    if self.place.1 > given || object.iter().any(|(key, value)| is_path(key, value)) =>
                {
                    self.give_keyed(key, object)?;
                }
                value => drop(rest.insert(key, value)),
            }
        }
        let is_list = |value: &Value| value[0].as_object().is_some_and(describes_audio);
        if !describes_audio(&rest) && rest.values().any(is_list) {
            // The list is wrapped, as in `{"data": [...]}`.
            let lists =
                rest.into_values().filter(is_list).filter_map(|list| serde_json::from_value::<Vec<Value>>(list).ok());
            lists.flatten().try_for_each(|item| self.give(item))
        } else if self.place.1 == given && !rest.is_empty() {
            self.give(rest.into())
        } else {
            // Utterances without a path that came before the first one with a path.
            rest.into_iter().try_for_each(|(key, value)| match value {
                Value::Object(object) => self.give_keyed(key, object),
                _ => Ok(()),
            })
        }
    }
}
