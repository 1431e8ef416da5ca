//! Every format gives the reference's samples, from a file and from a pipe.

use auricle_audio::{Reader, estimate_delay, is_audio};

use crate::fixtures::{as_file, as_pipe, bytes, decode, drain, index, largest_difference, path, sweep};

#[test]
fn lossless_formats_give_exactly_the_reference_samples() {
    for fixture in index("lossless.txt") {
        let (name, bytes) = (&fixture.name, bytes(&fixture.name));
        for reader in [as_file(&bytes), as_pipe(&bytes)] {
            let reader = reader.unwrap_or_else(|error| panic!("{name}: {error}"));
            assert_eq!((reader.rate_hz(), reader.channels()), (fixture.rate_hz, fixture.channels), "{name}");
            assert_eq!(drain(reader).unwrap(), (fixture.reference.clone(), vec![]), "{name}");
        }
        assert!(is_audio(&path(name)).unwrap(), "{name}");
    }
}

#[test]
fn lossy_formats_keep_length_and_alignment() {
    for fixture in index("lossy.txt") {
        let (name, channels, bytes) = (&fixture.name, fixture.channels, bytes(&fixture.name));
        let reader = as_file(&bytes).unwrap_or_else(|error| panic!("{name}: {error}"));
        let stated = (reader.rate_hz(), reader.channels(), reader.frames());
        assert_eq!(stated, (fixture.rate_hz, channels, Some(fixture.frames as u64)), "{name}");
        let (samples, notes) = drain(reader).unwrap();
        assert_eq!((samples.len(), notes), (fixture.frames * channels, vec![]), "{name}");
        let excerpt = &samples[2000 * channels..][..fixture.reference.len()];
        // A shift by one sample would give 0.013 or more.
        assert!(largest_difference(excerpt, &fixture.reference) < 2e-3, "{name}");
        let original = sweep(fixture.rate_hz, channels, fixture.frames);
        assert!(estimate_delay(&original, &samples, 0).correlation_at_zero > 0.9, "{name}");
        assert!(drain(as_pipe(&bytes).unwrap()).unwrap() == (samples, vec![]), "{name} from a pipe");
    }
}

#[test]
fn skipping_lands_on_the_exact_frame() {
    for fixture in index("lossy.txt").into_iter().chain(index("lossless.txt")) {
        let (name, whole) = (&fixture.name, decode(&fixture.name));
        for percent in [1, 50, 61, 77, 99, 100, 300] {
            let frame = fixture.frames * percent / 100;
            for reader in [Reader::open(path(name)), as_pipe(&bytes(name))] {
                let mut reader = reader.unwrap();
                reader.skip_to(frame as u64).unwrap();
                let (rest, notes) = drain(reader).unwrap();
                let expected = whole.get(frame * fixture.channels..).unwrap_or_default();
                assert_eq!((rest.len(), notes), (expected.len(), vec![]), "{name} from {frame}");
                assert!(largest_difference(&rest, expected) < 1e-4, "{name} from {frame}");
            }
        }
    }
}

#[test]
fn files_that_state_no_delay_keep_it() {
    for (name, delay) in [("bare.mp3", 1105), ("bare.aac", 1024), ("bare.m4a", 1024)] {
        assert_eq!(estimate_delay(&sweep(16_000, 1, 5147), &decode(name), 3000).samples, delay, "{name}");
    }
}

#[test]
fn late_and_wobbling_timestamps_add_and_lose_nothing() {
    let (samples, notes) = drain(Reader::open(path("wobbling.ogg")).unwrap()).unwrap();
    let delay = estimate_delay(&sweep(16_000, 1, 16_000), &samples, 500);
    assert_eq!((samples.len(), delay.samples, notes), (16_000, 0, vec![]));
    assert!(delay.correlation > 0.99);
}

#[test]
fn apples_tag_gives_the_delay_and_the_length() {
    let boxed = |kind: &[u8], body: &[u8]| [&(body.len() as u32 + 8).to_be_bytes(), kind, body].concat();
    let value = b"\0\0\0\x01\0\0\0\0 00000000 00000400 000003E5 000000000000141B 00000000";
    let tag = [boxed(b"mean", b"\0\0\0\0com.apple.iTunes"), boxed(b"name", b"\0\0\0\0iTunSMPB"), boxed(b"data", value)];
    let list = boxed(b"ilst", &boxed(b"----", &tag.concat()));
    let user_data = boxed(b"udta", &boxed(b"meta", &[&[0; 4], &list[..]].concat()));
    let file = bytes("bare.m4a");
    let movie = file.windows(4).rposition(|kind| kind == b"moov").unwrap();
    let tagged = [&file[..movie - 4], &boxed(b"moov", &[&file[movie + 4..], &user_data].concat())].concat();
    assert_eq!(drain(as_file(&tagged).unwrap()).unwrap().0, decode("bare.m4a")[1024..][..5147]);
}

#[test]
fn tags_and_junk_around_the_audio_change_nothing() {
    let tag = [&b"ID3\x03\0\0\0\0\x01\0"[..], &[0xff; 128]].concat();
    let trailer = [&b"TAG"[..], &[b' '; 125]].concat();
    for (name, before) in
        [("long.flac", tag.clone()), ("s16.wav", tag.clone()), ("sndfile.mp3", [tag, vec![0; 700]].concat())]
    {
        let file = [before, bytes(name), trailer.clone()].concat();
        assert!(drain(as_file(&file).unwrap()).unwrap() == (decode(name), vec![]), "{name}");
    }
}

#[test]
fn joined_files_are_read_to_the_end() {
    for (name, other) in [("sndfile.ogg", "sndfile.ogg"), ("sndfile.opus", "long.opus"), ("long.mp3", "long.mp3")] {
        let joined = drain(as_file(&[bytes(name), bytes(other)].concat()).unwrap()).unwrap();
        assert!(joined == ([decode(name), decode(other)].concat(), vec![]), "{name}");
    }
}
