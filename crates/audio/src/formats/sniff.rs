//! Recognising audio by its first bytes.

use std::io;
use std::path::Path;

use super::compressed::Container;
use crate::input::Input;

/// How far into a file an MP3's first frames are sought.
const MP3_WINDOW_BYTES: usize = 16 * 1024;

const EXTENSIONS: [&str; 27] = [
    "aac", "aif", "aifc", "aiff", "amr", "au", "bwf", "caf", "flac", "m4a", "m4b", "mka", "mp2", "mp3", "mp4", "nist",
    "oga", "ogg", "opus", "rf64", "sph", "w64", "wav", "wave", "webm", "wma", "wv1",
];

pub(super) enum Format {
    Wav,
    Aiff,
    Sphere,
    Compressed(Container),
    Unsupported(&'static str),
}

/// Whether a file's name says that it is audio, in any letter case.
pub fn has_audio_extension(path: &Path) -> bool {
    path.extension().is_some_and(|extension| EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known)))
}

/// Whether a file's content says that it is audio, even in a format that we do not decode.
pub fn is_audio(path: &Path) -> io::Result<bool> {
    Ok(format(&mut Input::open(path)?)?.is_some())
}

/// Recognises the format, and leaves the input at its start.
pub(super) fn format(input: &mut Input) -> io::Result<Option<Format>> {
    // Taggers put ID3 in front of anything. Skipping it unread also keeps cover art out of memory.
    while let &[b'I', b'D', b'3', 2..=4, _, flags, a, b, c, d] = input.peek(10)? {
        let size = [a, b, c, d].iter().fold(0, |size, byte| size << 7 | u64::from(byte & 0x7f));
        input.drop_prefix(size + if flags & 0x10 == 0 { 10 } else { 20 })?;
    }
    let mut head = input.peek(12)?.to_vec();
    head.resize(12, 1);
    Ok(Some(match (&head[..4], &head[4..8], &head[8..]) {
        (b"RIFF" | b"RIFX" | b"RF64" | b"BW64", _, b"WAVE") => Format::Wav,
        (b"FORM", _, b"AIFF" | b"AIFC") => Format::Aiff,
        (b"NIST", b"_1A\n" | b"_1A\r", _) => Format::Sphere,
        (b"fLaC", ..) => Format::Compressed(Container::Flac),
        (b"OggS", ..) => Format::Compressed(Container::Ogg),
        (_, b"ftyp", b"heic" | b"heix" | b"mif1" | b"avif") => return Ok(None),
        (_, b"ftyp", _) => Format::Compressed(Container::Mp4),
        ([0xff, 0xf0 | 0xf1 | 0xf8 | 0xf9, ..], ..) if starts_adts(input)? => Format::Compressed(Container::Adts),
        ([0xff, ..], ..) if mp3_frames(input.peek(MP3_WINDOW_BYTES / 4)?) >= 2 => Format::Compressed(Container::Mp3),
        (b"\x1a\x45\xdf\xa3", ..) => Format::Unsupported("WebM or Matroska"),
        (b"\x30\x26\xb2\x75", ..) => Format::Unsupported("Windows Media"),
        (b"riff", b"\x2e\x91\xcf\x11", _) => Format::Unsupported("Wave64"),
        (b"caff", [0, 1, ..], _) => Format::Unsupported("Core Audio"),
        (b".snd", [0, ..], _) => Format::Unsupported("Sun AU"),
        (b"#!AM", [b'R', ..], _) => Format::Unsupported("AMR"),
        (b"wvpk", ..) => Format::Unsupported("WavPack"),
        (b"ajkg", ..) => Format::Unsupported("Shorten"),
        _ => return Ok(None),
    }))
}

/// MP3 has no header, and often starts with padding or the rest of a frame.
pub(super) fn mp3_behind_junk(input: &mut Input) -> io::Result<Option<Format>> {
    let window = input.peek(MP3_WINDOW_BYTES)?;
    let Some(start) = (0..window.len()).find(|&start| mp3_frames(&window[start..]) >= 4) else { return Ok(None) };
    input.drop_prefix(start as u64)?;
    Ok(Some(Format::Compressed(Container::Mp3)))
}

/// How many MPEG layer III frames of one rate follow each other at the start of `bytes`.
fn mp3_frames(bytes: &[u8]) -> usize {
    const MPEG1_KBPS: [usize; 14] = [32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320];
    const MPEG2_KBPS: [usize; 14] = [8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160];
    let frame_at = |at: usize| {
        let &[0xff, kind, rates] = bytes.get(at..at + 3)? else { return None };
        let (kbps, slots, divisor) = match kind & 0xfe {
            0xfa => (MPEG1_KBPS, 144_000, 1),
            0xf2 => (MPEG2_KBPS, 72_000, 2),
            0xe2 => (MPEG2_KBPS, 72_000, 4),
            _ => return None,
        };
        let rate_hz = [44_100, 48_000, 32_000].get(usize::from(rates >> 2 & 3))? / divisor;
        let size = slots * kbps.get(usize::from(rates >> 4).checked_sub(1)?)? / rate_hz + usize::from(rates >> 1 & 1);
        Some((at + size, rate_hz))
    };
    std::iter::successors(frame_at(0), |&(next, rate_hz)| frame_at(next).filter(|frame| frame.1 == rate_hz)).count()
}

/// Whether a second ADTS frame starts where the first says that it ends.
fn starts_adts(input: &mut Input) -> io::Result<bool> {
    let &[first, second, _, a, b, c] = input.peek(6)? else { return Ok(false) };
    let size = usize::from(a & 3) << 11 | usize::from(b) << 3 | usize::from(c >> 5);
    Ok(size > 6 && input.peek(size + 2)?.get(size..) == Some(&[first, second]))
}
