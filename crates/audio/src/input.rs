//! Bytes from a file or a pipe, with a look ahead.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use symphonia::core::io::MediaSource;

const PEEK_STEP_BYTES: usize = 16 * 1024;

enum Bytes {
    File { file: File, len: u64 },
    Stream(Box<dyn Read + Send + Sync>),
}

/// A source of bytes. Positions count from an origin, so that a format can start behind a tag or junk.
pub(crate) struct Input {
    bytes: Bytes,
    /// Bytes taken from the source, of which the first `used` were passed on.
    ahead: Vec<u8>,
    used: usize,
    origin: u64,
    position: u64,
    /// Positions whose bytes are read as spaces.
    blanks: Vec<u64>,
}

impl Input {
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        Self::from_file(File::open(path)?)
    }

    pub(crate) fn from_file(file: File) -> io::Result<Self> {
        let metadata = file.metadata()?;
        Ok(if metadata.is_file() { Self::new(Bytes::File { file, len: metadata.len() }) } else { Self::stream(file) })
    }

    pub(crate) fn stream(stream: impl Read + Send + Sync + 'static) -> Self {
        Self::new(Bytes::Stream(Box::new(stream)))
    }

    fn new(bytes: Bytes) -> Self {
        Self { bytes, ahead: Vec::new(), used: 0, origin: 0, position: 0, blanks: Vec::new() }
    }

    /// Gives up the bytes that are left, and is empty from then on.
    pub(crate) fn take_rest(&mut self) -> Self {
        std::mem::replace(self, Self::stream(io::empty()))
    }

    /// From now on the bytes at `positions` are read as spaces.
    pub(crate) fn blank_out(&mut self, positions: Vec<u64>) {
        self.blanks = positions;
    }

    /// The same for every opening of a file, until it changes.
    pub(crate) fn identity(&self) -> Option<[u64; 5]> {
        let Bytes::File { file, .. } = &self.bytes else { return None };
        let found = file.metadata().ok()?;
        Some([found.dev(), found.ino(), found.len(), found.ctime() as u64, found.ctime_nsec() as u64])
    }

    pub(crate) fn position(&self) -> u64 {
        self.position
    }

    /// How many bytes are left, if this is a file.
    pub(crate) fn left(&self) -> Option<u64> {
        self.byte_len().map(|len| len.saturating_sub(self.position))
    }

    /// The next `count` bytes, or fewer at the end, without moving on.
    pub(crate) fn peek(&mut self, count: usize) -> io::Result<&[u8]> {
        while self.ahead.len() - self.used < count {
            self.ahead.drain(..std::mem::take(&mut self.used));
            let mut step = [0; PEEK_STEP_BYTES];
            match self.bytes.read(&mut step)? {
                0 => break,
                read => self.ahead.extend_from_slice(&step[..read]),
            }
        }
        Ok(&self.ahead[self.used..self.ahead.len().min(self.used + count)])
    }

    /// As [`Self::peek`], with as many more bytes as have arrived.
    pub(crate) fn peek_at_least(&mut self, count: usize) -> io::Result<&[u8]> {
        self.peek(count)?;
        Ok(&self.ahead[self.used..])
    }

    pub(crate) fn array<const N: usize>(&mut self) -> io::Result<[u8; N]> {
        let mut bytes = [0; N];
        self.read_exact(&mut bytes).map(|()| bytes)
    }

    /// Moves on by `count` bytes, or to the end.
    pub(crate) fn skip(&mut self, count: u64) -> io::Result<()> {
        match self.left() {
            Some(left) if count > (self.ahead.len() - self.used) as u64 => {
                self.seek(SeekFrom::Start(self.position + count.min(left)))
            }
            _ => io::copy(&mut self.take(count), &mut io::sink()),
        }
        .map(drop)
    }

    /// Skips `count` bytes, and counts positions from there.
    pub(crate) fn drop_prefix(&mut self, count: u64) -> io::Result<()> {
        self.skip(count)?;
        self.origin += std::mem::take(&mut self.position);
        Ok(())
    }

    /// Ends a file `count` bytes early if those start with `magic`, and rewinds it.
    pub(crate) fn drop_trailer(&mut self, magic: &[u8], count: u64) -> io::Result<()> {
        let Some(start) = self.byte_len().and_then(|len| len.checked_sub(count)) else { return Ok(()) };
        self.seek(SeekFrom::Start(start))?;
        if self.peek(magic.len())? == magic
            && let Bytes::File { len, .. } = &mut self.bytes
        {
            *len -= count;
        }
        self.rewind()
    }
}

impl Bytes {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let read = match self {
                Self::File { file, .. } => file.read(buffer),
                Self::Stream(stream) => stream.read(buffer),
            };
            if !read.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::Interrupted) {
                return read;
            }
        }
    }
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let room = self.left().unwrap_or(u64::MAX).min(buffer.len() as u64);
        let buffer = &mut buffer[..room as usize];
        let read = if self.used < self.ahead.len() {
            let read = (&self.ahead[self.used..]).read(buffer)?;
            self.used += read;
            read
        } else {
            self.bytes.read(buffer)?
        };
        for offset in self.blanks.iter().filter_map(|blank| blank.checked_sub(self.position)) {
            if offset < read as u64 {
                buffer[offset as usize] = b' ';
            }
        }
        self.position += read as u64;
        Ok(read)
    }
}

impl Seek for Input {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let Bytes::File { file, len } = &mut self.bytes else { return Err(io::ErrorKind::NotSeekable.into()) };
        let len = len.saturating_sub(self.origin);
        let position = match to {
            SeekFrom::Start(position) => position,
            SeekFrom::Current(offset) => self.position.saturating_add_signed(offset),
            SeekFrom::End(offset) => len.saturating_add_signed(offset),
        };
        // A damaged offset can lie beyond what the system accepts; it should read as the end, not as a system error.
        file.seek(SeekFrom::Start(self.origin + position.min(len)))?;
        (self.position, self.used) = (position, self.ahead.len());
        Ok(position)
    }
}

impl MediaSource for Input {
    fn is_seekable(&self) -> bool {
        matches!(self.bytes, Bytes::File { .. })
    }

    fn byte_len(&self) -> Option<u64> {
        match self.bytes {
            Bytes::File { len, .. } => Some(len.saturating_sub(self.origin)),
            Bytes::Stream(_) => None,
        }
    }
}
