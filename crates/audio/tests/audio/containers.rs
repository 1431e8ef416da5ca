//! Browser recordings, videos and call archives: each gives its speech, at its place in time.

use std::f32::consts::TAU;

use auricle_audio::{Headerless, Location, Note, RawCoding, Reader, has_audio_extension, is_audio};

use crate::fixtures::read_mono;
use crate::fixtures::{as_file, as_pipe, drain, largest_difference, path};
use crate::studio::{PICTURE, RATE_HZ, SECOND, Studio};

const MS: usize = SECOND / 1000;

#[test]
fn every_container_gives_its_speech_from_a_file_and_a_pipe() {
    // The delay that a file keeps because it states none, and how much padding it may keep, in samples at 48 kHz.
    let cases = [
        ("browser.webm", "-c:a libopus -live 1", 0, 20 * MS),
        ("vorbis.webm", "-c:a libvorbis", 0, 30 * MS),
        ("narrow.webm", "-ar 16000 -c:a libopus", 0, 20 * MS),
        ("flac.mka", "-c:a flac", 0, 0),
        ("memo.caf", "", 0, 0),
        ("alac.caf", "-c:a alac", 0, 100 * MS),
        ("radio.mp2", "-b:a 128k", 481, 24 * MS),
        ("too-rich.mp2", "-b:a 384k", 481, 24 * MS),
        ("ima.wav", "-ar 8000 -c:a adpcm_ima_wav", 0, 256 * MS),
        ("ms.wav", "-ar 8000 -c:a adpcm_ms", 0, 256 * MS),
        ("gsm.wav", "-ar 8000 -c:a libgsm_ms", 0, 0),
        ("mp3-inside.wav", "-c:a mp3", 1105, 24 * MS),
        ("surround.mp4", "-ac 6 -c:a aac", 0, 0),
        ("surround.opus", "-ac 6", 0, 0),
        ("camera.mov", "-c:a pcm_s24le", 0, 0),
        ("cinema.ac3", "", 256, 32 * MS),
        ("sun.au", "", 0, 0),
        ("large.w64", "", 0, 0),
    ];
    let studio = Studio::new();
    let outputs = cases.map(|(name, options, ..)| format!("{options} {name}"));
    studio.ffmpeg(&format!("-i plain.wav {}", outputs.join(" ")));
    for (name, _, delay, padding) in cases {
        let mono = studio.mono(name);
        let start = studio.start_in(&mono.samples, name);
        assert!(start.abs_diff(delay as isize) <= 3, "{name} starts at {start}");
        let extra = mono.samples.len() as isize - (2 * SECOND + delay) as isize;
        assert!((0..=padding as isize).contains(&extra), "{name} has {extra} samples too many");
        assert_eq!(mono.notes, [], "{name}");
        assert!(drain(as_pipe(&studio.bytes(name)).unwrap()).unwrap() == studio.frames(name), "{name} from a pipe");
        assert!(is_audio(&studio.path(name)).unwrap(), "{name}");
    }
}

#[test]
fn telephone_codings_and_windows_media_are_read() {
    let studio = Studio::new();
    studio.ffmpeg("-i plain.wav -ar 16000 call.g722 -ar 8000 call.gsm old.wma -ar 16000 old.spx");
    for name in ["call.g722", "call.gsm", "old.wma", "old.spx"] {
        let samples = studio.mono(name).samples;
        assert!(studio.start_in(&samples, name).unsigned_abs() < 50 * MS, "{name}");
        assert!(samples.len().abs_diff(2 * SECOND) < 50 * MS, "{name}");
        assert!(has_audio_extension(&studio.path(name)), "{name}");
    }
    // ffmpeg's usual builds cannot encode AMR. These are fifty frames of 12.2 kbit/s.
    studio.save("memo", [&b"#!AMR\n"[..], &[&[0x3c][..], &[0x55; 31]].concat().repeat(50)].concat());
    assert_eq!(studio.frames("memo").0.len(), 8000);
}

#[test]
fn adpcm_ends_where_its_header_says_and_not_with_its_last_block() {
    let studio = Studio::new();
    studio.ffmpeg("-i plain.wav -ar 8000 -c:a adpcm_ima_wav ima.wav");
    let mut file = studio.bytes("ima.wav");
    let length_at = file.windows(4).position(|id| id == b"fact").unwrap() + 8;
    file[length_at..][..4].copy_from_slice(&16_000u32.to_le_bytes());
    assert!(drain(as_file(&file).unwrap()).unwrap() == (studio.frames("ima.wav").0[..16_000].to_vec(), vec![]));
}

