//! What the Ogg demuxer passes over in silence: damage at the ends of a file, and streams that it does not know.

use std::io::Seek;

use symphonia::core::checksum::Crc32;
use symphonia::core::io::Monitor;

use crate::Cause;
use crate::input::Input;

const HEADER_BYTES: usize = 27;
const FIRST_PAGE: u8 = 2;
const MAX_PAGE_BYTES: usize = HEADER_BYTES + 255 + 255 * 255;
/// Only cover art puts the first audio later than this.
const WINDOW_BYTES: usize = 1 << 20;

struct Page {
    len: usize,
    serial: u32,
    /// The time at which its last packet ends, if it holds audio.
    end: Option<u64>,
}

impl Page {
    /// How long the page at the start of `bytes` is, as far as they show.
    fn len(bytes: &[u8]) -> usize {
        let segments = bytes.get(HEADER_BYTES - 1).map_or(0, |&count| usize::from(count));
        let sizes = bytes.iter().skip(HEADER_BYTES).take(segments);
        HEADER_BYTES + segments + sizes.map(|&size| usize::from(size)).sum::<usize>()
    }

    /// The page at the start of `bytes`, if it is whole and its checksum is right.
    fn read(bytes: &[u8]) -> Option<Self> {
        let page = bytes.starts_with(b"OggS").then(|| bytes.get(..Self::len(bytes)))??;
        let mut checksum = Crc32::new(0);
        for part in [&page[..22], &[0; 4], &page[26..]] {
            checksum.process_buf_bytes(part);
        }
        let end = u64::try_from(i64::from_le_bytes(*page[6..].first_chunk()?)).ok().filter(|&end| end > 0);
        let serial = u32::from_le_bytes(*page[14..].first_chunk()?);
        (page[22..26] == checksum.crc().to_le_bytes()).then_some(Self { len: page.len(), serial, end })
    }
}

/// Refuses a file with a damaged page before its first timestamp. It would pass for one that starts later, as a
/// stream's capture does: all its samples would be early, with nothing to show it.
pub(super) fn check_first_pages(input: &mut Input) -> Result<(), Cause> {
    let mut start = 0;
    while start < WINDOW_BYTES && input.peek(start + 1)?.len() > start {
        let len = Page::len(&input.peek(start + HEADER_BYTES + 255)?[start..]);
        let page = Page::read(&input.peek(start + len)?[start..]);
        let bytes = &input.peek(start + len)?[start..];
        // A stream's first page holds one packet, which starts with the name of its coding.
        match bytes.get(HEADER_BYTES + 1..).filter(|_| page.is_some() && bytes[5] & FIRST_PAGE != 0) {
            Some(packet) if packet.starts_with(b"\x80theora") => return Err(Cause::Unsupported("Ogg video".into())),
            Some(packet) if packet.starts_with(b"Speex") => return Err(Cause::Unsupported("Speex".into())),
            _ => {}
        }
        match page.ok_or_else(|| Cause::damaged("one of its first pages is cut off or has a wrong checksum"))? {
            Page { end: Some(_), .. } => break,
            page => start += page.len,
        }
    }
    Ok(())
}

/// The stream and the end time of a file's last good page. The demuxer states no length if a page near it is damaged.
pub(super) fn stated_end(input: &mut Input) -> Result<Option<(u32, u64)>, Cause> {
    let Some(len) = input.left() else { return Ok(None) };
    input.skip(len.saturating_sub(MAX_PAGE_BYTES as u64))?;
    let tail = input.peek(MAX_PAGE_BYTES)?;
    let last = (0..tail.len()).rev().find_map(|start| Page::read(&tail[start..]));
    input.rewind()?;
    Ok(last.and_then(|page| Some((page.serial, page.end?))))
}
