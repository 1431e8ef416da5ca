//! What a source lists.

use std::fmt;

use auricle_audio::{Channel, Headerless, Location, MonoReader, Reader, Selection};

/// One utterance: a recording, or a segment of one.
#[derive(Debug, Clone, PartialEq)]
pub struct Entry {
    /// Unique in its listing. It is the user's text: see [`crate::safe_cell`] and [`crate::safe_path`].
    pub id: String,
    /// Who speaks, where that is known.
    pub speaker: Option<String>,
    /// Where the audio is.
    pub location: Location,
    /// The recording's own id, where the list has one that differs from `id`. RTTM and CTM files may name it.
    pub recording: Option<String>,
    /// Where in the recording the utterance starts.
    pub start_s: f64,
    /// How long it is; `None` means to the end.
    pub duration_s: Option<f64>,
    /// The channel that the list names, counted from 0.
    pub channel: Option<usize>,
    /// The channel of `recording` that the file is, where each has a file of its own.
    pub file_channel: Option<usize>,
    /// What is said, from the list or from transcripts beside the audio.
    pub text: Option<String>,
    /// How to read its audio, should that have no header.
    pub headerless: Option<Headerless>,
}

impl Entry {
    /// A whole recording, of which nothing else is known.
    pub fn new(id: impl Into<String>, location: Location) -> Self {
        let id = id.into();
        Self {
            id,
            speaker: None,
            location,
            recording: None,
            start_s: 0.0,
            duration_s: None,
            channel: None,
            file_channel: None,
            text: None,
            headerless: None,
        }
    }

    /// Opens the whole recording that holds the utterance.
    pub fn reader(&self) -> Result<Reader, auricle_audio::Error> {
        Reader::from_location_or(&self.location, self.headerless)
    }

    /// Starts reading the utterance at `rate_hz`. `channel` applies where the list names none.
    pub fn open(&self, rate_hz: u32, channel: Channel) -> Result<MonoReader, auricle_audio::Error> {
        let channel = self.channel.map_or(channel, Channel::Only);
        let selection = Selection { start_s: self.start_s, duration_s: self.duration_s, channel };
        MonoReader::new(self.reader()?, rate_hz, selection)
    }
}

/// What a source holds.
#[derive(Debug, Clone, PartialEq)]
pub struct Listing<E = Vec<Entry>> {
    /// The utterances, in the byte order of their ids.
    pub entries: E,
    /// Utterances that could not be listed, in the order of their ids. These are rejects.
    pub rejected: Vec<Unlisted>,
    /// Files and links that are no utterances, and lines that only repeat another. Nothing is lost with these.
    pub strays: Vec<Unlisted>,
    /// What kind of source it is.
    pub form: Form,
    /// Where the speakers came from.
    pub speakers: SpeakerRule,
}

/// Something that gave no entry, and why.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Unlisted {
    /// Its id; for a stray, its relative path.
    pub id: String,
    /// The file, or the list and line.
    pub place: String,
    /// A short, stable code, such as `repeated-id`.
    pub reason: &'static str,
    /// The cause in words.
    pub detail: String,
}

/// Why one line or file gives no entry: a code for [`Unlisted::reason`], and the cause in words.
pub(crate) type Fault = (&'static str, String);

impl Unlisted {
    pub(crate) fn new(id: &str, place: impl ToString, (reason, detail): Fault) -> Self {
        Self { id: id.to_owned(), place: place.to_string(), reason, detail }
    }
}

/// The kinds of source.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// A folder of audio.
    Folder,
    /// One audio file.
    File,
    /// A Kaldi data directory, or its `wav.scp`.
    Kaldi,
    /// Lhotse recordings or cuts.
    Lhotse,
    /// JSON with one object an utterance, as NeMo and SpeechBrain have it.
    Json,
    /// CSV or TSV, as SpeechBrain and Common Voice have it, or one path a line.
    Table,
}

impl fmt::Display for Form {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Folder => "folder",
            Self::File => "audio file",
            Self::Kaldi => "Kaldi data directory",
            Self::Lhotse => "Lhotse manifest",
            Self::Json => "JSON list",
            Self::Table => "table",
        })
    }
}

/// Where the speakers came from. It displays as the end of "speakers from ...".
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum SpeakerRule {
    /// No entry has a speaker.
    Unknown,
    /// An `utt2spk` file.
    Utt2spk,
    /// A column or field of the list, by name.
    Column(String),
    /// The user's pattern, matched against ids.
    Pattern(String),
    /// File names in LibriSpeech's `speaker/chapter/speaker-chapter-n` layout, at any depth.
    LibriSpeech,
    /// A folder in each file's path that tells files apart, other than `train`, `wav`, `day1` and the like.
    Folder,
    /// A part of each file's name that looks like a speaker's code, as in `p226_001`.
    Name,
    /// A folder or a part of the name that may well mean something else.
    Guess(Guess),
}

/// What was taken for the speaker, shown on one file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Guess {
    /// The entry's id.
    pub id: String,
    /// The part of its path that was taken.
    pub taken: String,
    /// Another part that might be the speaker.
    pub rival: Option<String>,
}

impl fmt::Display for SpeakerRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unknown => f.write_str("nowhere: none are given"),
            Self::Utt2spk => f.write_str("utt2spk"),
            Self::Column(name) => write!(f, "the column `{name}`"),
            Self::Pattern(pattern) => write!(f, "the pattern `{pattern}`"),
            Self::LibriSpeech => f.write_str("the folders, in LibriSpeech's speaker/chapter layout"),
            Self::Folder => f.write_str("the folders"),
            Self::Name => f.write_str("the files' names"),
            Self::Guess(Guess { id, taken, .. }) => write!(f, "a guess: `{taken}` in `{id}`"),
        }
    }
}
