//! A recording's detections and segments as text, written as they come.

use std::fmt::Write;
use std::path::Path;

use anyhow::Result;
use auricle_engine::{Detection, Segment};
use clap::ValueEnum;

use crate::output::Output;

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
            Self::Audio => "cuts",
        }
    }

    /// The one that a file's name asks for.
    pub fn of_file(path: &Path) -> Option<Self> {
        let given = path.extension().or(path.file_name())?;
        Self::value_variants().iter().copied().find(|format| given.eq_ignore_ascii_case(format.extension()))
    }
}

/// One text file.
pub struct Labels {
    format: Format,
    output: Output,
    /// The recording's id as one field: RTTM and Kaldi split at white space.
    field: String,
    has_segments: bool,
}

impl Labels {
    pub fn create(format: Format, path: &Path, id: &str) -> Result<Self> {
        let mut output = Output::create(path)?;
        match format {
            Format::Csv => output.write(format!("{}\n", Detection::HEADER))?,
            Format::Json => output.write(format!("{{\"id\": {}, \"segments\": [", serde_json::to_string(id)?))?,
            _ => {}
        }
        Ok(Self { format, output, field: id.replace(char::is_whitespace, "_"), has_segments: false })
    }

    pub fn write(&mut self, detections: &[Detection], segments: &[Segment]) -> Result<()> {
        let (mut text, id) = (String::new(), &self.field);
        if self.format == Format::Csv {
            detections.iter().try_for_each(|detection| writeln!(text, "{detection}"))?;
        }
        for &Segment { start_s, end_s } in segments {
            let separator = if std::mem::replace(&mut self.has_segments, true) { "," } else { "" };
            match self.format {
                Format::Rttm => {
                    writeln!(text, "SPEAKER {id} 1 {start_s:.3} {:.3} <NA> <NA> speech <NA> <NA>", end_s - start_s)?
                }
                Format::Kaldi => writeln!(text, "{id}-{} {id} {start_s:.3} {end_s:.3}", span_name(start_s, end_s))?,
                Format::Audacity => writeln!(text, "{start_s:.3}\t{end_s:.3}\tspeech")?,
                Format::Json => write!(text, "{separator}\n  {{\"start_s\": {start_s:.3}, \"end_s\": {end_s:.3}}}")?,
                Format::Csv | Format::Audio => {}
            }
        }
        self.output.write(text)
    }

    pub fn commit(mut self) -> Result<()> {
        if self.format == Format::Json {
            self.output.write("\n]}\n")?;
        }
        self.output.commit()
    }
}

/// Both times in milliseconds, so wide that the names of a day's recording sort by time.
pub fn span_name(start_s: f64, end_s: f64) -> String {
    format!("{:08.0}-{:08.0}", start_s * 1000.0, end_s * 1000.0)
}