#[test]
fn a_browsers_clusters_of_unknown_size_are_read() {
    let studio = Studio::new();
    studio.ffmpeg("-i plain.wav -c:a libopus -live 1 -cluster_time_limit 500 known.webm");
    let mut file = studio.bytes("known.webm");
    let clusters: Vec<_> = (0..file.len()).filter(|&at| file[at..].starts_with(b"\x1f\x43\xb6\x75")).collect();
    assert!(clusters.len() > 2);
    for size_at in clusters.iter().map(|at| at + 4) {
        let size_bytes = file[size_at].leading_zeros() as usize + 1;
        file[size_at..][..size_bytes].fill(0xff);
        file[size_at] >>= size_bytes - 1;
    }
    let whole = studio.frames("known.webm");
    assert!(drain(as_file(&file).unwrap()).unwrap() == whole && drain(as_pipe(&file).unwrap()).unwrap() == whole);
}

#[test]
fn a_cut_off_matroska_file_says_so() {
    let studio = Studio::new();
    studio.ffmpeg("-i plain.wav whole.mka");
    let file = studio.bytes("whole.mka");
    let (samples, notes) = drain(as_file(&file[..file.len() * 3 / 5]).unwrap()).unwrap();
    assert!(samples.len() > SECOND / 2 && matches!(notes[..], [Note::CutOff { .. }]), "{notes:?}");
}

#[test]
fn he_aac_keeps_its_top_octave() {
    let studio = Studio::new();
    for version in ["v1", "v2"] {
        let stream = format!("{version}.aac");
        studio.save(&stream, std::fs::read(path("../he-aac").join(&stream)).unwrap());
        studio.ffmpeg(&format!("-i {stream} -c copy {version}.m4a -c copy {version}.mka"));
        for name in ["aac", "m4a", "mka"].map(|extension| format!("{version}.{extension}")) {
            assert_eq!(studio.open(&name).rate_hz(), 44_100, "{name}");
            let samples = studio.mono(&name).samples;
            let power_at = |hz: f32| {
                let part = |wave: fn(f32) -> f32| -> f32 {
                    samples.iter().zip(0u16..).map(|(x, n)| x * wave(TAU * hz * f32::from(n) / RATE_HZ as f32)).sum()
                };
                part(f32::sin).powi(2) + part(f32::cos).powi(2)
            };
            let band = |from_hz: f32| (0..10).map(|step| power_at(from_hz + 50.0 * step as f32)).sum::<f32>();
            assert!(band(11_500.0) > band(3000.0) / 20.0, "{name}");
        }
    }
}

#[test]
fn a_videos_default_track_is_read() {
    let studio = Studio::new();
    let tracks = "-map 0 -map 1 -map 2 -c:v mpeg4 -c:a aac -disposition:a:0 0 -disposition:a:1 default";
    let silence = "-f lavfi -i anullsrc=r=48000:cl=mono:d=2";
    studio.ffmpeg(&format!("{PICTURE} {silence} -i plain.wav {tracks} two.mp4 {tracks} two.mkv"));
    // In Matroska, older versions of ffmpeg do not state AAC's delay, and put the picture later by as much.
    for (name, latest) in [("two.mp4", 0), ("two.mkv", 1024)] {
        assert!((0..=latest).contains(&studio.start_in(&studio.mono(name).samples, name)), "{name}");
    }
}

#[test]
fn sound_that_starts_late_keeps_its_place_against_the_picture() {
    let cases = [
        ("late.mp4", "-c:v libx264 -c:a aac"),
        ("fragments.mp4", "-c:v mpeg4 -c:a aac -movflags frag_keyframe+empty_moov"),
        ("late.ogv", "-c:a libvorbis"),
        ("late.mov", "-c:v mpeg4 -c:a pcm_s16le"),
        ("late.mkv", "-c:v libx264 -c:a aac"),
        ("ac3.mkv", "-c:v mpeg4 -c:a ac3"),
        ("late.webm", "-c:v libvpx -c:a libvorbis"),
        ("late.ts", "-c:v libx264 -c:a aac"),
    ];
    let studio = Studio::new();
    let outputs = cases.map(|(name, options)| format!("{options} {name}"));
    studio.ffmpeg(&format!("{PICTURE} -itsoffset 2.5 -i plain.wav {}", outputs.join(" ")));
    for (name, _) in cases {
        let mono = studio.mono(name);
        let start = studio.start_in(&mono.samples, name);
        assert!(start.abs_diff(2500 * MS as isize) <= MS, "{name} starts at {start}");
        assert_eq!(mono.notes, [], "{name}");
        assert!(is_audio(&studio.path(name)).unwrap(), "{name}");
    }
}

