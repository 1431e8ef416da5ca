//! Encoding by ffmpeg. Its input 0 is our frames, and its input 1 the original, from which everything else is copied.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use super::error::Failure;
use super::kinds::{Coding, Holds, Kind, Target};
use super::tags;
use crate::depth::is_lossless;
use crate::ffmpeg::{self, Probe, Stream};
use crate::process::Process;
use crate::{Depth, Original};

pub(super) struct Encoder {
    ffmpeg: Process,
    pub(super) holds_floats: bool,
}

impl Encoder {
    pub(super) fn start(path: &Path, target: &Target, like: &Original) -> Result<Self, Failure> {
        let probe = like.file.as_ref().map(tags::probe).transpose()?.flatten();
        let plan = Plan { target, like, probe: probe.as_ref() };
        if like.has_picture && like.file.is_none() && plan.is_whole() && target.holds == Holds::AllTracks {
            return Err(Failure::PipedPicture);
        }
        let coding = plan.coding();
        if like.channels > coding.most_channels() {
            return Err(Failure::TooManyChannels { channels: like.channels, most: coding.most_channels() });
        }
        let mut command = ffmpeg::command("ffmpeg");
        plan.inputs(&mut command, coding);
        let own = plan.tracks(&mut command);
        plan.tags(&mut command, own);
        command.args(coding.options(own, like));
        command.args(match target.muxer {
            "mp4" | "mov" | "ipod" => &["-movflags", "+faststart"][..],
            "aiff" | "adts" => &["-write_id3v2", "1"],
            _ => &[],
        });
        command.args(["-f", target.muxer, "-y"]).arg(ffmpeg::local(path)).stdin(Stdio::piped());
        command.args(probe.iter().filter(|_| plan.is_whole()).flat_map(|probe| probe.timing_output(1)));
        let ffmpeg = ffmpeg::start(&mut command).map_err(Failure::not_started)?;
        Ok(Self { ffmpeg, holds_floats: matches!(coding, Coding::Pcm(_)) && like.depth == Depth::Float32 })
    }

    pub(super) fn write(&mut self, samples: &[f32]) -> Result<(), Failure> {
        let bytes: Vec<_> = samples.iter().map(|sample| sample.to_le_bytes()).collect();
        if self.ffmpeg.stdin().is_some_and(|stdin| stdin.write_all(bytes.as_flattened()).is_ok()) {
            return Ok(());
        }
        self.finish()?;
        Err(Failure::Ffmpeg("ffmpeg ended before the sound did".into()))
    }

    pub(super) fn finish(&mut self) -> Result<(), Failure> {
        self.ffmpeg.wait()?.map_err(Failure::Ffmpeg)?;
        // Before version 6, ffmpeg reports success when only the end of a file cannot be written.
        let words = self.ffmpeg.last_words()?;
        if words.contains("Error writing trailer") || words.contains("Error closing file") {
            return Err(Failure::Ffmpeg(format!("ffmpeg: {words}")));
        }
        Ok(())
    }
}

struct Plan<'a> {
    target: &'a Target,
    like: &'a Original,
    /// What the original holds, if it is a file with a header.
    probe: Option<&'a Probe>,
}

