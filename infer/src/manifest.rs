//! The segments as JSON Lines that `featurize`, NeMo and Lhotse all read.
//!
//! NeMo and `featurize` take the flat fields of a line. Lhotse takes its `tracks`: a `MixedCut` is the one kind of cut
//! that Lhotse reads with other fields beside it, so each segment is such a cut with a single track.

use std::path::Path;

use anyhow::{Context, Result};
use auricle_runner::{Output, Recording};
use serde_json::json;

use crate::frames::Frames;
use crate::labels::Speech;

/// How the list names the recording's file.
pub fn audio_path(recording: &Recording) -> Result<String> {
    let file = recording.file().context("a manifest names audio files, and this comes from a pipe or a command")?;
    let path = std::path::absolute(file)?.into_os_string().into_string();
    path.ok().with_context(|| format!("a manifest cannot name {}, which is not UTF-8", file.display()))
}

/// `frames` have been read to their end.
pub fn write(recording: &Recording, frames: &Frames, speech: &[Speech], path: &Path) -> Result<()> {
    let entry = &recording.entry;
    let file = audio_path(recording)?;
    let rate_hz = f64::from(frames.rate_hz());
    let all_channels: Vec<_> = (0..frames.reader.channels()).collect();
    let whole = json!({
        "id": entry.recording.as_ref().unwrap_or(&recording.key),
        "sources": [{"type": "file", "channels": all_channels, "source": file}],
        "sampling_rate": frames.rate_hz(),
        "num_samples": frames.whole_length(),
        "duration": frames.whole_length() as f64 / rate_hz,
        "channel_ids": all_channels,
    });
    let mut output = Output::create(path)?;
    for speech in speech {
        let id = format!("{}-{}", recording.key, speech.name());
        // On whole samples, so that every reader cuts at the same ones.
        let [start, end] = [speech.start_s, speech.end_s].map(|time_s| (time_s * rate_hz).round());
        let offset = ((entry.start_s * rate_hz).round() + start) / rate_hz;
        let duration = (end - start) / rate_hz;
        let (kind, channel) = match speech.channel {
            None if all_channels.len() > 1 => ("MultiCut", json!(all_channels)),
            channel => ("MonoCut", json!(channel.unwrap_or(0))),
        };
        let mut supervision =
            json!({"id": id, "recording_id": whole["id"], "start": 0, "duration": duration, "channel": channel});
        let mut line = json!({
            "id": id, "audio_filepath": file, "offset": offset, "duration": duration, "text": "", "type": "MixedCut",
        });
        if let Some(channel) = speech.channel {
            line["channel_selector"] = json!(channel);
        }
        if let Some(speaker) = &entry.speaker {
            line["speaker"] = json!(speaker);
            supervision["speaker"] = json!(speaker);
        }
        let cut = json!({
            "id": id, "start": offset, "duration": duration, "channel": channel,
            "recording": whole, "supervisions": [supervision],
        });
        line["tracks"] = json!([{"type": kind, "offset": 0, "cut": cut}]);
        output.write(format!("{line}\n"))?;
    }
    output.finish()
}
