//! A recording comes back in the form in which it came.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::{env, fs, io};

use auricle_audio::{Depth, Original, Reader, WRITTEN_EXTENSIONS, Writer, estimate_delay, kept_extension};
use proptest::prelude::*;

use crate::fixtures::{as_file, as_pipe, drain, path, seeded, sweep};
use crate::studio::{PICTURE, RATE_HZ, SECOND, Studio, our_path, rerun_with_path};

/// Writes the frames of one file to another, and says by how much peaks were lowered.
fn pass_through(studio: &Studio, from: &str, to: &str) -> Option<f64> {
    let mut reader = studio.open(from);
    let mut writer = Writer::create(&studio.path(to), &reader.original()).unwrap_or_else(|error| panic!("{error}"));
    while let Some(block) = reader.next_block().unwrap() {
        writer.write(block).unwrap_or_else(|error| panic!("{error}"));
    }
    writer.finish().unwrap_or_else(|error| panic!("{error}"))
}

fn peak(samples: &[f32]) -> f32 {
    samples.iter().fold(0.0, |peak, sample| peak.max(sample.abs()))
}

#[test]
fn every_extension_is_written_in_line_with_the_original() {
    let studio = Studio::new();
    for extension in WRITTEN_EXTENSIONS {
        let name = format!("-out:put.{extension}");
        assert_eq!(pass_through(&studio, "plain.wav", &name), None, "{name}");
        let mono = studio.mono(&name);
        // These have no place to state AAC's delay, and WebM's end is not trimmed.
        let (delay, padding) = match *extension {
            "aac" | "ts" | "mts" | "m2ts" => (1024, 1024),
            "webm" => (0, 960),
            _ => (0, 0),
        };
        assert_eq!((studio.start_in(&mono.samples, &name), mono.notes), (delay as isize, vec![]), "{name}");
        assert!((mono.samples.len() - delay).abs_diff(2 * SECOND) <= padding, "{name}: {}", mono.samples.len());
    }
    assert!(!studio.names().iter().any(|name| name.starts_with('.')));
}

#[test]
fn lossless_formats_keep_their_depth_and_every_sample() {
    let cases = [
        ("u8.wav", "pcm_u8"),
        ("s16.wav", "pcm_s16le"),
        ("s24.wav", "pcm_s24le"),
        ("s32.wav", "pcm_s32le"),
        ("hot.wav", "pcm_f32le"),
        ("s24.aiff", "pcm_s24be"),
        ("s24.flac", "flac"),
        ("s24.m4a", "alac"),
        ("s24.mov", "pcm_s24le"),
    ];
    let studio = Studio::new();
    let gain = |name| if name == "hot.wav" { 8.1 } else { 0.9 };
    let outputs = cases.map(|(name, codec)| format!("-af volume={} -ac 2 -c:a {codec} {name}", gain(name)));
    studio.ffmpeg(&format!("-i plain.wav {}", outputs.join(" ")));
    assert!(peak(&studio.frames("hot.wav").0) > 2.0);
    for (name, _) in cases {
        let out = format!("out-{name}");
        assert_eq!(pass_through(&studio, name, &out), None, "{name}");
        assert!(studio.frames(&out) == studio.frames(name), "{name}");
        let form = |name| studio.ffprobe(name, "stream=codec_name,sample_rate,channels,bits_per_raw_sample");
        assert_eq!(form(&out), form(name));
    }
}

#[test]
fn tags_and_covers_go_from_format_to_format() {
    let studio = Studio::new();
    let tags = "-metadata title=Café=1;$(x) -metadata artist=Anna";
    studio.ffmpeg(&format!("-i plain.wav {tags} in.wav {tags} in.opus {tags} in.m4a {tags} in.wma {tags} in.flac"));
    let cover = "-f lavfi -i color=s=8x8:d=0.04 -map 0 -map 1 -c:v png -disposition:v attached_pic";
    studio.ffmpeg(&format!("-i plain.wav {cover} {tags} in.mp3"));
    let to_wav = ["wav", "opus", "m4a", "wma", "flac", "mp3"].map(|from| (from, "wav"));
    let encoded = [("wav", "flac"), ("opus", "mp3"), ("m4a", "opus"), ("mp3", "mp3"), ("mp3", "m4a"), ("mp3", "flac")];
    for (from, to) in to_wav.into_iter().chain(encoded) {
        let out = format!("from-{from}.{to}");
        pass_through(&studio, &format!("in.{from}"), &out);
        let found = studio.ffprobe(&out, "format_tags=title,artist:stream_tags=title,artist:stream=codec_name");
        assert!(found.contains("Café=1;$(x)") && found.contains("Anna"), "{out}: {found}");
        assert_eq!(found.contains("png"), from == "mp3" && to != "wav", "{out}: {found}");
    }
}