#[test]
fn a_gap_in_capture_becomes_silence() {
    let studio = Studio::new();
    let gap = r"-af asetpts=PTS+gte(T\,1)*40/TB";
    studio.ffmpeg(&format!("-i plain.wav {gap} gap.m4a {gap} -c:a libopus gap.webm {gap} -c:a ac3 gap.mka"));
    for name in ["gap.m4a", "gap.webm", "gap.mka"] {
        let (samples, notes) = studio.frames(name);
        assert!(matches!(notes[..], [Note::Gaps { lost_s: 39.99..40.01 }]), "{name}: {notes:?}");
        let mut closed = samples.clone();
        closed.drain(1100 * MS..41_100 * MS);
        let late = auricle_audio::estimate_delay(&studio.speech[1200 * MS..], &closed[1200 * MS..], 50 * MS);
        // AC-3 states no delay.
        let delay = if name == "gap.mka" { 256 } else { 0 };
        assert!(late.samples.abs_diff(delay) <= MS && late.correlation > 0.9, "{name}: {late:?}");
        for start in [20 * SECOND, 41_300 * MS] {
            let mut reader = studio.open(name);
            reader.skip_to(start as u64).unwrap();
            let rest = drain(reader).unwrap().0;
            assert!(rest.len().abs_diff(samples.len() - start) <= MS, "{name} from {start}: {}", rest.len());
        }
    }
}

#[test]
fn a_video_without_sound_is_named_as_one() {
    let studio = Studio::new();
    studio.ffmpeg(&format!("{PICTURE} -c:v mpeg4 mute.mp4 -c:v mpeg4 mute.mkv mute.avi"));
    for name in ["mute.mp4", "mute.mkv", "mute.avi"] {
        assert_eq!(Reader::open(studio.path(name)).err().unwrap().reason(), "no-sound", "{name}");
    }
}

#[test]
fn joined_files_may_change_their_rate_and_channels() {
    let studio = Studio::new();
    // ADTS keeps its delay and padding.
    for (extension, slack) in [("mp3", 0), ("flac", 0), ("ogg", 0), ("wav", 0), ("aac", 150 * MS)] {
        let parts = ["first", "stereo", "slow"].map(|part| format!("{part}.{extension}"));
        let [first, stereo, slow] = &parts;
        studio.ffmpeg(&format!("-i plain.wav {first} -ac 2 {stereo} -ar 22050 {slow}"));
        let name = format!("joined.{extension}");
        let joined = parts.map(|part| studio.bytes(&part)).concat();
        studio.save(&name, &joined);
        let (samples, notes) = studio.frames(&name);
        assert!(samples.len().abs_diff(6 * SECOND) <= slack && notes.is_empty(), "{name}: {} {notes:?}", samples.len());
        for part in samples.chunks_exact(samples.len() / 3) {
            assert!(studio.start_in(part, &name).unsigned_abs() <= slack, "{name}");
        }
        assert!(drain(as_pipe(&joined).unwrap()).unwrap().0 == samples, "{name} from a pipe");
        let mut reader = studio.open(&name);
        reader.skip_to(5 * u64::from(RATE_HZ)).unwrap();
        assert!(largest_difference(&drain(reader).unwrap().0, &samples[5 * SECOND..]) < 1e-4, "{name}");
    }
}

#[test]
fn a_segment_of_joined_flac_files_comes_from_the_right_one() {
    let studio = Studio::new();
    studio.ffmpeg("-i demo.ogg -t 6 -ar 8000 first.flac -t 6 -ar 8000 -af volume=0.5 second.flac");
    studio.save("joined.flac", [studio.bytes("first.flac"), studio.bytes("second.flac").repeat(2)].concat());
    let mut reader = studio.open("joined.flac");
    reader.skip_to(36_000).unwrap();
    assert!(drain(reader).unwrap().0 == studio.frames("joined.flac").0[36_000..]);
}

