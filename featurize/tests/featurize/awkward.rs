//! Ordinary recordings that are easy to misread, which ffmpeg makes from the demo's speech.

use std::fs;
use std::process::Command;

use auricle_audio::{MonoReader, Reader, Selection, estimate_delay};
use auricle_corpus::Part;

use crate::project::{Project, RATE, rows};

const PICTURE: &str = "-f lavfi -i color=s=32x32:r=25:d=8";

fn ffmpeg(project: &Project, arguments: &str) -> Vec<u8> {
    let mut command = Command::new("ffmpeg");
    command.args(["-v", "error"]).args(arguments.split_whitespace()).current_dir(project.path("speech"));
    let output = command.output().expect("this test needs ffmpeg");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

/// `speech/plain.wav` holds five seconds.
fn project_with_speech() -> Project {
    let project = Project::new();
    project.write(
        "demo.ogg",
        fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/../demo/speech/allison/tt-allbusy.ogg")).unwrap(),
    );
    fs::create_dir(project.path("speech")).unwrap();
    ffmpeg(&project, "-i ../demo.ogg -af aresample=48000,atrim=end_sample=240000 plain.wav");
    project
}

#[test]
fn each_gives_its_speech_at_its_place() {
    let project = project_with_speech();
    ffmpeg(
        &project,
        "-i plain.wav -c:a libopus -live 1 browser.webm -c:a aac screen.mkv memo.caf -ac 6 -c:a aac surround.mp4
        -ar 8000 -c:a libgsm_ms gsm.wav -ar 8000 -c:a adpcm_ima_wav ima.wav -c:a mp3 mp3-inside.wav
        -ar 8000 -f mulaw headerless.ul -af aselect='not(between(t,2,3))' dropout.m4a
        -af pan=stereo|c0=c0|c1=-1*c0 inverted.wav -af volume=18dB -c:a pcm_f32le hot-float.wav
        -c:a pcm_s24le -write_bext 1 -metadata time_reference=172800000 broadcast-24.wav",
    );
    ffmpeg(
        &project,
        &format!(
            "{PICTURE} -f lavfi -i anullsrc=r=48000:cl=mono:d=5 -i plain.wav -itsoffset 2 -i plain.wav
            -map 0 -map 2 -c:a mp3 film.avi -map 0 -map 3 -c:v mpeg4 late.mp4
            -map 0 -map 1 -map 2 -c:v mpeg4 -disposition:a:0 0 -disposition:a:1 default two-tracks.mp4"
        ),
    );
    let mp3 = |options: &str| ffmpeg(&project, &format!("-i plain.wav {options} -f mp3 -"));
    let first = mp3("");
    project.write("speech/joined-channels.mp3", [&first[..], &mp3("-ac 2")].concat());
    project.write("speech/joined-rates.mp3", [&first[..], &mp3("-ar 22050")].concat());
    let mut stale = fs::read(project.path("speech/plain.wav")).unwrap();
    let size_at = stale.windows(4).position(|id| id == b"data").unwrap() + 4;
    stale[size_at..][..4].copy_from_slice(&96_000u32.to_le_bytes());
    project.write("speech/stale-size.wav", stale);

    let flags = "--speech speech --split train --raw-coding mulaw --raw-rate 8000";
    let kept = rows(&project.dataset("data", flags), &[Part::Train]);
    assert_eq!(kept.len(), 19, "{:?}", project.faults("data/rejected.csv"));
    // The last two seconds of the speech show where all of it lies.
    let plain = Reader::open(project.path("speech/plain.wav")).unwrap();
    let speech = MonoReader::new(plain, RATE as u32, Selection::default()).unwrap().read_to_end().unwrap().samples;
    for row in kept {
        let start_s = match &*row.id {
            "late" => 2,
            "joined-channels" | "joined-rates" => 5,
            _ => 0,
        };
        let found = estimate_delay(&speech[3 * RATE..], &row.samples[(start_s + 3) * RATE..], RATE);
        // Some of these state no delay of their encoder, and ADPCM comes in long blocks.
        assert!(found.correlation > 0.8 && found.samples.unsigned_abs() < RATE / 10, "{}: {found:?}", row.id);
        assert!(row.samples.len().abs_diff((start_s + 5) * RATE) < RATE / 7, "{}: {}", row.id, row.samples.len());
    }
}

#[test]
fn other_flags_for_headerless_audio_are_another_run() {
    let project = Project::new();
    project.write("speech/call.ul", (0..8000).map(|index| (index % 200 + 20) as u8).collect::<Vec<_>>());
    let flags = "--speech speech --split train";
    project.exits(1, &format!("{flags} --out bare"));
    assert_eq!(project.faults("bare/rejected.csv"), ["call headerless"]);
    let dataset = project.dataset("data", &format!("{flags} --raw-coding mulaw --raw-rate 8000"));
    assert_eq!(rows(&dataset, &[Part::Train])[0].samples.len(), RATE);
    let refusal = project.exits(2, &format!("{flags} --raw-coding alaw --raw-rate 8000 --out data"));
    assert!(refusal.contains("--restart"), "{refusal}");
}

#[test]
fn a_run_that_lacks_ffmpeg_stops_and_goes_on_once_it_is_there() {
    let project = project_with_speech();
    ffmpeg(&project, "-i plain.wav sun.au");
    let flags = "--speech speech --split train";
    let output = project.command(&format!("{flags} --out data")).env("PATH", project.path("")).output().unwrap();
    let printed = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.code() == Some(1) && printed.contains("sun.au") && printed.contains("install ffmpeg"),
        "{printed}"
    );
    assert_eq!(rows(&project.dataset("data", flags), &[Part::Train]).len(), 2);
}