#[test]
fn a_time_code_is_kept_and_moves_on_with_an_excerpt() {
    let studio = Studio::new();
    studio.ffmpeg("-i plain.wav -c:a pcm_s24le -write_bext 1 -metadata time_reference=172800000 broadcast.wav");
    for extension in ["wav", "flac"] {
        let (whole, cut) = (format!("whole.{extension}"), format!("cut.{extension}"));
        pass_through(&studio, "broadcast.wav", &whole);
        let excerpt = studio.open("broadcast.wav").original().excerpt(1.0).excerpt(0.5);
        let mut writer = Writer::create(&studio.path(&cut), &excerpt).unwrap();
        writer.write(&studio.speech[..4801]).unwrap();
        writer.finish().unwrap();
        assert_eq!(studio.ffprobe(&whole, "format_tags=time_reference").trim(), "172800000");
        assert_eq!(studio.ffprobe(&cut, "format_tags=time_reference").trim(), "172872000");
        assert!(studio.frames(&cut) == (studio.speech[..4801].to_vec(), vec![]));
    }
}

/// At which sample of the picture's time the speech starts in a sound track, by ffmpeg's account alone.
fn start_against_picture(studio: &Studio, name: &str, track: usize) -> f64 {
    let first_frame_s = |stream: &str| {
        let times = studio.ffprobe(&format!("-select_streams {stream} {name}"), "frame=best_effort_timestamp_time");
        times.split([',', '\n']).next().unwrap().parse::<f64>().unwrap()
    };
    let bytes = studio.ffmpeg(&format!("-i {name} -map 0:a:{track} -ac 1 -f f32le -"));
    let samples: Vec<f32> = bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
    let wait_s = first_frame_s(&format!("a:{track}")) - first_frame_s("v:0");
    wait_s * f64::from(RATE_HZ) + studio.start_in(&samples, name) as f64
}

#[test]
fn a_videos_picture_is_copied_and_its_sound_stays_within_a_millisecond() {
    let cases = [
        ("a.mp4", "-c:v libx264 -c:a aac", &["mp4", "mkv", "mov"][..]),
        ("b.mkv", "-c:v libx264 -c:a aac", &["mkv", "mp4"]),
        ("c.webm", "-c:v libvpx -c:a libopus", &["webm"]),
        ("d.ts", "-c:v libx264 -c:a ac3", &["ts"]),
        ("e.avi", "-c:v mpeg4 -c:a mp3", &["avi", "mkv"]),
    ];
    let studio = Studio::new();
    for (kind, wait_s) in [("prompt", 0.0), ("late", 0.7)] {
        let outputs = cases.map(|(name, options, _)| format!("{options} {kind}-{name}"));
        studio.ffmpeg(&format!("{PICTURE} -itsoffset {wait_s} -i plain.wav {}", outputs.join(" ")));
        for (name, _, extensions) in cases {
            let name = format!("{kind}-{name}");
            let picture = |name: &str| studio.ffmpeg(&format!("-i {name} -map 0:v -c copy -f data -"));
            let (before, start_before) = (picture(&name), start_against_picture(&studio, &name, 0));
            for extension in &extensions[..if wait_s > 0.0 { 1 } else { extensions.len() }] {
                let out = format!("{name}.{extension}");
                pass_through(&studio, &name, &out);
                assert!(picture(&out) == before, "{out}");
                let shift = start_against_picture(&studio, &out, 0) - start_before;
                assert!(shift.abs() <= f64::from(RATE_HZ) / 1000.0, "{out} is {shift} samples late");
            }
        }
    }
}

