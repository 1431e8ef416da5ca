//! A row's fields as named strings, for the containers that have no nested types. Spans become JSON.

use anyhow::{Context, Result};

use crate::Utterance;

pub(super) fn of(utterance: &Utterance) -> Result<[(&'static str, Option<String>); 6]> {
    Ok([
        ("id", Some(utterance.id.clone())),
        ("speaker", Some(utterance.speaker.clone())),
        ("noise", utterance.noise.clone()),
        ("noise_id", utterance.noise_id.clone()),
        ("text", utterance.text.clone()),
        ("spans", utterance.spans.as_ref().map(serde_json::to_string).transpose()?),
    ])
}

/// The reverse of [`of`]: an utterance that lacks only its numbers.
pub(super) fn read(get: impl Fn(&str) -> Result<Option<String>>) -> Result<Utterance> {
    Ok(Utterance {
        id: get("id")?.context("the row has no id")?,
        speaker: get("speaker")?.unwrap_or_default(),
        noise: get("noise")?,
        noise_id: get("noise_id")?,
        text: get("text")?,
        spans: get("spans")?.map(|json| serde_json::from_str(&json)).transpose().context("its spans are damaged")?,
        ..Utterance::default()
    })
}
