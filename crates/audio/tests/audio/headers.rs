//! Odd, absurd and unsupported headers.

use auricle_audio::{Note, Reader};

use crate::fixtures::{as_file, as_pipe, bytes, decode, drain};

fn patched(name: &str, at: usize, patch: &[u8]) -> Vec<u8> {
    let mut file = bytes(name);
    file[at..at + patch.len()].copy_from_slice(patch);
    file
}

fn sphere(fields: &str) -> Vec<u8> {
    let mut file = format!("NIST_1A\n   1024\nsample_rate -i 16000\n{fields}\nend_head\n").into_bytes();
    file.resize(1024, b' ');
    [file, vec![0, 0x40, 0, 0xc0]].concat()
}

#[test]
fn odd_wav_files_give_the_same_samples() {
    let wav = bytes("s16.wav");
    let (riff, format, data) = (&wav[..12], &wav[12..36], &wav[36..]);
    for (case, file) in [
        ("a padded chunk", [riff, b"bext\x03\0\0\0abc\0", format, data].concat()),
        ("a chunk without its padding", [riff, format, b"LIST\x03\0\0\0abc", data].concat()),
        ("a chunk behind the samples", [&wav, &b"LIST\x04\0\0\0INFO"[..]].concat()),
        ("the format last", [riff, data, format].concat()),
        ("size 0", patched("s16.wav", 40, &[0; 4])),
        ("arecord's size", patched("s16.wav", 40, &[0, 0, 0, 0x80])),
        ("a wrong RIFF size", patched("s16.wav", 4, &[0; 4])),
    ] {
        assert_eq!(drain(as_file(&file).unwrap()).unwrap(), (decode("s16.wav"), vec![]), "{case}");
    }
    let empty = [riff, format, b"data\0\0\0\0LIST\x04\0\0\0INFO"].concat();
    assert_eq!(drain(as_file(&empty).unwrap()).unwrap(), (vec![], vec![]));
}

#[test]
fn samples_behind_a_stale_size_are_read() {
    for (name, file) in [
        ("s16.wav", patched("s16.wav", 40, &[40, 0, 0, 0])),
        ("s16.wav", [&bytes("s16.wav")[..], &[0; 68]].concat()),
        ("rf64.wav", patched("rf64.wav", 28, &[40, 0])),
        ("s16.aiff", patched("s16.aiff", 42, &[0, 0, 0, 48])),
    ] {
        for reader in [as_file(&file), as_pipe(&file)] {
            assert_eq!(drain(reader.unwrap()).unwrap(), (decode(name), vec![]), "{name}");
        }
    }
}

#[test]
fn timits_header_names_no_coding() {
    let file = sphere("channel_count -i 1\nsample_count -i 2\nsample_n_bytes -i 2\nsample_byte_format -s2 01");
    assert_eq!(drain(as_file(&file).unwrap()).unwrap(), (vec![0.5, -0.5], vec![]));
}

#[test]
fn a_cut_off_file_gives_what_is_there_and_says_so() {
    let wav = bytes("s16.wav");
    for reader in [as_file(&wav[..44 + 202]), as_pipe(&wav[..44 + 202])] {
        let expected = (decode("s16.wav")[..100].to_vec(), vec![Note::CutOff { missing_s: Some(51.0 / 22050.0) }]);
        assert_eq!(drain(reader.unwrap()).unwrap(), expected);
    }
}

#[test]
fn what_cannot_be_read_gets_its_reason() {
    let pcm = "sample_n_bytes -i 2\nsample_byte_format -s2 01";
    for (reason, words, file) in [
        ("empty", "no samples", vec![]),
        ("not-audio", "known format", b"<html>404</html>".to_vec()),
        ("not-audio", "known format", b"\xff\xfet\0e\0x\0t\0".repeat(500)),
        ("absurd-header", "0 channels", patched("s16.wav", 22, &[0, 0])),
        ("absurd-header", "65535 channels", patched("s16.wav", 22, &[0xff, 0xff])),
        ("absurd-header", "4294967295 Hz", patched("s16.wav", 24, &[0xff; 4])),
        ("absurd-header", "1 Hz", patched("s16.wav", 24, &[1, 0, 0, 0])),
        ("absurd-header", "where there are 404", patched("s16.wav", 40, &[0, 0, 0, 0x60])),
        ("absurd-header", "where there are 404", patched("rf64.wav", 28, &[0, 0, 0, 0, 0, 0, 1, 0])),
        ("absurd-header", "865 hours", patched("s16.flac", 21, &[0xff; 5])),
        ("absurd-header", "where there are 4", sphere(&format!("{pcm}\nsample_count -i 99999999999999999999"))),
        ("absurd-header", "9999999 bytes long", patched("big.sph", 8, b"9999999")),
        ("absurd-header", "256 channels at 767999 Hz", patched("s16.wav", 22, &[0, 1, 0xff, 0xb7, 0x0b, 0])),
        ("absurd-header", "256 channels at 47999 Hz", patched("s16.wav", 22, &[0, 1, 0x7f, 0xbb, 0, 0])),
        ("absurd-header", "256 channels at 768000 Hz", patched("s16.wav", 22, &[0, 1, 0, 0xb8, 0x0b, 0])),
        ("unsupported", "the coding 0x7777", patched("s16.wav", 20, &[0x77, 0x77])),
        ("damaged", "ffmpeg: ", b"RIFF\x04\0\0\0AVI ".to_vec()),
        ("damaged", "ends inside its header", b"\x1a\x45\xdf\xa3\x9f\x42\x86\x81".to_vec()),
        ("damaged", "byte order", sphere("sample_n_bytes -i 2")),
        ("damaged", "no `data` chunk", bytes("s16.wav")[..38].to_vec()),
        ("damaged", "moov", bytes("long.m4a")[..3000].to_vec()),
    ] {
        let error = as_file(&file).and_then(drain).expect_err(words);
        assert!(error.reason() == reason && error.to_string().contains(words), "{words}: {error}");
    }
    let error = Reader::open("no such.wav").and_then(drain).unwrap_err();
    assert!(error.reason() == "missing" && error.to_string().starts_with("no such.wav: "), "{error}");
}

#[test]
fn a_panic_while_decoding_becomes_an_error() {
    struct Panicking;
    impl std::io::Read for Panicking {
        fn read(&mut self, _: &mut [u8]) -> std::io::Result<usize> {
            panic!("index out of range")
        }
    }
    let error = Reader::from_stream("x", Panicking, None).and_then(drain).unwrap_err();
    assert_eq!(error.to_string(), "x: is damaged: the decoder gave up (index out of range)");
}