#[test]
fn a_videos_other_tracks_keep_their_places_languages_and_bytes() {
    let studio = Studio::new();
    studio.save("words.srt", "1\n00:00:01,000 --> 00:00:02,000\nHello\n");
    let tracks = "-map 0 -map 1 -map 1 -map 2 -c:v mpeg4 -c:a aac -disposition:a:0 0 -disposition:a:1 default \
        -metadata:s:a:0 language=fra -metadata:s:a:1 language=eng -metadata title=Talk";
    studio.ffmpeg(&format!("{PICTURE} -i plain.wav -i words.srt {tracks} -c:s mov_text in.mp4 {tracks} in.mkv"));
    for (name, out) in [("in.mp4", "out.mp4"), ("in.mkv", "out.mkv")] {
        pass_through(&studio, name, out);
        let layout = |name| {
            studio.ffprobe(name, "stream=codec_type:stream_disposition=default:stream_tags=language:format_tags=title")
        };
        assert_eq!(layout(out), layout(name));
        let others = |name| studio.ffmpeg(&format!("-i {name} -map 0:a:0 -map 0:s -c copy -f streamhash -"));
        assert_eq!(others(out), others(name));
        let shift = start_against_picture(&studio, out, 0) - start_against_picture(&studio, name, 0);
        assert!(shift.abs() <= 48.0, "{out}: {shift}");
    }
    pass_through(&studio, "in.mp4", "sound.m4a");
    assert_eq!(studio.ffprobe("sound.m4a", "stream=codec_type").trim(), "audio");
}

#[test]
fn channels_keep_their_order_or_are_refused() {
    let studio = Studio::new();
    for (name, channels) in [("a.flac", 3), ("b.m4a", 3), ("c.opus", 4), ("d.m4a", 4), ("e.ogg", 6), ("f.wav", 40)] {
        let start = |channel: usize| 100 * channel;
        let sample = |index: usize| studio.speech[index / channels + start(index % channels)];
        let frames: Vec<f32> = (0..channels * SECOND / 2).map(sample).collect();
        let mut writer = Writer::create(&studio.path(name), &Original::new(RATE_HZ, channels, Depth::Int16)).unwrap();
        writer.write(&frames).unwrap();
        writer.finish().unwrap();
        let back = studio.frames(name).0;
        for channel in [0, 1, 2, channels - 1] {
            let samples: Vec<f32> = back.iter().copied().skip(channel).step_by(channels).collect();
            let found = estimate_delay(&studio.speech[start(channel)..][..samples.len()], &samples, 0);
            assert!(found.correlation > 0.95, "{name}, channel {channel}: {found:?}");
        }
    }
    let error = Writer::create(&studio.path("g.mp3"), &Original::new(RATE_HZ, 6, Depth::Int16)).err().unwrap();
    assert!(error.to_string().contains("g.mp3: this format holds at most 2 channels"), "{error}");
}

#[test]
fn a_format_is_kept_where_it_is_written() {
    for (input, kept) in [("a.MP3", "MP3"), ("a.webm", "webm"), ("a.sph", "wav"), ("a.wmv", "mkv"), ("a", "wav")] {
        assert_eq!(kept_extension(Path::new(input)), kept);
    }
}

#[test]
fn a_dropped_or_failed_writer_leaves_the_old_file_and_nothing_else() {
    let studio = Studio::new();
    studio.ffmpeg(&format!("{PICTURE} -i plain.wav -c:v mpeg4 film.mp4"));
    let like = studio.open("film.mp4").original();
    for name in ["old.wav", "old.mp4", "old.webm"] {
        studio.save(name, "old");
        let count = studio.names().len();
        let mut writer = Writer::create(&studio.path(name), &like).unwrap();
        let written = writer.write(&studio.speech);
        // WebM cannot hold this picture.
        if name == "old.webm" {
            let error = written.and_then(|()| writer.finish()).unwrap_err().to_string();
            assert!(error.contains("old.webm: ffmpeg: ") && error.contains("VP8"), "{error}");
        } else {
            drop(writer);
        }
        assert_eq!((studio.bytes(name), studio.names().len()), (b"old".to_vec(), count), "{name}");
    }
}

#[test]
fn a_piped_videos_picture_is_not_dropped_in_silence() {
    let studio = Studio::new();
    studio.ffmpeg(&format!("{PICTURE} -i plain.wav -c:v mpeg4 film.mkv"));
    let like = as_pipe(&studio.bytes("film.mkv")).unwrap().original();
    let error = Writer::create(&studio.path("out.mkv"), &like).err().unwrap();
    assert!(error.to_string().contains("cannot be copied from a pipe"), "{error}");
    assert!(Writer::create(&studio.path("out.m4a"), &like).is_ok());
}

#[test]
fn a_full_disk_is_told_apart() {
    let full = fs::File::options().write(true).open("/dev/full").unwrap();
    let error = Writer::to_stream("out", full, &Original::new(8000, 1, Depth::Int16)).err().unwrap();
    assert_eq!(error.io_kind(), Some(io::ErrorKind::StorageFull));
}

