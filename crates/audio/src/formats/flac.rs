//! What Symphonia's FLAC demuxer must be spared: an appended tag, a second file, and the old form of variable block sizes.

use std::cell::Cell;
use std::io::{self, Seek, SeekFrom};

use memchr::memmem;

use crate::Cause;
use crate::input::Input;

const ID3V1_BYTES: u64 = 128;
/// A file starts with its name and the header of its first block, which has 34 bytes and may be marked as the last.
const START_BYTES: usize = 8;
const STARTS: [&[u8]; 2] = [b"fLaC\0\0\0\x22", b"fLaC\x80\0\0\x22"];
const MAX_METADATA_BYTES: usize = 32 << 20;

pub(super) fn prepare(input: &mut Input) -> Result<(), Cause> {
    // The demuxer would take the tag for part of the last frame, and drop both.
    input.drop_trailer(b"TAG", ID3V1_BYTES)?;
    let block_sizes = input.peek(12)?.get(8..12);
    if block_sizes.is_some_and(|sizes| sizes[..2] != sizes[2..]) && first_frame_says_fixed(input)? {
        return Err(Cause::Unsupported("an old form of FLAC with variable block sizes".into()));
    }
    Ok(())
}

fn first_frame_says_fixed(input: &mut Input) -> io::Result<bool> {
    let mut start = 4;
    while let (..MAX_METADATA_BYTES, Some(&[kind, a, b, c])) = (start, input.peek(start + 4)?.get(start..)) {
        start += 4 + u32::from_be_bytes([0, a, b, c]) as usize;
        if kind & 0x80 != 0 {
            return Ok(input.peek(start + 2)?.get(start..) == Some(&[0xff, 0xf8]));
        }
    }
    Ok(false)
}

/// How many of the next bytes lie before the start of another file, and whether that starts right here.
pub(super) fn bytes_before_next_file(input: &mut Input) -> io::Result<(usize, bool)> {
    let is_at_own_start = input.position() == 0;
    let left = input.left().map_or(usize::MAX, |left| left as usize);
    let bytes = input.peek_at_least(START_BYTES)?;
    let starts_file = |at: &usize| STARTS.iter().any(|start| bytes[*at..].starts_with(start));
    let next = memmem::find_iter(bytes, b"fLaC").filter(|&at| at > 0 || !is_at_own_start).find(starts_file);
    // The last bytes may be the first of a start.
    let clear = if bytes.len() < START_BYTES { bytes.len() } else { bytes.len() + 1 - START_BYTES };
    Ok((next.unwrap_or(clear).min(left), next == Some(0)))
}

/// Whether a file holds the start of another. A list names one file for many segments in a row, so the answer is kept.
pub(super) fn is_joined(input: &mut Input) -> io::Result<bool> {
    thread_local! {
        static LAST: Cell<Option<([u64; 5], bool)>> = const { Cell::new(None) };
    }
    let Some(identity) = input.identity() else { return Ok(true) };
    if let Some((_, is_joined)) = LAST.get().filter(|(last, _)| *last == identity) {
        return Ok(is_joined);
    }
    let position = input.position();
    input.rewind()?;
    let is_joined = loop {
        match bytes_before_next_file(input)? {
            (0, is_at_next) => break is_at_next,
            (count, _) => input.skip(count as u64)?,
        }
    };
    input.seek(SeekFrom::Start(position))?;
    LAST.set(Some((identity, is_joined)));
    Ok(is_joined)
}
