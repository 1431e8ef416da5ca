//! The chunks of which WAV and AIFF files are made.

use std::io::{self, Seek, SeekFrom};

use crate::Cause;
use crate::input::Input;

/// No field that we need lies deeper in a chunk.
const BODY_BYTES: u64 = 64;
const MAX_CHUNKS: usize = 10_000;
/// Fewer bytes than this behind the samples are a writer's slip, and so many zeros pad a disk's sector.
const STRAY_BYTES: usize = 16;
const SECTOR_BYTES: usize = 4096;
/// In a pipe, no chunk behind the samples is taken to be larger.
const MAX_TRAILING_CHUNK_BYTES: u64 = 1 << 24;
/// What starts a file that was joined on, or a tag that was appended.
const FILE_STARTS: [&[u8]; 4] = [b"RIFF", b"RIFX", b"RF64", b"FORM"];
const TAG_STARTS: [&[u8]; 5] = [b"LIST", b"ID3", b"id3 ", b"TAG", b"APETAGEX"];

/// The start of a chunk's or a box's body.
#[derive(Default)]
pub(super) struct Fields {
    pub(super) bytes: Vec<u8>,
    pub(super) big_endian: bool,
}

impl Fields {
    /// The unsigned number of `len` bytes at offset `at`.
    pub(super) fn number(&self, at: usize, len: usize) -> Result<u64, Cause> {
        let bytes = self.bytes.get(at..at + len).ok_or_else(|| Cause::damaged("its header is too short"))?.iter();
        let push = |number, &byte| number << 8 | u64::from(byte);
        Ok(if self.big_endian { bytes.fold(0, push) } else { bytes.rfold(0, push) })
    }
}

/// What the chunks of a file say.
pub(super) struct Chunks {
    /// The chunk that describes the samples.
    pub(super) format: Fields,
    /// The size of the chunk that holds them, if the writer knew it.
    pub(super) data_bytes: Option<u64>,
    /// The length that a `fact` chunk states.
    pub(super) frames: Option<u64>,
}

/// Reads from the first chunk until both chunks are found, and leaves the input at the body of the data chunk.
pub(super) fn find(input: &mut Input, format_id: &[u8], data_id: &[u8], big_endian: bool) -> Result<Chunks, Cause> {
    let (mut format, mut data, mut long_size, mut frames) = (None, None, None, None);
    for _ in 0..MAX_CHUNKS {
        let header = Fields { bytes: input.peek(8)?.to_vec(), big_endian };
        let Ok(size) = header.number(4, 4) else { break };
        input.skip(8)?;
        let id = &header.bytes[..4];
        if id == data_id {
            let data_bytes = data_size(input, size, long_size, big_endian)?;
            if let Some(format) = format {
                return Ok(Chunks { format, data_bytes, frames });
            }
            data = Some((input.position(), data_bytes));
        } else if id == b"fact" {
            frames = Fields { bytes: input.peek(4)?.to_vec(), big_endian }.number(0, 4).ok();
        } else if id == format_id || id == b"ds64" {
            let fields = Fields { bytes: input.peek(size.min(BODY_BYTES) as usize)?.to_vec(), big_endian };
            if id == b"ds64" {
                long_size = Some(fields.number(8, 8)?);
            } else if let Some((start, data_bytes)) = data {
                let unseekable = |_| Cause::Unsupported("a header behind the samples, in a pipe".into());
                input.seek(SeekFrom::Start(start)).map_err(unseekable)?;
                return Ok(Chunks { format: fields, data_bytes, frames });
            } else {
                format = Some(fields);
            }
        }
        skip_body(input, size)?;
    }
    let missing = String::from_utf8_lossy(if format.is_none() { format_id } else { data_id });
    Err(Cause::Damaged(format!("it has no `{}` chunk", missing.trim())))
}

fn skip_body(input: &mut Input, size: u64) -> io::Result<()> {
    input.skip(size)?;
    // Chunks are padded to an even size, which some writers forget.
    if size % 2 == 1 && !starts_with_id(input.peek(4)?) {
        input.skip(1)?;
    }
    Ok(())
}