#[test]
fn without_ffmpeg_the_message_says_to_install_it() {
    let Some(folder) = our_path() else {
        let studio = Studio::new();
        let others =
            "-map 1 memo.caf -map 1 -c:a adpcm_ms ms.wav -map 1 -b:a 128k radio.mp2 -map 1 -ar 16000 voice.m4a";
        studio.ffmpeg(&format!("{PICTURE} -i plain.wav film.avi film.mp4 -c:a libvorbis film.webm {others}"));
        return rerun_with_path("writing::without_ffmpeg_the_message_says_to_install_it", &studio.path(""));
    };
    for name in ["film.mp4", "film.webm", "memo.caf", "ms.wav", "radio.mp2", "voice.m4a"] {
        let reader = Reader::open(folder.join(name)).unwrap();
        let mut writer = Writer::create(&folder.join("out.wav"), &reader.original()).unwrap();
        writer.write(&drain(reader).unwrap().0).unwrap();
        writer.finish().unwrap();
    }
    let error = Reader::open(folder.join("film.avi")).err().unwrap();
    assert!(error.to_string().contains("film.avi: uses the AVI format, which needs ffmpeg. Install it"), "{error}");
    let error = Writer::create(&folder.join("out.mp3"), &Original::new(8000, 1, Depth::Int16)).err().unwrap();
    assert!(error.to_string().contains("needs ffmpeg. Install it"), "{error}");
}

#[test]
fn a_killed_ffmpeg_is_an_error_and_leaves_no_file() {
    let Some(folder) = our_path() else {
        let studio = Studio::new();
        studio.ffmpeg("-i plain.wav sun.au");
        // This ffmpeg does the first part of its work, and dies.
        let real_path = env::var("PATH").unwrap();
        for (name, line) in [("ffprobe", "ffprobe \"$@\""), ("ffmpeg", "ffmpeg \"$@\" | head -c 200000; kill -9 $$")] {
            studio.save(name, format!("#!/bin/sh\nPATH='{real_path}'\n{line}\n"));
            fs::set_permissions(studio.path(name), fs::Permissions::from_mode(0o755)).unwrap();
        }
        return rerun_with_path("writing::a_killed_ffmpeg_is_an_error_and_leaves_no_file", &studio.path(""));
    };
    let error = Reader::open(folder.join("sun.au")).and_then(drain).map(drop).unwrap_err();
    assert!(error.reason() == "command-failed" && error.to_string().contains("SIGKILL"), "{error}");
    let like = Reader::open(path("s16.wav")).unwrap().original();
    let mut writer = Writer::create(&folder.join("out/a.flac"), &like).unwrap();
    writer.write(&[0.5; 1000]).unwrap();
    assert!(writer.finish().unwrap_err().to_string().contains("SIGKILL"));
    assert_eq!(fs::read_dir(folder.join("out")).unwrap().count(), 0);
}

proptest! {
    #![proptest_config(seeded(30))]

    #[test]
    fn peaks_are_lowered_without_flat_tops_and_the_rest_is_untouched(
        gain in 2.1..20f32,
        loud in 0..4000usize,
        block in 1..900usize,
    ) {
        let mut signal = sweep(8000, 2, 12_001);
        signal[2 * loud..][..1000].iter_mut().for_each(|sample| *sample *= gain);
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut writer = Writer::to_stream("pipe", file.reopen().unwrap(), &Original::new(8000, 2, Depth::Int32)).unwrap();
        signal.chunks(2 * block).for_each(|block| writer.write(block).unwrap());
        let lowered_db = writer.finish().unwrap().unwrap();
        prop_assert!((lowered_db - 20.0 * f64::from(peak(&signal)).log10()).abs() < 0.01);
        let back = drain(as_file(&fs::read(&file).unwrap()).unwrap()).unwrap().0;
        prop_assert_eq!(back.len(), signal.len());
        for (index, (frame, original)) in back.chunks(2).zip(signal.chunks(2)).enumerate() {
            // Clipping the louder channel would upset the balance.
            prop_assert!((frame[0] - 2.0 * frame[1]).abs() < 1e-6);
            prop_assert!((frame[0] - original[0]).abs() < 1e-7 || (loud.saturating_sub(32)..loud + 4500).contains(&index));
        }
    }
}
