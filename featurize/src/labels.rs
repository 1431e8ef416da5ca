//! Giving utterances their transcripts and timed labels.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use auricle_corpus::{Span, SpanKind};
use auricle_lists::{Entries, Entry, Labels, Matcher, read_ctm, read_rttm, read_transcripts};

use crate::args::Args;

type Timed = Vec<auricle_lists::Span>;

/// The content of `--text`, `--rttm` and `--ctm`.
pub struct LabelFiles {
    text: Option<(PathBuf, Labels<String>)>,
    timed: Vec<(PathBuf, SpanKind, Labels<Timed>)>,
}

impl LabelFiles {
    pub fn read(args: &Args) -> Result<Self> {
        let mut files = Self { text: None, timed: Vec::new() };
        if let Some(path) = &args.text {
            files.text = Some((path.clone(), read_transcripts(path)?));
        }
        if let Some(path) = &args.rttm {
            files.timed.push((path.clone(), SpanKind::Rttm, read_rttm(path)?));
        }
        if let Some(path) = &args.ctm {
            files.timed.push((path.clone(), SpanKind::Ctm, read_ctm(path)?));
        }
        Ok(files)
    }

    /// Matches the labels to the speech. A file that fits nothing is an error, and one that misses some a warning.
    /// `channel` is the one that is read where a list names none.
    pub fn matched(
        &self,
        speech: &Entries,
        channel: Option<usize>,
        warnings: &mut Vec<String>,
    ) -> Result<Labeller<'_>> {
        let mut labeller = Labeller::default();
        if let Some((path, labels)) = &self.text {
            let matcher = labels.matcher(speech.ids());
            warnings.extend(coverage(path, speech.ids().filter(|id| matcher.get(id).is_some()).count(), speech)?);
            labeller.text = Some(matcher);
        }
        for (path, kind, labels) in &self.timed {
            let recordings: BTreeSet<String> = speech.iter().filter_map(|entry| entry.recording).collect();
            let matcher = TimedMatcher {
                kind: *kind,
                by_id: labels.matcher(speech.ids()),
                by_recording: labels.matcher(recordings),
                channel,
                labelled_channels: labels.iter().flat_map(|(_, spans)| spans).map(|span| span.channel).collect(),
            };
            let matched = speech.iter().filter(|entry| matcher.find(entry).is_some()).count();
            ensure!(
                matched > 0 || speech.iter().all(|entry| matcher.lines(&entry).is_none()),
                "{} labels no channel that is read. Its first channel is 1 or A, or 0 if it has that; write <NA> for all.",
                path.display()
            );
            warnings.extend(coverage(path, matched, speech)?);
            labeller.timed.push(matcher);
        }
        Ok(labeller)
    }
}

#[derive(Default)]
pub struct Labeller<'a> {
    text: Option<Matcher<'a, String>>,
    timed: Vec<TimedMatcher<'a>>,
}

struct TimedMatcher<'a> {
    kind: SpanKind,
    by_id: Matcher<'a, Timed>,
    by_recording: Matcher<'a, Timed>,
    /// The channel that is read where a list names none.
    channel: Option<usize>,
    labelled_channels: BTreeSet<Option<usize>>,
}

/// The lines that name an entry or its recording.
struct Lines<'a> {
    spans: &'a Timed,
    /// The time at which the entry starts on their clock.
    origin_s: f64,
    /// Which of their channels the entry is; `None` for all.
    channel: Option<usize>,
}

impl TimedMatcher<'_> {
    fn lines(&self, entry: &Entry) -> Option<Lines<'_>> {
        let own_channel = entry.file_channel.or(entry.channel);
        let channel = own_channel.or(self.channel);
        let Some(spans) = self.by_id.get(&entry.id) else {
            let spans = self.by_recording.get(entry.recording.as_deref()?)?;
            return Some(Lines { spans, origin_s: entry.start_s, channel });
        };
        // An aligner saw the listed utterance as mono audio, whichever side of a call it is.
        let is_of_utterance = own_channel.is_some() && spans.iter().all(|span| span.is_on(Some(0)));
        Some(Lines { spans, origin_s: 0.0, channel: channel.filter(|_| !is_of_utterance) })
    }

    /// A channel that the whole file never names is unlabelled, and not silent.
    fn find(&self, entry: &Entry) -> Option<Lines<'_>> {
        let is_labelled = |channel| self.labelled_channels.contains(&channel);
        self.lines(entry).filter(|lines| lines.channel.is_none() || is_labelled(lines.channel) || is_labelled(None))
    }
}

impl Labeller<'_> {
    /// The transcript from `--text`, else from the entry's own list.
    pub fn text(&self, entry: &Entry) -> Option<String> {
        let given = self.text.as_ref().and_then(|matcher| matcher.get(&entry.id));
        given.or(entry.text.as_ref()).filter(|text| !text.is_empty()).cloned()
    }

    /// The entry's spans in order of time, timed from its start; `None` if no file names it.
    pub fn spans(&self, entry: &Entry) -> Option<Vec<Span>> {
        let mut spans: Option<Vec<Span>> = None;
        for matcher in &self.timed {
            let Some(Lines { spans: found, origin_s, channel }) = matcher.find(entry) else { continue };
            let spans = spans.get_or_insert_default();
            spans.extend(found.iter().filter(|span| span.is_on(channel)).filter_map(|span| {
                let times_s = [span.start_s, span.start_s + span.duration_s];
                let [start_s, end_s] = clip(times_s, origin_s, entry.duration_s.unwrap_or(f64::INFINITY))?;
                Some(Span { kind: matcher.kind, start_s, end_s, label: span.label.clone() })
            }));
            spans.sort_by(|a, b| a.start_s.total_cmp(&b.start_s));
        }
        spans
    }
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

fn coverage(path: &Path, matched: usize, speech: &Entries) -> Result<Option<String>> {
    let (path, total, first) = (path.display(), speech.len(), speech.ids().next().unwrap_or_default());
    ensure!(matched > 0, "{path} names none of the utterances, whose ids look like {first:?}. Check its ids.");
    Ok((matched < total).then(|| format!("{path} has nothing for {} of the {total} utterances.", total - matched)))
}
