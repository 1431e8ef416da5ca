//! The frame headers of MP3, MP2 and AAC streams, which have no other header.

use super::container::Container;

/// Enough to see a frame's header, and the tag that an encoder puts in its first frame.
pub(super) const HEADER_BYTES: usize = 40;

#[derive(Clone, Copy)]
pub(super) struct Frame {
    pub(super) container: Container,
    pub(super) len: usize,
    /// The header's bits that give the coding and the rate.
    coding: [u8; 2],
    channels: u8,
    starts_file: bool,
}

impl Frame {
    /// The frame that starts `bytes`, if one does.
    pub(super) fn at(bytes: &[u8]) -> Option<Self> {
        match *bytes {
            [0xff, kind @ (0xf0 | 0xf1 | 0xf8 | 0xf9), rate, a, b, c, ..] => {
                let len = usize::from(a & 3) << 11 | usize::from(b) << 3 | usize::from(c >> 5);
                let (coding, channels) = ([kind & 0xf6, rate & 0xfc], (rate & 1) << 2 | a >> 6);
                (len > 6).then_some(Self { container: Container::Adts, len, coding, channels, starts_file: false })
            }
            [0xff, kind, rates, mode, ..] => {
                let has_tag_at = |at| matches!(bytes.get(at..at + 4), Some(b"Xing" | b"Info" | b"VBRI"));
                Some(Self {
                    container: Container::Mpeg,
                    len: mpeg_len(kind, rates)?,
                    coding: [kind & 0xfe, rates & 0x0c],
                    channels: if mode >> 6 == 3 { 1 } else { 2 },
                    starts_file: [13, 21, 36].into_iter().any(has_tag_at),
                })
            }
            _ => None,
        }
    }

    /// Whether it can belong to the same file as `earlier`.
    pub(super) fn continues(self, earlier: Self) -> bool {
        !self.starts_file && (self.coding, self.channels) == (earlier.coding, earlier.channels)
    }
}

fn mpeg_len(kind: u8, rates: u8) -> Option<usize> {
    const MP3_KBPS: [usize; 14] = [32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320];
    const MP2_KBPS: [usize; 14] = [32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384];
    const LOW_RATE_KBPS: [usize; 14] = [8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160];
    let (kbps, slots, divisor) = match kind & 0xfe {
        0xfa => (MP3_KBPS, 144_000, 1),
        0xf2 => (LOW_RATE_KBPS, 72_000, 2),
        0xe2 => (LOW_RATE_KBPS, 72_000, 4),
        0xfc => (MP2_KBPS, 144_000, 1),
        0xf4 => (LOW_RATE_KBPS, 144_000, 2),
        _ => return None,
    };
    let rate_hz = [44_100, 48_000, 32_000].get(usize::from(rates >> 2 & 3))? / divisor;
    Some(slots * kbps.get(usize::from(rates >> 4).checked_sub(1)?)? / rate_hz + usize::from(rates >> 1 & 1))
}

/// How many frames of one coding and rate follow each other at the start of `bytes`.
pub(super) fn in_a_row(bytes: &[u8]) -> usize {
    let next = |&(start, frame): &(usize, Frame)| {
        let start = start + frame.len;
        Frame::at(bytes.get(start..)?).filter(|next| next.coding == frame.coding).map(|next| (start, next))
    };
    std::iter::successors(Frame::at(bytes).map(|frame| (0, frame)), next).count()
}
