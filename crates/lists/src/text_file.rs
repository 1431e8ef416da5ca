//! A text file, maybe gzipped, streamed as clean UTF-8.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

use auricle_stage::text;
use flate2::bufread::MultiGzDecoder;

use crate::Error;
use crate::error::Place;

/// The most that is held at once: one line.
const MAX_PIECE_BYTES: u64 = 256 << 20;
/// How much of a file is looked at to tell its form.
const HEAD_LINES: usize = 50;

/// Text whose lines end in `\n`.
pub(crate) struct TextFile<'a> {
    pub(crate) path: &'a Path,
    bytes: Box<dyn BufRead>,
    decoded: Cursor<String>,
    decoded_lines: usize,
    /// The first lines that are not blank, trimmed, each with its number.
    pub(crate) head: Vec<(usize, String)>,
}

impl<'a> TextFile<'a> {
    pub(crate) fn open(path: &'a Path) -> Result<Self, Error> {
        Self::start(path).map_err(Error::unreadable(path))
    }

    fn start(path: &'a Path) -> io::Result<Self> {
        let mut bytes: Box<dyn BufRead> = Box::new(BufReader::new(File::open(path)?));
        if bytes.fill_buf()?.starts_with(b"\x1f\x8b") {
            bytes = Box::new(BufReader::new(MultiGzDecoder::new(bytes)));
        }
        let first = bytes.fill_buf()?;
        if first.starts_with(b"PK\x03\x04") || first.starts_with(b"\xd0\xcf\x11\xe0") {
            return Err(io::Error::other("it is an archive or a workbook; unpack it, or save it as CSV"));
        }
        let bytes = Box::new(BufReader::new(text::reader(bytes)));
        let mut file = Self { path, bytes, decoded: Cursor::default(), decoded_lines: 0, head: Vec::new() };
        let (mut start, mut filled) = (String::new(), 0);
        while filled < HEAD_LINES
            && start.len() < MAX_PIECE_BYTES as usize
            && let Some(piece) = file.next_piece()?
        {
            filled += piece.lines().filter(|line| !is_blank(line)).count();
            start += &piece;
        }
        let lines = (1..).zip(start.lines()).filter(|(_, line)| !is_blank(line)).take(HEAD_LINES);
        file.head = lines.map(|(number, line)| (number, line.trim().to_owned())).collect();
        file.decoded = Cursor::new(start);
        Ok(file)
    }

    fn next_piece(&mut self) -> io::Result<Option<String>> {
        let mut piece = Vec::new();
        let count = self.bytes.by_ref().take(MAX_PIECE_BYTES).read_until(b'\n', &mut piece)?;
        if count as u64 == MAX_PIECE_BYTES {
            return Err(io::Error::other(format!("a line may have {} MB", MAX_PIECE_BYTES >> 20)));
        }
        let Some(mut text) = String::from_utf8(piece).ok().filter(|text| !text.contains('\0')) else {
            let line = self.decoded_lines + 1;
            return Err(io::Error::other(format!("line {line} is not UTF-8 text; save the file as UTF-8")));
        };
        if text.contains('\r') {
            text = text.replace("\r\n", "\n").replace('\r', "\n");
        }
        if !text.ends_with('\n') {
            text.push('\n');
        }
        self.decoded_lines += text.matches('\n').count();
        Ok((count > 0).then_some(text))
    }

    /// Calls `take` with each line that is not blank, trimmed.
    pub(crate) fn each_line(self, mut take: impl FnMut(Place, &str) -> Result<(), Error>) -> Result<(), Error> {
        let path = self.path;
        for (number, line) in (1..).zip(self.lines()) {
            let line = line.map_err(Error::unreadable(path))?;
            if !is_blank(&line) {
                take(Place(path, number), line.trim())?;
            }
        }
        Ok(())
    }
}

/// Spreadsheets save an empty row as its separators, and DOS ends a file with a mark of its own.
fn is_blank(line: &str) -> bool {
    line.chars().all(|character| character.is_whitespace() || matches!(character, ',' | ';' | '\x1a'))
}

impl BufRead for TextFile<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        while self.decoded.fill_buf()?.is_empty()
            && let Some(piece) = self.next_piece()?
        {
            self.decoded = Cursor::new(piece);
        }
        self.decoded.fill_buf()
    }

    fn consume(&mut self, count: usize) {
        self.decoded.consume(count);
    }
}

impl Read for TextFile<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(buffer)?;
        self.consume(count);
        Ok(count)
    }
}