impl Plan<'_> {
    fn is_whole(&self) -> bool {
        self.like.excerpt_start_s.is_none()
    }

    fn keeps_container(&self) -> bool {
        let own = self.like.file.as_ref().and_then(|file| Kind::of(&file.path));
        matches!(own, Some(Kind::Encoded(own)) if own.muxer == self.target.muxer)
    }

    fn copies(&self, stream: &Stream) -> bool {
        match (self.target.holds, &*stream.codec_type) {
            (Holds::Cover, _) => stream.is_cover() && matches!(&*stream.codec_name, "mjpeg" | "png"),
            (Holds::AllTracks, _) if stream.is_cover() => self.keeps_container(),
            (Holds::AllTracks, "video" | "audio" | "subtitle") => self.is_whole(),
            // Each container has its own kinds of data. ffmpeg makes the tracks of chapters and of a time code anew.
            (Holds::AllTracks, _) => {
                let is_known = !stream.codec_name.is_empty() && !matches!(&*stream.codec_tag_string, "text" | "tmcd");
                self.is_whole() && self.keeps_container() && (is_known || stream.codec_type == "attachment")
            }
            (Holds::Nothing, _) => false,
        }
    }

    fn coding(&self) -> Coding {
        let has_picture = self.probe.and_then(Probe::picture).is_some_and(|picture| self.copies(picture));
        let own = self.probe.and_then(Probe::sound).filter(|_| self.keeps_container());
        match (self.target.muxer, own.map_or("", |sound| &sound.codec_name)) {
            // Before version 6, ffmpeg puts Opus in WebM 7 ms ahead of the picture.
            ("webm", _) if has_picture => Coding::Vorbis,
            ("ogg", "opus") => Coding::Opus,
            ("ogg", "flac") => Coding::Flac,
            ("mov" | "matroska", codec) if codec.starts_with("pcm_") && is_lossless(codec) => Coding::Pcm("le"),
            ("mov" | "mp4" | "ipod" | "caf", codec) if is_lossless(codec) && !codec.starts_with("pcm_") => Coding::Alac,
            ("mp4", codec) if is_lossless(codec) => Coding::Alac,
            _ => self.target.coding,
        }
    }

    fn inputs(&self, command: &mut Command, coding: Coding) {
        let Original { rate_hz, channels, .. } = *self.like;
        command.args(["-f", "f32le", "-ar", &rate_hz.to_string(), "-ac", &channels.to_string()]);
        command.args(coding.layout(channels).iter().flat_map(|layout| ["-channel_layout", layout]));
        // ffmpeg sleeps for 10 ms whenever this queue is empty, so its usual eight packets would cap the speed.
        command.args(["-thread_queue_size", "1024", "-i", "pipe:0"]);
        if let (Some(probe), Some(file)) = (self.probe, &self.like.file) {
            // AVI and MPEG-PS leave out times that other containers need.
            command.args(probe.time_option()).args(["-fflags", "+genpts"]).args(ffmpeg::GUARDS);
            command.arg("-i").arg(ffmpeg::local(&file.path));
        }
    }

    /// Puts our frames in the place of the track that was read, and says which track of the output that is.
    fn tracks(&self, command: &mut Command) -> usize {
        let Some((probe, sound)) = self.probe.and_then(|probe| Some((probe, probe.sound()?))) else {
            command.args(["-map", "0:0"]);
            return 0;
        };
        let kept: Vec<_> =
            probe.streams.iter().filter(|stream| stream.index == sound.index || self.copies(stream)).collect();
        for stream in &kept {
            command.arg("-map").arg(if stream.index == sound.index {
                "0:0".into()
            } else {
                format!("1:{}", stream.index)
            });
        }
        let own = kept.iter().take_while(|stream| stream.index != sound.index).count();
        let dispositions: Vec<&str> =
            sound.disposition.keys().filter(|name| sound.has(name)).map(|name| &**name).collect();
        if !dispositions.is_empty() {
            command.arg(format!("-disposition:{own}")).arg(dispositions.join("+"));
        }
        command.args(["-c", "copy", "-copyinkf"]);
        // Once the tags of one track are named, those of the others are no longer copied unasked.
        for (index, stream) in kept.iter().enumerate() {
            command.arg(format!("-map_metadata:s:{index}")).arg(format!("1:s:{}", stream.index));
        }
        own
    }

    fn tags(&self, command: &mut Command, own: usize) {
        let Some((probe, sound)) = self.probe.and_then(|probe| Some((probe, probe.sound()?))) else { return };
        // Ogg has tags for each track, and none for the file.
        command.arg("-map_metadata:g").arg(if probe.is("ogg") { format!("1:s:{}", sound.index) } else { "1:g".into() });
        command.args(["-map_chapters", if self.is_whole() { "1" } else { "-1" }]);
        // ffmpeg drops this one from what it copies.
        if let Some(time) = probe.format.tags.get("creation_time") {
            command.args(["-metadata", &format!("creation_time={time}")]);
        }
        let time_code = probe.format.tags.iter().find(|(name, _)| name.eq_ignore_ascii_case("time_reference"));
        if let Some(time_code) = time_code.and_then(|(_, samples)| samples.parse().ok()) {
            command.args(["-metadata", &format!("time_reference={}", self.like.time_code(time_code))]);
        }
        // These describe the old coding.
        for name in sound
            .tags
            .keys()
            .filter(|name| ["BPS", "NUMBER_OF_", "_STATISTICS"].iter().any(|start| name.starts_with(start)))
        {
            command.arg(format!("-metadata:s:{own}")).arg(format!("{name}="));
        }
        command.args(["-metadata", "iTunSMPB="]);
    }
}

impl Coding {
    fn most_channels(self) -> usize {
        match self {
            Self::Mp3 => 2,
            Self::Pcm(_) => 64,
            _ => 8,
        }
    }

    /// A layout that the encoder takes as it is. Given ffmpeg's usual one for these counts, it would mix the channels.
    fn layout(self, channels: usize) -> Option<&'static str> {
        match (self, channels) {
            (_, 3) => Some("3.0"),
            (Self::Opus | Self::Vorbis, 4) => Some("quad"),
            (Self::Alac, 7) => Some("6.1(back)"),
            (Self::Alac, 8) => Some("7.1(wide)"),
            _ => None,
        }
    }

    /// ffmpeg's options for this coding of the output's `track`.
    fn options(self, track: usize, like: &Original) -> Vec<String> {
        let is_deep = like.depth.bits() > 16;
        let per_channel = |kbps: usize| format!("{}k", kbps * like.channels);
        let (encoder, option, value) = match self {
            Self::Pcm(order) => {
                let kind = if like.depth == Depth::Float32 { 'f' } else { 's' };
                return vec![format!("-c:{track}"), format!("pcm_{kind}{}{order}", like.depth.bits().max(16))];
            }
            Self::Flac => ("flac", "sample_fmt", if is_deep { "s32" } else { "s16" }.into()),
            Self::Alac => ("alac", "sample_fmt", if is_deep { "s32p" } else { "s16p" }.into()),
            Self::Mp3 => ("libmp3lame", "q", "2".into()),
            Self::Aac => ("aac", "b", per_channel(96.min(like.rate_hz as usize * 4 / 1000))),
            Self::Opus => ("libopus", "b", per_channel(64)),
            Self::Vorbis => ("libvorbis", "q", "6".into()),
        };
        vec![format!("-c:{track}"), encoder.into(), format!("-{option}:{track}"), value]
    }
}
