//! Telling HE-AAC from plain AAC. Most headers call it plain, and Symphonia then decodes its lower half alone.
//!
//! The upper half (spectral band replication) lies in a fill element at a packet's end. Reaching it from the front means
//! decoding the packet, so it is sought from the back: an element's header says how far away its end is.

use std::collections::VecDeque;

use symphonia::core::packet::Packet;

/// One plain packet in seventy matches by chance, so several are asked.
pub(super) const PACKETS: usize = 12;

const FILL: u32 = 0b110;
const END: u32 = 0b111;
/// A fill element's size takes four bits, and from this size on eight more.
const LONG_FILL_BYTES: usize = 15;
const MAX_FILL_BYTES: usize = 269;
/// So many elements of padding may lie between the upper half and the end.
const MAX_PADDINGS: usize = 2;

pub(super) fn is_present(packets: &VecDeque<Packet>) -> bool {
    let matching = packets.iter().filter(|packet| ends_in_sbr(&packet.data) == Some(true)).count();
    matching > 1 && 2 * matching >= packets.len()
}

fn ends_in_sbr(packet: &[u8]) -> Option<bool> {
    let last = packet.iter().rposition(|&byte| byte != 0)?;
    let end = (8 * (last + 1) - packet[last].trailing_zeros() as usize).checked_sub(3)?;
    Some(bits(packet, end, 3) == END && sbr_ends_at(packet, end, MAX_PADDINGS))
}

/// `end` counts bits.
fn sbr_ends_at(packet: &[u8], end: usize, paddings: usize) -> bool {
    (0..=MAX_FILL_BYTES).any(|bytes| {
        let (header, header_bits) = match bytes {
            ..LONG_FILL_BYTES => (FILL << 4 | bytes as u32, 7),
            _ => (FILL << 12 | 15 << 8 | (bytes + 1 - LONG_FILL_BYTES) as u32, 15),
        };
        let Some(start) = end.checked_sub(8 * bytes + header_bits) else { return false };
        if bits(packet, start, header_bits) != header {
            return false;
        }
        match if bytes == 0 { 0 } else { bits(packet, start + header_bits, 4) } {
            0xd | 0xe => true,
            0 | 1 => paddings > 0 && sbr_ends_at(packet, start, paddings - 1),
            _ => false,
        }
    })
}

fn bits(packet: &[u8], start: usize, count: usize) -> u32 {
    (start..start + count).fold(0, |value, at| value << 1 | u32::from(packet[at / 8] >> (7 - at % 8) & 1))
}
