//! Cut and corrupted files: an error or a note, never a panic, a hang or a flood of samples.

use auricle_audio::Note;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::fixtures::{as_file, as_pipe, bytes, decode, drain, index, largest_difference, seeded};
use crate::studio::{PICTURE, Studio, our_path, rerun_with_path};

/// Files of which there is no fixture, and ffmpeg's options for them.
const MADE: [(&str, &str); 5] = [
    ("film.webm", "-c:v libvpx -c:a libopus"),
    ("film.mp4", "-c:v mpeg4"),
    ("flac.mka", "-c:a flac"),
    ("memo.caf", ""),
    ("ima.wav", "-c:a adpcm_ima_wav"),
];

fn names(indexes: &[&str]) -> Vec<String> {
    indexes.iter().flat_map(|name| index(name)).map(|fixture| fixture.name).collect()
}

fn made_files() -> Vec<String> {
    MADE.iter().map(|(name, _)| our_path().unwrap().join(name).display().to_string()).collect()
}

#[test]
fn a_lost_page_or_frame_becomes_silence_and_shifts_nothing() {
    for name in ["long.ogg", "long.opus", "long.flac"] {
        let (mut file, whole) = (bytes(name), decode(name));
        let middle = file.len() * 3 / 5;
        file[middle] ^= 0x55;
        let (samples, notes) = drain(as_file(&file).unwrap()).unwrap();
        assert!(matches!(notes[..], [Note::Gaps { lost_s: 0.05..0.6 }]), "{name}: {notes:?}");
        let tail = whole.len() * 9 / 10;
        assert!(largest_difference(&samples[tail..], &whole[tail..]) < 1e-2, "{name}");
    }
}

#[test]
fn a_segment_of_a_cut_off_file_is_still_exact() {
    for name in ["long.ogg", "long.opus", "long.flac", "long.mp3"] {
        let (file, whole) = (bytes(name), decode(name));
        let mut reader = as_file(&file[..file.len() * 19 / 20]).unwrap();
        let start = whole.len() * 6 / 10;
        reader.skip_to(start as u64).unwrap();
        let (samples, notes) = drain(reader).unwrap();
        assert!(samples.len() > whole.len() / 5 && matches!(notes[..], [Note::CutOff { .. }]), "{name}: {notes:?}");
        assert!(largest_difference(&samples, &whole[start..][..samples.len()]) < 1e-4, "{name}");
    }
}

#[test]
fn cuts_and_corruption_are_contained() {
    // Many such files would go on to ffmpeg, which takes too long to start.
    if our_path().is_none() {
        let studio = Studio::new();
        let outputs = MADE.map(|(name, options)| format!("-t 0.3 -ar 8000 {options} {name}"));
        studio.ffmpeg(&format!("{PICTURE} -i plain.wav {}", outputs.join(" ")));
        return rerun_with_path("damage::cuts_and_corruption_are_contained", &studio.path(""));
    }
    a_cut_file_gives_a_prefix_and_a_note();
    corruption_is_contained();
}

proptest! {
    #![proptest_config(seeded(1500))]

    fn a_cut_file_gives_a_prefix_and_a_note(name in select(names(&["lossless.txt", "lossy.txt"])), cut: Index) {
        let (file, whole) = (bytes(&name), decode(&name));
        if let Ok((samples, notes)) = as_file(&file[..cut.index(file.len())]).and_then(drain) {
            prop_assert!(whole.starts_with(&samples));
            // A file from a pipe does not know its length.
            let is_complete = samples.len() == whole.len() || samples.is_empty() || name.contains("pipe");
            prop_assert!(is_complete || matches!(notes[..], [Note::CutOff { .. }]), "{notes:?}");
        }
    }

    #[test]
    fn damage_under_a_checksum_never_goes_unnoticed(
        name in select(vec!["long.ogg", "long.opus", "stereo.ogg", "sndfile.opus"]),
        at: Index,
        flip in 1..=255u8,
    ) {
        let mut file = bytes(name);
        *at.get_mut(&mut file) ^= flip;
        if let Ok((samples, notes)) = as_file(&file).and_then(drain) {
            prop_assert!(!notes.is_empty() || samples == decode(name));
        }
    }
}

proptest! {
    #![proptest_config(seeded(4000))]

    fn corruption_is_contained(
        name in select([names(&["lossless.txt", "lossy.txt"]), vec!["bare.aac".into(), "bare.mp3".into()], made_files()].concat()),
        patches in prop::collection::vec((any::<Index>(), 0..3usize, 1..5usize, prop_oneof![Just(0), Just(255), any::<u8>()]), 1..4),
        piped: bool,
        skip in select(vec![0, 50, 50_000, u64::MAX]),
    ) {
        let mut file = bytes(&name);
        let len = file.len();
        for (at, region, count, byte) in patches {
            // Headers lie at the start, and MP4's index at either end.
            let at = [at.index(len.min(120)), len - 1 - at.index(len.min(1000)), at.index(len)][region];
            file[at..len.min(at + count)].fill(byte);
        }
        let read = (if piped { as_pipe(&file) } else { as_file(&file) }).and_then(|mut reader| {
            reader.skip_to(skip)?;
            drain(reader)
        });
        match read {
            Ok((samples, notes)) => {
                // A timestamp that is spoilt reads as a pause, and says so.
                prop_assert!(samples.len() < 2_000_000 || notes.iter().any(|note| note.reason() == "gaps"));
            }
            // Only the libraries' decoders may need the net.
            Err(error) if ["wav", "WAV", "aiff", "sph"].iter().any(|end| name.ends_with(end)) && !name.ends_with("ima.wav") => {
                prop_assert!(!error.to_string().contains("gave up"), "{error}");
            }
            Err(error) => prop_assert_ne!(error.reason(), "unreadable", "{}", error),
        }
    }
}
