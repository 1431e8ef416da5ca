//! What the columns of a table, or the fields of a JSON object, mean.

/// A meaning, as the names that it goes by, best first. Names are compared by [`plain_name`].
pub(crate) type Role = &'static [&'static str];

pub(crate) const ID: Role = &["uttid", "utteranceid", "segmentid", "id", "utt", "key", "uid", "audioid", "fileid"];
pub(crate) const PATH: Role = &[
    "audiofilepath",
    "audiopath",
    "wavpath",
    "filepath",
    "path",
    "wav",
    "audio",
    "audiofile",
    "wavfile",
    "wavfilename",
    "audiofilename",
    "file",
    "filename",
];
pub(crate) const SPEAKER: Role = &["speakerid", "speaker", "spkid", "spk", "clientid", "speakername"];
pub(crate) const TEXT: Role = &["text", "transcript", "transcription", "sentence", "wrd", "words", "normalizedtext"];
pub(crate) const CHANNEL: Role = &["channel", "channelselector"];
pub(crate) const START: Role = &["start", "offset", "begin"];
pub(crate) const END: Role = &["end", "stop"];
pub(crate) const DURATION: Role = &["duration", "dur", "length"];

/// The unit that a time's name ends in, as in `start_ms`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unit {
    Unstated,
    Seconds,
    Milliseconds,
    Samples,
}

/// A name in lower case, without spaces or punctuation: `Speaker ID` is `speaker_id`.
pub(crate) fn plain_name(name: &str) -> String {
    name.chars().filter(|character| character.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Where the best name for `role` stands among plain `names`.
pub(crate) fn find(names: &[String], role: &[&str]) -> Option<usize> {
    role.iter().find_map(|wanted| names.iter().position(|name| name == wanted))
}

/// The same for a time, whose name may go on with `time` and a unit.
pub(crate) fn find_time(names: &[String], role: Role) -> Option<(usize, Unit)> {
    let unit = |rest: &str| match rest.strip_prefix("time").unwrap_or(rest) {
        "" => Some(Unit::Unstated),
        "s" | "sec" | "secs" | "second" | "seconds" => Some(Unit::Seconds),
        "ms" | "msec" | "milliseconds" => Some(Unit::Milliseconds),
        "sample" | "samples" => Some(Unit::Samples),
        _ => None,
    };
    role.iter().find_map(|wanted| {
        names.iter().enumerate().find_map(|(index, name)| Some((index, unit(name.strip_prefix(wanted)?)?)))
    })
}

/// How many meanings plain `names` have among them.
pub(crate) fn known(names: &[String]) -> usize {
    let named = [ID, PATH, SPEAKER, TEXT, CHANNEL].into_iter().filter_map(|role| find(names, role));
    named.count() + [START, END, DURATION].into_iter().filter_map(|role| find_time(names, role)).count()
}
