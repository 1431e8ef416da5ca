//! Recognising audio and video by their first bytes.

use std::io;
use std::path::Path;

use super::container::Container;
use super::frames::{self, Frame};
use crate::input::Input;

/// How far into a file the first frames of an MP3 or AAC stream are sought.
const JUNK_WINDOW_BYTES: usize = 16 * 1024;
/// A transport stream's packets start with this byte. Those of a camera have four bytes more.
const TS_SYNC: u8 = 0x47;
const TS_PACKET_BYTES: usize = 188;
const TS_PACKETS: usize = 6;

#[derive(Clone, Copy)]
pub(super) enum Format {
    Wav,
    Aiff,
    Sphere,
    Compressed(Container),
    /// One for ffmpeg, by name.
    Other(&'static str),
}

impl Format {
    /// Whether ffmpeg may well read a file that Symphonia calls damaged.
    pub(super) fn has_dialects(self) -> bool {
        matches!(self, Self::Compressed(container) if !matches!(container, Container::Flac | Container::Ogg))
    }
}

/// Whether a file's content says that it is audio or video.
pub fn is_audio(path: &Path) -> io::Result<bool> {
    Ok(format(&mut Input::open(path)?)?.is_some())
}

/// The length of the ID3 tag that starts `bytes`, if one does.
pub(super) fn id3_len(bytes: &[u8]) -> Option<u64> {
    let &[b'I', b'D', b'3', 2..=4, 0, flags, a @ ..0x80, b @ ..0x80, c @ ..0x80, d @ ..0x80, ..] = bytes else {
        return None;
    };
    let size = [a, b, c, d].iter().fold(0, |size, &byte| size << 7 | u64::from(byte));
    Some(size + if flags & 0x10 == 0 { 10 } else { 20 })
}

/// Recognises the format, and leaves the input at its start.
pub(super) fn format(input: &mut Input) -> io::Result<Option<Format>> {
    // Taggers put ID3 in front of anything. Skipping it unread also keeps cover art out of memory.
    input.drop_prefix(0)?;
    while let Some(len) = id3_len(input.peek(10)?) {
        input.drop_prefix(len)?;
    }
    let mut head = input.peek(12)?.to_vec();
    head.resize(12, 1);
    if let Some(frame) = Frame::at(&head)
        && frames::in_a_row(input.peek(frame.len + frames::HEADER_BYTES)?) >= 2
    {
        return Ok(Some(Format::Compressed(frame.container)));
    }
    Ok(Some(match (&head[..4], &head[4..8], &head[8..]) {
        (b"RIFF" | b"RIFX" | b"RF64" | b"BW64", _, b"WAVE") => Format::Wav,
        (b"FORM", _, b"AIFF" | b"AIFC") => Format::Aiff,
        (b"NIST", b"_1A\n" | b"_1A\r", _) => Format::Sphere,
        (b"fLaC", ..) => Format::Compressed(Container::Flac),
        (b"OggS", ..) => Format::Compressed(Container::Ogg),
        (_, b"ftyp", b"heic" | b"heix" | b"mif1" | b"avif" | b"crx ") => return Ok(None),
        (_, b"ftyp", _) => Format::Compressed(Container::Mp4),
        (b"\x1a\x45\xdf\xa3", ..) => Format::Compressed(Container::Matroska),
        (b"caff", [0, 1, ..], _) => Format::Compressed(Container::Caf),
        ([0, ..], b"moov" | b"mdat" | b"wide", _) => Format::Other("QuickTime"),
        (b"RIFF", _, b"AVI ") => Format::Other("AVI"),
        (b"\x30\x26\xb2\x75", ..) => Format::Other("Windows Media"),
        (b"\0\0\x01\xba", ..) => Format::Other("MPEG-PS"),
        (b"FLV\x01", ..) => Format::Other("Flash Video"),
        (b"\x06\x0e\x2b\x34", ..) => Format::Other("MXF"),
        (b"riff", b"\x2e\x91\xcf\x11", _) => Format::Other("Wave64"),
        (b".snd", [0, ..], _) => Format::Other("Sun AU"),
        (b"#!AM", [b'R', ..], _) => Format::Other("AMR"),
        (b"wvpk", ..) => Format::Other("WavPack"),
        (b"MAC ", [_, 0x0f, ..], _) => Format::Other("Monkey's Audio"),
        (b"TTA1", ..) => Format::Other("True Audio"),
        (b".RMF", ..) => Format::Other("RealMedia"),
        (b"RIFF", _, b"QLCM") => Format::Other("QCP"),
        (b"Crea", b"tive", b" Voi") => Format::Other("Creative Voice"),
        ([2 | 3, b'd', b's', b's'], ..) => Format::Other("DSS"),
        (b"ajkg", ..) => Format::Other("Shorten"),
        (b"\x7f\xfe\x80\x01", ..) => Format::Other("DTS"),
        ([0x0b, 0x77, ..], [_, version, ..], _) if matches!(version >> 3, 6 | 8 | 16) => Format::Other("AC-3"),
        ([TS_SYNC, ..], ..) if is_transport_stream(input, 0)? => Format::Other("MPEG-TS"),
        (_, [TS_SYNC, ..], _) if is_transport_stream(input, 4)? => Format::Other("MPEG-TS"),
        _ => return Ok(None),
    }))
}

fn is_transport_stream(input: &mut Input, prefix_bytes: usize) -> io::Result<bool> {
    let packet_bytes = prefix_bytes + TS_PACKET_BYTES;
    let bytes = input.peek(TS_PACKETS * packet_bytes)?;
    let packets = bytes.chunks_exact(packet_bytes).filter(|packet| packet[prefix_bytes] == TS_SYNC);
    // Lines of text may have one length and one initial, but hold no zeros.
    Ok(packets.count() == TS_PACKETS && bytes.contains(&0))
}

/// MP3 and AAC streams have no header, and often start with padding or the rest of a frame.
pub(super) fn frames_behind_junk(input: &mut Input) -> io::Result<Option<Format>> {
    let window = input.peek(JUNK_WINDOW_BYTES)?;
    let Some(start) = (0..window.len()).find(|&start| frames::in_a_row(&window[start..]) >= 4) else { return Ok(None) };
    let format = Frame::at(&window[start..]).map(|frame| Format::Compressed(frame.container));
    input.drop_prefix(start as u64)?;
    Ok(format)
}