#[test]
fn a_cover_picture_between_joined_files_is_no_sound() {
    let studio = Studio::new();
    studio.ffmpeg("-i plain.wav one.mp3");
    let one = studio.bytes("one.mp3");
    let tag = [&b"ID3\x03\0\0\0\0\x10\0"[..], &one[2000..4048]].concat();
    let joined = drain(as_file(&[&one[..], &tag, &one].concat()).unwrap()).unwrap();
    assert!(joined == (studio.frames("one.mp3").0.repeat(2), vec![]));
}

#[test]
fn flac_with_the_old_form_of_variable_block_sizes_is_whole() {
    use symphonia::core::checksum::{Crc8Ccitt, Crc16Ansi};
    use symphonia::core::io::Monitor;

    // Each frame says "fixed size", is numbered by its first sample, and holds its samples as they are.
    let samples: Vec<i16> = (0..1800).map(|index| index * 17 % 2001 - 1000).collect();
    let mut file = b"fLaC\x80\0\0\x22\0\x64\x01\0\0\0\0\0\0\0\x01\xf4\0\xf0\0\0\x07\x08".to_vec();
    file.extend([0; 16]);
    let mut start = 0;
    for size in [256, 100, 200, 244].into_iter().cycle().take(8).chain([200]) {
        let mut frame = vec![0xff, 0xf8, 0x64, 0x08];
        frame.extend(char::from_u32(start as u32).unwrap().to_string().bytes().chain([(size - 1) as u8]));
        let mut header_sum = Crc8Ccitt::new(0);
        header_sum.process_buf_bytes(&frame);
        frame.extend([header_sum.crc(), 0x02]);
        frame.extend(samples[start..][..size].iter().flat_map(|sample| sample.to_be_bytes()));
        let mut frame_sum = Crc16Ansi::new(0);
        frame_sum.process_buf_bytes(&frame);
        file.extend(frame.into_iter().chain(frame_sum.crc().to_be_bytes()));
        start += size;
    }
    let expected: Vec<f32> = samples.iter().map(|&sample| f32::from(sample) / 32768.0).collect();
    assert_eq!(drain(as_file(&file).unwrap()).unwrap(), (expected, vec![]));
}

#[test]
fn headerless_samples_take_their_form_from_the_caller() {
    let studio = Studio::new();
    let cases = [
        ("call.ul", "mulaw", "pcm_mulaw", RawCoding::Mulaw),
        ("call.al", "alaw", "pcm_alaw", RawCoding::Alaw),
        ("little.raw", "s16le", "pcm_s16le", RawCoding::S16le),
        ("big.pcm", "s16be", "pcm_s16le", RawCoding::S16be),
        ("no-extension", "f32le", "pcm_f32le", RawCoding::F32le),
    ];
    let form = "-ar 8000 -ac 2";
    let outputs = cases.map(|(name, raw, codec, _)| format!("{form} -f {raw} {name} {form} -c:a {codec} {name}.wav"));
    studio.ffmpeg(&format!("-i plain.wav {}", outputs.join(" ")));
    for (name, _, _, coding) in cases {
        let headerless = Some(Headerless { coding, rate_hz: 8000, channels: 2 });
        let expected = studio.frames(&format!("{name}.wav"));
        let file = Reader::from_location_or(&Location::File(studio.path(name)), headerless).unwrap();
        let pipe = Reader::from_stream("pipe", std::io::Cursor::new(studio.bytes(name)), headerless).unwrap();
        for reader in [file, pipe] {
            assert_eq!((reader.rate_hz(), reader.channels()), (8000, 2), "{name}");
            assert!(drain(reader).unwrap() == expected, "{name}");
        }
        let with_header = Reader::from_location_or(&Location::File(studio.path("plain.wav")), headerless).unwrap();
        assert_eq!(with_header.rate_hz(), RATE_HZ);
    }
    let error = read_mono(studio.path("call.ul"), 8000).unwrap_err().to_string();
    assert!(error.contains("--raw-coding mulaw --raw-rate"), "{error}");
}

#[test]
fn a_playlist_is_not_followed() {
    let studio = Studio::new();
    studio.ffmpeg("-i plain.wav part.ts");
    let part = studio.path("part.ts").display().to_string();
    studio.save("list.avi", format!("#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{part}\n#EXT-X-ENDLIST\n"));
    assert_eq!(Reader::open(studio.path("list.avi")).err().unwrap().reason(), "not-audio");
}
