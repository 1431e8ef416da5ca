//! An original's tags, as chunks for a WAV file.

use std::collections::BTreeMap;
use std::fs::File;

use symphonia::core::formats::probe::Hint;
use symphonia::core::io::MediaSourceStream;
use symphonia::core::meta::StandardTag;

use super::error::Failure;
use crate::ffmpeg::Probe;
use crate::formats::{self, guarded};
use crate::input::Input;
use crate::original::OriginalFile;
use crate::{Cause, Original};

/// Chunks that describe a recording, and those that also point at times in it.
const DESCRIBING: [&[u8]; 6] = [b"bext", b"LIST", b"id3 ", b"ID3 ", b"_PMX", b"DISP"];
const POINTING: [&[u8]; 5] = [b"iXML", b"cue ", b"smpl", b"cart", b"axml"];
const MAX_CHUNK_BYTES: u64 = 16 << 20;
/// Where the time code lies in a broadcast WAV's `bext` chunk, counted from the chunk's name.
const TIME_CODE_AT: usize = 346;

/// WAV's name for each tag that it has, and ffmpeg's.
const INFO_NAMES: [(&str, &str); 8] = [
    ("INAM", "title"),
    ("IART", "artist"),
    ("IPRD", "album"),
    ("ICMT", "comment"),
    ("ICRD", "date"),
    ("IGNR", "genre"),
    ("ICOP", "copyright"),
    ("IPRT", "track"),
];

/// By ffmpeg's names.
type Tags = BTreeMap<String, String>;

/// A WAV original's own chunks, or else a list of the tags that WAV has names for.
pub(super) fn wav_chunks(like: &Original) -> Result<Vec<u8>, Failure> {
    let Some(file) = &like.file else { return Ok(Vec::new()) };
    let is_whole = like.excerpt_start_s.is_none() && like.rate_hz == file.spec.rate_hz;
    let ids = [&DESCRIBING[..], if is_whole { &POINTING } else { &[] }].concat();
    let chunks = Input::open(&file.path).and_then(|mut input| formats::wav_chunks(&mut input, &ids, MAX_CHUNK_BYTES));
    let Some(mut chunks) = chunks.map_err(|error| unreadable(file, error))? else {
        let tags = if file.spec.needs_ffmpeg { probe(file)?.map(by_ffprobe) } else { by_symphonia(file) };
        return Ok(info_list(&tags.unwrap_or_default()));
    };
    // The names of markers go with the markers.
    chunks.retain(|chunk| is_whole || chunk.get(8..12) != Some(b"adtl"));
    for chunk in chunks.iter_mut().filter(|chunk| chunk.starts_with(b"bext")) {
        if let Some(time_code) = chunk.get_mut(TIME_CODE_AT..).and_then(<[u8]>::first_chunk_mut) {
            *time_code = like.time_code(u64::from_le_bytes(*time_code)).to_le_bytes();
        }
    }
    Ok(chunks.concat())
}

/// `None` for a file that ffprobe does not know, such as one with no header.
pub(super) fn probe(file: &OriginalFile) -> Result<Option<Probe>, Failure> {
    let opened = File::open(&file.path).map_err(|error| unreadable(file, error))?;
    match Probe::of(opened, None).map_err(Failure::not_started)? {
        Ok(probe) => Ok(Some(probe)),
        Err(_) if !formats::is_audio(&file.path)? => Ok(None),
        Err(complaint) => Err(unreadable(file, complaint)),
    }
}

fn unreadable(file: &OriginalFile, cause: impl ToString) -> Failure {
    Failure::Original { path: file.path.display().to_string(), cause: cause.to_string() }
}

fn by_ffprobe(probe: Probe) -> Tags {
    let of_sound = probe.sound().filter(|_| probe.is("ogg")).map(|sound| &sound.tags);
    let all = of_sound.into_iter().flatten().chain(&probe.format.tags);
    all.map(|(name, text)| (name.to_lowercase(), text.clone())).collect()
}

/// `None` for a file that Symphonia does not know, such as SPHERE.
fn by_symphonia(file: &OriginalFile) -> Option<Tags> {
    let read = || {
        let stream = MediaSourceStream::new(Box::new(File::open(&file.path)?), Default::default());
        let format =
            symphonia::default::get_probe().probe(&Hint::new(), stream, Default::default(), Default::default());
        let mut format = format.map_err(|_| Cause::NotAudio)?;
        let mut metadata = format.metadata();
        let mut revisions: Vec<_> = std::iter::from_fn(|| metadata.pop()).collect();
        revisions.extend(metadata.current().cloned());
        let tags = revisions.into_iter().flat_map(|revision| revision.media.tags);
        Ok(tags.filter_map(|tag| named(tag.std?)).map(|(name, text)| (name.to_owned(), text)).collect())
    };
    guarded(read).ok()
}

fn named(tag: StandardTag) -> Option<(&'static str, String)> {
    Some(match tag {
        StandardTag::TrackTitle(text) | StandardTag::MovieTitle(text) => ("title", text.to_string()),
        StandardTag::Artist(text) => ("artist", text.to_string()),
        StandardTag::Album(text) => ("album", text.to_string()),
        StandardTag::Comment(text) | StandardTag::Description(text) => ("comment", text.to_string()),
        StandardTag::RecordingDate(text) | StandardTag::ReleaseDate(text) => ("date", text.to_string()),
        StandardTag::RecordingYear(year) | StandardTag::ReleaseYear(year) => ("date", year.to_string()),
        StandardTag::Genre(text) => ("genre", text.to_string()),
        StandardTag::Copyright(text) => ("copyright", text.to_string()),
        StandardTag::TrackNumber(number) => ("track", number.to_string()),
        _ => return None,
    })
}

fn info_list(tags: &Tags) -> Vec<u8> {
    let chunk = |id: &str, body: &[u8]| {
        [id.as_bytes(), &(body.len() as u32).to_le_bytes(), body, &[0][..body.len() % 2]].concat()
    };
    let present = INFO_NAMES.iter().filter_map(|&(id, name)| Some((id, tags.get(name)?)));
    let items: Vec<u8> = present.flat_map(|(id, text)| chunk(id, &[text.as_bytes(), b"\0"].concat())).collect();
    if items.is_empty() { items } else { chunk("LIST", &[b"INFO", &items[..]].concat()) }
}
