//! JSON lists, whose objects are rows or Lhotse's.

use serde_json::Value;

use super::collector::Collector;
use super::lhotse::Lhotse;
use super::objects::{Object, each_object, is_lhotses, is_path};
use super::rows::Rows;
use crate::columns::plain_name;
use crate::text_file::TextFile;
use crate::{Error, Form};

pub(super) fn read(file: TextFile, collector: &mut Collector) -> Result<Form, Error> {
    let path = file.path;
    let (mut rows, mut lhotse) = (Rows::new(path, collector.options)?, Lhotse::new(path)?);
    let mut form = Form::Json;
    each_object(file, &mut |place, object| match object {
        Err(detail) => collector.reject("", place, ("bad-line", detail)),
        Ok(object) if is_lhotses(&object) => {
            form = Form::Lhotse;
            lhotse.take(place, object, collector)
        }
        Ok(object) => {
            let (titles, cells) = flatten(object);
            let names: Vec<_> = titles.iter().map(|title| plain_name(title)).collect();
            rows.take(place, &titles, &names, &cells, collector)
        }
    })?;
    Ok(form)
}

/// An object's fields as a row. SpeechBrain's `"wav": {"file", "start", "stop"}` counts samples.
fn flatten(object: Object) -> (Vec<String>, Vec<String>) {
    let cell = |value: &Value| match value {
        Value::String(text) => text.clone(),
        // Pandas writes the speaker 12 as `12.0` once its column has a gap.
        Value::Number(number) => number.to_string().trim_end_matches(".0").to_owned(),
        _ => String::new(),
    };
    let mut fields = Vec::new();
    for (key, value) in object {
        if value.is_object() && is_path(&key, &value) {
            let times = ["start", "stop"].into_iter().filter(|time| !value[time].is_null());
            fields.extend(times.map(|time| (format!("{time}_samples"), cell(&value[time]))));
            fields.push((key, cell(value.get("file").unwrap_or(&value["path"]))));
        } else if !value.is_null() {
            fields.push((key, cell(&value)));
        }
    }
    fields.into_iter().unzip()
}
