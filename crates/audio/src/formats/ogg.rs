//! A check of an Ogg file's first pages.

use symphonia::core::checksum::Crc32;
use symphonia::core::io::Monitor;

use crate::Cause;
use crate::input::Input;

const PAGE_HEADER_BYTES: usize = 27;
/// Only cover art puts the first audio later than this.
const WINDOW_BYTES: usize = 1 << 20;

/// Refuses a file with a damaged page before its first timestamp. The demuxer would skip that page, and the file would
/// pass for one that starts later, as a stream's capture does: all its samples would be early, with nothing to show it.
pub(super) fn check_first_pages(input: &mut Input) -> Result<(), Cause> {
    let mut start = 0;
    while start < WINDOW_BYTES {
        let table = start + PAGE_HEADER_BYTES;
        let Some(&segments) = input.peek(table)?.get(table - 1) else { break };
        let body = table + usize::from(segments);
        let end = body + input.peek(body)?[table..].iter().map(|&size| usize::from(size)).sum::<usize>();
        let Some(page) = input.peek(end)?.get(start..end) else { break };
        let mut checksum = Crc32::new(0);
        for part in [&page[..22], &[0; 4], &page[26..]] {
            checksum.process_buf_bytes(part);
        }
        if page[22..26] != checksum.crc().to_le_bytes() {
            return Err(Cause::damaged("one of its first pages has a wrong checksum"));
        }
        if page[6..14] != [0; 8] && page[6..14] != [0xff; 8] {
            return Ok(());
        }
        start = end;
    }
    match input.peek(start + 1)?.len() > start && start < WINDOW_BYTES {
        true => Err(Cause::damaged("it ends before its first page of audio does")),
        false => Ok(()),
    }
}
