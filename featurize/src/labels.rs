//! Giving utterances their transcripts and timed labels.

use std::path::Path;

use anyhow::{Result, ensure};
use auricle_corpus::{Span, SpanKind};
use auricle_lists::{Entry, Labels, read_ctm, read_rttm, read_transcripts};

/// Gives entries the transcripts in `path`, in place of any that their list has. The result is a warning.
pub fn add_text(path: &Path, entries: &mut [Entry]) -> Result<Option<String>> {
    let transcripts = read_transcripts(path)?;
    let matcher = transcripts.matcher(entries.iter().map(|entry| entry.id.as_str()));
    let found: Vec<Option<&String>> = entries.iter().map(|entry| matcher.get(&entry.id)).collect();
    let texts: Vec<Option<String>> = found.into_iter().map(Option::<&String>::cloned).collect();
    let warning = coverage(path, texts.iter().flatten().count(), entries)?;
    for (entry, text) in entries.iter_mut().zip(texts) {
        entry.text = text.or(entry.text.take());
    }
    Ok(warning)
}

/// Adds the labels in `path` to each entry's `spans`, timed from the entry's start. The result is a warning.
pub fn add_spans(
    path: &Path,
    kind: SpanKind,
    entries: &[Entry],
    spans: &mut [Option<Vec<Span>>],
) -> Result<Option<String>> {
    let labels: Labels<Vec<auricle_lists::Span>> =
        if kind == SpanKind::Rttm { read_rttm(path)? } else { read_ctm(path)? };
    let by_id = labels.matcher(entries.iter().map(|entry| entry.id.as_str()));
    let recordings: std::collections::BTreeSet<&str> =
        entries.iter().filter_map(|entry| entry.recording.as_deref()).collect();
    let by_recording = labels.matcher(recordings.into_iter());
    let mut matched = 0;
    for (entry, spans) in entries.iter().zip(spans) {
        // Labels that name a recording are timed from its start, and not from the segment's.
        let of_recording = || Some((by_recording.get(entry.recording.as_deref()?)?, entry.start_s));
        let Some((found, origin_s)) = by_id.get(&entry.id).map(|found| (found, 0.0)).or_else(of_recording) else {
            continue;
        };
        let length_s = entry.duration_s.unwrap_or(f64::INFINITY);
        let clipped = found.iter().filter_map(|span| {
            let [start_s, end_s] = clip([span.start_s, span.start_s + span.duration_s], origin_s, length_s)?;
            Some(Span { kind, start_s, end_s, label: span.label.clone() })
        });
        let spans = spans.get_or_insert_default();
        spans.extend(clipped);
        spans.sort_by(|a, b| a.start_s.total_cmp(&b.start_s));
        matched += 1;
    }
    coverage(path, matched, entries)
}

/// The spans that fall in a piece, timed from its start.
pub fn within(spans: &[Span], origin_s: f64, length_s: f64) -> Vec<Span> {
    let clipped = spans.iter().filter_map(|span| {
        let [start_s, end_s] = clip([span.start_s, span.end_s], origin_s, length_s)?;
        Some(Span { start_s, end_s, ..span.clone() })
    });
    clipped.collect()
}

fn clip(times_s: [f64; 2], origin_s: f64, length_s: f64) -> Option<[f64; 2]> {
    // Rounding to the microsecond keeps the error of a subtraction from leaving a sliver in the next piece.
    let [start_s, end_s] = times_s.map(|time_s| (((time_s - origin_s) * 1e6).round() / 1e6).clamp(0.0, length_s));
    (start_s < end_s).then_some([start_s, end_s])
}

fn coverage(path: &Path, matched: usize, entries: &[Entry]) -> Result<Option<String>> {
    let (path, total) = (path.display(), entries.len());
    let Some(first) = entries.first() else { return Ok(None) };
    ensure!(matched > 0, "{path} names none of the utterances, whose ids look like {:?}. Check its ids.", first.id);
    Ok((matched < total).then(|| format!("{path} has nothing for {} of the {total} utterances.", total - matched)))
}
