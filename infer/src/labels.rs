//! A recording's detections and segments as text.

use std::fmt::Write;
use std::path::Path;

use anyhow::Result;
use auricle_engine::{Detection, Track};
use auricle_runner::{Output, Recording};
use clap::ValueEnum;

/// A kind of result.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Format {
    /// .csv: time_s and speech_prob
    Csv,
    /// .rttm
    Rttm,
    /// .segments, for Kaldi
    Kaldi,
    /// .txt, Audacity's labels
    Audacity,
    /// .json
    Json,
    /// .jsonl, a list of the segments that featurize, NeMo and Lhotse read
    #[value(alias = "jsonl")]
    Manifest,
    /// .cuts/, a folder with a WAV file for each segment
    Audio,
}

impl Format {
    pub fn extension(self) -> &'static str {
        match self {
            Self::Csv => "csv",
            Self::Rttm => "rttm",
            Self::Kaldi => "segments",
            Self::Audacity => "txt",
            Self::Json => "json",
            Self::Manifest => "jsonl",
            Self::Audio => "cuts/",
        }
    }

    /// The one that a file's name asks for.
    pub fn of_file(path: &Path) -> Option<Self> {
        let given = path.extension().or(path.file_name())?;
        Self::value_variants().iter().copied().find(|format| given.eq_ignore_ascii_case(format.extension()))
    }

    /// Whether each line names its recording, so that one file may hold many.
    pub fn joins(self) -> bool {
        matches!(self, Self::Rttm | Self::Kaldi | Self::Manifest)
    }
}

/// A segment, and where it was heard.
#[derive(Clone, Copy)]
pub struct Speech {
    pub start_s: f64,
    pub end_s: f64,
    /// Counted from 0, or `None` for all channels together.
    pub channel: Option<usize>,
    /// Whether the other channels are reported too, so that names must tell them apart.
    pub is_one_side: bool,
}

impl Speech {
    /// Both times in milliseconds, so wide that the names of a day's recording sort by time.
    pub fn name(&self) -> String {
        format!("{:08.0}-{:08.0}{}", self.start_s * 1000.0, self.end_s * 1000.0, self.side())
    }

    fn side(&self) -> String {
        self.channel.filter(|_| self.is_one_side).map_or(String::new(), |channel| format!("-ch{channel}"))
    }
}

/// One text file, written as its lines come.
pub struct Labels<'a> {
    format: Format,
    output: Output,
    key: &'a str,
    has_segments: bool,
}

impl<'a> Labels<'a> {
    pub fn create(format: Format, path: &Path, recording: &'a Recording, tracks: &[Track]) -> Result<Self> {
        let mut output = Output::create(path)?;
        match (format, tracks.len()) {
            (Format::Csv, 1) => output.write(format!("{}\n", Detection::HEADER))?,
            (Format::Csv, channels) => {
                let titles: String = (0..channels).map(|channel| format!(",speech_prob_{channel}")).collect();
                output.write(format!("time_s{titles}\n"))?;
            }
            (Format::Json, _) => {
                output.write(format!("{{\"id\": {}, \"segments\": [", serde_json::to_string(&recording.entry.id)?))?
            }
            _ => {}
        }
        Ok(Self { format, output, key: &recording.key, has_segments: false })
    }

    pub fn write_detections(&mut self, tracks: &[Track]) -> Result<()> {
        let (Format::Csv, [first, others @ ..]) = (self.format, tracks) else { return Ok(()) };
        let mut text = String::new();
        for (at, detection) in first.detections.iter().enumerate() {
            write!(text, "{detection}")?;
            others.iter().try_for_each(|track| write!(text, ",{}", track.detections[at].speech_prob))?;
            text.push('\n');
        }
        self.output.write(text)
    }

    pub fn write_speech(&mut self, speech: &Speech) -> Result<()> {
        let (&Speech { start_s, end_s, channel, .. }, key) = (speech, self.key);
        let named = |before: &str| channel.map_or(String::new(), |channel| format!("{before}{channel}"));
        let separator = if std::mem::replace(&mut self.has_segments, true) { "," } else { "" };
        self.output.write(match self.format {
            Format::Rttm => {
                let number = channel.unwrap_or(0) + 1;
                let duration_s = end_s - start_s;
                format!(
                    "SPEAKER {key} {number} {start_s:.3} {duration_s:.3} <NA> <NA> speech{} <NA> <NA>\n",
                    speech.side()
                )
            }
            Format::Kaldi => format!("{key}-{} {key} {start_s:.3} {end_s:.3}{}\n", speech.name(), named(" ")),
            Format::Audacity => format!("{start_s:.3}\t{end_s:.3}\tspeech{}\n", speech.side()),
            Format::Json => {
                let channel = named(", \"channel\": ");
                format!("{separator}\n  {{\"start_s\": {start_s:.3}, \"end_s\": {end_s:.3}{channel}}}")
            }
            Format::Csv | Format::Manifest | Format::Audio => return Ok(()),
        })
    }

    pub fn finish(mut self) -> Result<()> {
        if self.format == Format::Json {
            self.output.write("\n]}\n")?;
        }
        self.output.finish()
    }
}