/// Whether more samples follow those that the header states. A recorder that dies leaves the size of an earlier moment.
pub(super) fn samples_follow(input: &mut Input) -> io::Result<bool> {
    let room = input.left().unwrap_or(MAX_TRAILING_CHUNK_BYTES);
    let next = input.peek(SECTOR_BYTES)?;
    if next.len() < STRAY_BYTES || (next.len() < SECTOR_BYTES && next.iter().all(|&byte| byte == 0)) {
        return Ok(false);
    }
    let starts_something = |bytes: &[u8]| {
        let size = [bytes[4], bytes[5], bytes[6], bytes[7]];
        let fits = u64::from(u32::from_le_bytes(size).min(u32::from_be_bytes(size))) <= room;
        (starts_with_id(bytes) && fits) || FILE_STARTS.iter().chain(&TAG_STARTS).any(|start| bytes.starts_with(start))
    };
    // A byte of padding may come first.
    Ok(!starts_something(next) && !starts_something(&next[1..]))
}

/// Passes the chunks behind the samples, and says whether another file was joined on.
pub(super) fn skip_to_next_file(input: &mut Input) -> io::Result<bool> {
    if !starts_with_id(input.peek(4)?) {
        input.skip(1)?;
    }
    loop {
        let header = Fields { bytes: input.peek(8)?.to_vec(), big_endian: false };
        if FILE_STARTS.iter().any(|start| header.bytes.starts_with(start)) {
            return Ok(true);
        }
        match header.number(4, 4) {
            Ok(size) if starts_with_id(&header.bytes) => skip_body(input, 8 + size)?,
            _ => return Ok(false),
        }
    }
}

/// The whole chunks of a plain WAV file that have one of `ids` and at most `max_bytes`, each padded to an even size.
pub(crate) fn wav_chunks(input: &mut Input, ids: &[&[u8]], max_bytes: u64) -> io::Result<Option<Vec<Vec<u8>>>> {
    let Some([b'R', b'I', b'F', b'F', ..] | [b'R', b'F', b'6', b'4', ..] | [b'B', b'W', b'6', b'4', ..]) =
        input.peek(12)?.strip_suffix(b"WAVE")
    else {
        return Ok(None);
    };
    input.skip(12)?;
    let (mut chunks, mut long_size) = (Vec::new(), None);
    for _ in 0..MAX_CHUNKS {
        let header = Fields { bytes: input.peek(24)?.to_vec(), big_endian: false };
        let Some(size) = header.number(4, 4).ok().filter(|_| starts_with_id(&header.bytes)) else { break };
        let id = &header.bytes[..4];
        if id == b"ds64" {
            long_size = header.number(16, 8).ok();
        } else if ids.contains(&id) && size <= max_bytes && Some(8 + size) <= input.left() {
            let mut chunk = input.peek(8 + size as usize)?.to_vec();
            chunk.resize(chunk.len().next_multiple_of(2), 0);
            chunks.push(chunk);
        }
        skip_body(input, long_size.filter(|_| id == b"data").unwrap_or(size).saturating_add(8))?;
    }
    Ok(Some(chunks))
}

/// A writer on a pipe cannot go back to fill in the size. It leaves 0, or a number near 2³¹ or 2³².
fn data_size(input: &mut Input, size: u64, long_size: Option<u64>, big_endian: bool) -> Result<Option<u64>, Cause> {
    let left = input.left();
    Ok(match (size, long_size) {
        (0 | 0xffff_ffff, Some(long_size)) => Some(long_size).filter(|size| (1..i64::MAX as u64).contains(size)),
        (0, None) => {
            let next = Fields { bytes: input.peek(8)?.to_vec(), big_endian };
            let fits = next.number(4, 4).is_ok_and(|size| size < left.unwrap_or(1 << 16));
            (starts_with_id(&next.bytes) && fits).then_some(0)
        }
        (0x7eff_0000..=0x7f00_ffff | 0x7fff_0000..=0x8000_ffff | 0xffff_0000.., _) => None,
        // Beyond 4 GB, a plain WAV file's size wraps around.
        _ => Some(size + (left.unwrap_or(0).saturating_sub(size) >> 32 << 32)),
    })
}

fn starts_with_id(bytes: &[u8]) -> bool {
    bytes
        .get(..4)
        .is_some_and(|id| id[0] != b' ' && id.iter().all(|&byte| byte == b' ' || byte.is_ascii_alphanumeric()))
}
