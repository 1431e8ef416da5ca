//! Decoding by ffmpeg. It hands over floats in Matroska, whose timestamps place them as those of any other file do.

use std::io;

use super::compressed::Compressed;
use super::container::{Container, Span};
use super::opening;
use super::track::Track;
use crate::ffmpeg::{self, Probe};
use crate::input::Input;
use crate::source::Source;
use crate::{Cause, Depth};

/// `what` names the format or coding for the user. `demuxer` names a format that its content does not show.
pub(super) fn open(source: &mut Source, what: &str, demuxer: Option<&str>) -> Result<Compressed, Cause> {
    let not_started = |error: io::Error| match error.kind() {
        io::ErrorKind::NotFound => Cause::NeedsFfmpeg(what.to_owned()),
        _ => Cause::Command(format!("ffmpeg: {error}")),
    };
    let probe = Probe::of(source.again()?, demuxer).map_err(not_started)?.map_err(Cause::Damaged)?;
    let sound = probe.sound().ok_or(Cause::NoSound)?;
    if sound.codec_name.is_empty() {
        return Err(Cause::Unsupported(what.to_owned()));
    }

    let mut command = ffmpeg::command("ffmpeg");
    command.arg("-nostdin").args(probe.time_option()).args(ffmpeg::GUARDS);
    command.args(demuxer.iter().flat_map(|demuxer| ["-f", demuxer]));
    command.args(["-i", ffmpeg::STANDARD_INPUT, "-map", &format!("0:{}", sound.index)]).stdin(source.again()?);
    if probe.is("flac") {
        // Old files of variable block size have wrong timestamps.
        command.args(["-af", "asetpts=N/SR/TB"]);
    }
    command.args(["-c:a", "pcm_f32le", "-map_metadata", "-1", "-map_chapters", "-1", "-f", "matroska", "pipe:1"]);
    command.args(probe.timing_output(0));
    let mut decoded = Input::stream(ffmpeg::start(&mut command).map_err(not_started)?);
    // The demuxer would put its own words in place of ffmpeg's.
    decoded.peek(4096)?;

    let mut packets = opening::packets(Container::Decoded, decoded)?;
    let mut track = Track::new(packets.format(), Container::Decoded, None)?;
    packets.follow(track.id);
    track.spec.depth = Depth::of_codec(&sound.codec_name, Some(sound.bits()));
    track.spec.needs_ffmpeg = true;
    let origin = track.frames(packets.look_ahead(1)?.front().ok_or(Cause::Empty)?.pts.get());
    // Other formats' lengths are ffprobe's guesses.
    let duration_s = sound.duration_s().filter(|_| probe.is("mov"));
    let frames = duration_s.map(|duration_s| (duration_s * f64::from(track.spec.rate_hz)).round() as u64);
    let after_picture = probe.picture().map(|_| origin.max(0) as u64);
    Compressed::new(Container::Decoded, packets, track, Span { origin, frames, after_picture })
}
