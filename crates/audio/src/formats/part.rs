//! The bytes of one of several FLAC, MP3 or AAC files that were joined end to end. A demuxer that reads on into the next
//! file drops or garbles it, so each gets a demuxer of its own.

use std::io::{self, Read, Seek, SeekFrom};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use symphonia::core::io::MediaSource;

use super::container::Container;
use super::frames::{self, Frame};
use super::{flac, sniff};
use crate::input::Input;

/// Clones share one position.
#[derive(Clone)]
pub(super) struct Part(Arc<Mutex<Cursor>>);

struct Cursor {
    container: Container,
    input: Input,
    /// So many of the next bytes are known to belong to this part.
    cleared: usize,
    first_frame: Option<Frame>,
    met_next: bool,
}

impl Part {
    pub(super) fn new(container: Container, input: Input) -> Self {
        Self(Arc::new(Mutex::new(Cursor { container, input, cleared: 0, first_frame: None, met_next: false })))
    }

    fn lock(&self) -> MutexGuard<'_, Cursor> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether the demuxer may seek. That of FLAC bisects the file, and might land in another part.
    pub(super) fn can_jump(&self) -> io::Result<bool> {
        let mut cursor = self.lock();
        Ok(cursor.container != Container::Flac || !flac::is_joined(&mut cursor.input)?)
    }

    /// The parts that follow, if this one was read to its end and there are any.
    pub(super) fn into_rest(self) -> Option<Input> {
        let mut cursor = self.lock();
        cursor.met_next.then(|| cursor.input.take_rest())
    }
}

impl Cursor {
    /// How many of the next bytes belong to this part; 0 at its end.
    fn clear_more(&mut self) -> io::Result<usize> {
        if self.container == Container::Flac {
            let (cleared, met_next) = flac::bytes_before_next_file(&mut self.input)?;
            self.met_next = met_next;
            return Ok(cleared);
        }
        // Tags and junk between frames are left out: a cover picture holds much that looks like a frame.
        let mut in_step = true;
        loop {
            let head = self.input.peek(frames::HEADER_BYTES)?;
            if head.is_empty() {
                return Ok(0);
            }
            if let Some(len) = sniff::id3_len(head) {
                self.input.skip(len)?;
                continue;
            }
            if let Some(frame) = Frame::at(head).filter(|frame| frame.container == self.container) {
                let goes_on = self.first_frame.is_none_or(|first| frame.continues(first));
                if (goes_on && in_step) || frames::in_a_row(self.input.peek(frame.len + frames::HEADER_BYTES)?) >= 2 {
                    self.first_frame.get_or_insert(frame);
                    self.met_next = !goes_on;
                    return Ok(if goes_on { frame.len } else { 0 });
                }
            }
            in_step = false;
            self.input.skip(1)?;
        }
    }
}

impl Read for Part {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut cursor = self.lock();
        if cursor.cleared == 0 {
            cursor.cleared = cursor.clear_more()?;
        }
        let room = cursor.cleared.min(buffer.len());
        let read = if room == 0 { 0 } else { cursor.input.read(&mut buffer[..room])? };
        cursor.cleared -= read;
        Ok(read)
    }
}

impl Seek for Part {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let mut cursor = self.lock();
        cursor.cleared = 0;
        cursor.input.seek(to)
    }
}

impl MediaSource for Part {
    /// Given a file of MP3 or AAC, Symphonia would guess a length from the first frames, and end a variable-rate one there.
    fn is_seekable(&self) -> bool {
        self.byte_len().is_some()
    }

    fn byte_len(&self) -> Option<u64> {
        let cursor = self.lock();
        cursor.input.byte_len().filter(|_| cursor.container == Container::Flac)
    }
}
