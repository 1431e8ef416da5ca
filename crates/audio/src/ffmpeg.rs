//! Running the user's ffmpeg and ffprobe: with no shell, and on one local file that may name no other.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use serde::Deserialize;

use crate::process::Process;

/// The demuxers of recordings. Playlists and scripts, which would open other files, are not among them.
const DEMUXERS: &str = "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dss,dts,eac3,flac,flv,g722,gsm,matroska,mov,mp3,mpeg,mpegts,\
    mxf,nistsphere,ogg,qcp,rm,shn,tta,voc,w64,wav,wv";
const QUOTED_LINES: usize = 3;

/// The name of an open file that is the program's standard input.
pub(crate) const STANDARD_INPUT: &str = "file:/dev/stdin";

/// A path that ffmpeg cannot take for an option or an address.
pub(crate) fn local(path: &Path) -> OsString {
    let mut name = OsString::from("file:");
    name.push(path);
    name
}

/// The start of a command line for `ffmpeg` or `ffprobe`.
pub(crate) fn command(program: &str) -> Command {
    let mut command = Command::new(program);
    // In a group of its own, it does not take a Ctrl-C that asks us to finish a recording and save.
    command.args(["-v", "error"]).process_group(0);
    command
}

/// The options that go before a recording's `-i`.
pub(crate) const GUARDS: [&str; 4] = ["-protocol_whitelist", "file", "-format_whitelist", DEMUXERS];

/// An error of the kind `NotFound` means that ffmpeg is not installed.
pub(crate) fn start(command: &mut Command) -> io::Result<Process> {
    Ok(Process::start(command)?.quoted_as("ffmpeg: ", QUOTED_LINES))
}

/// What ffprobe says of a file.
#[derive(Deserialize)]
pub(crate) struct Probe {
    pub(crate) streams: Vec<Stream>,
    pub(crate) format: Format,
}

#[derive(Deserialize)]
pub(crate) struct Format {
    format_name: String,
    start_time: Option<String>,
    #[serde(default)]
    pub(crate) tags: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Stream {
    pub(crate) index: usize,
    pub(crate) codec_type: String,
    pub(crate) codec_name: String,
    pub(crate) codec_tag_string: String,
    pub(crate) disposition: BTreeMap<String, u8>,
    pub(crate) tags: BTreeMap<String, String>,
    width: u32,
    channels: u32,
    bits_per_sample: u32,
    bits_per_raw_sample: Option<String>,
    duration: Option<String>,
}

impl Probe {
    /// `demuxer` names a format that its content does not show. The inner error is ffprobe's complaint.
    pub(crate) fn of(file: File, demuxer: Option<&str>) -> io::Result<Result<Self, String>> {
        let mut command = command("ffprobe");
        command.args(["-show_format", "-show_streams", "-of", "json"]).args(GUARDS);
        command.args(demuxer.iter().flat_map(|demuxer| ["-f", demuxer])).arg(STANDARD_INPUT).stdin(file);
        let mut process = start(&mut command)?;
        let mut json = Vec::new();
        if let Err(error) = process.read_to_end(&mut json) {
            return process
                .wait()?
                .map_or_else(|words| Ok(Err(words.replace("file:/dev/stdin: ", ""))), |()| Err(error));
        }
        Ok(serde_json::from_str(&String::from_utf8_lossy(&json)).map_err(|error| format!("ffprobe's answer: {error}")))
    }

    /// Whether the file was read by the demuxer of this name.
    pub(crate) fn is(&self, demuxer: &str) -> bool {
        self.format.format_name.split(',').any(|name| name == demuxer)
    }

    /// The sound track that a player would choose.
    pub(crate) fn sound(&self) -> Option<&Stream> {
        self.streams.iter().filter(|stream| stream.codec_type == "audio").min_by_key(|stream| !stream.has("default"))
    }

    pub(crate) fn picture(&self) -> Option<&Stream> {
        self.streams.iter().find(|stream| stream.codec_type == "video" && !stream.is_cover())
    }

    /// The option, if one is needed, that makes ffmpeg count time from where [`crate::Reader`] does. ffmpeg counts from the
    /// earliest packet; but an MP4 file states its own zero, and a packet before 0 is an encoder's delay.
    pub(crate) fn time_option(&self) -> Option<&'static str> {
        let starts_early = self.format.start_time.as_ref().is_some_and(|time| time.starts_with('-'));
        (self.is("mov") || starts_early).then_some("-copyts")
    }

    /// An output, if one is needed, that takes every track of ffmpeg's `input` and keeps nothing. In MPEG's streams, ffmpeg
    /// counts time from the earliest packet of those tracks that some output takes.
    pub(crate) fn timing_output(&self, input: usize) -> Vec<String> {
        if !(self.is("mpegts") || self.is("mpeg")) || self.picture().is_none() {
            return Vec::new();
        }
        let tracks = self.streams.iter().filter(|stream| stream.width > 0 || stream.channels > 0);
        let maps = tracks.flat_map(|stream| ["-map".to_owned(), format!("{input}:{}", stream.index)]);
        maps.chain(["-c", "copy", "-f", "null", "-"].map(str::to_owned)).collect()
    }
}

impl Stream {
    pub(crate) fn has(&self, disposition: &str) -> bool {
        self.disposition.get(disposition) == Some(&1)
    }

    pub(crate) fn is_cover(&self) -> bool {
        self.has("attached_pic")
    }

    pub(crate) fn bits(&self) -> u32 {
        self.bits_per_raw_sample.as_ref().and_then(|bits| bits.parse().ok()).unwrap_or(self.bits_per_sample)
    }

    pub(crate) fn duration_s(&self) -> Option<f64> {
        self.duration.as_ref()?.parse().ok()
    }
}
