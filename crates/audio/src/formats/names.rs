//! What a file's extension says.

use std::path::Path;

const AUDIO: &str = "aac ac3 aif aifc aiff amr ape au awb bwf caf dss dts eac3 flac m4a m4b mka mp2 mp3 mpga nist oga ogg \
    opus rf64 shn sph spx tta w64 wav wave weba wma wv wv1";
/// `ts` is not here, since it is also TypeScript's. A transport stream is known by its content.
const VIDEO: &str = "3g2 3gp asf avi flv m2ts m4v mkv mov mp4 mpeg mpg mts mxf ogv vob webm wmv";

/// What the name of a file with no header says.
#[derive(Clone, Copy)]
pub(super) enum Bare {
    /// Samples, likely in this coding.
    Samples(&'static str),
    /// A telephone coding with only one rate, which this demuxer of ffmpeg reads.
    Coded(&'static str),
}

/// In lower case; empty if there is none.
pub(crate) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}

pub(super) fn bare(path: &Path) -> Option<Bare> {
    Some(match &*extension(path) {
        "ul" | "ulaw" | "mulaw" | "pcmu" => Bare::Samples("mulaw"),
        "al" | "alaw" | "pcma" => Bare::Samples("alaw"),
        "pcm" | "raw" | "sln" | "sln16" => Bare::Samples("s16le"),
        "gsm" => Bare::Coded("gsm"),
        "g722" => Bare::Coded("g722"),
        _ => return None,
    })
}

pub(crate) fn has_video_extension(path: &Path) -> bool {
    is_among(path, VIDEO)
}

/// Whether a file's name says that it is audio or video, in any letter case.
pub fn has_audio_extension(path: &Path) -> bool {
    is_among(path, AUDIO) || is_among(path, VIDEO) || bare(path).is_some()
}

fn is_among(path: &Path, extensions: &str) -> bool {
    path.extension().is_some_and(|extension| extensions.split(' ').any(|known| extension.eq_ignore_ascii_case(known)))
}
