//! What a table can hold, and the pieces that all values are made of.

use std::io::{BufRead, Read};
use std::ops::Range;

use anyhow::{Context, Result, ensure};

/// What a binary value starts with.
pub const BINARY_MARK: &[u8] = b"\0B";

/// No key or name of a type is longer. Without a limit, a file of another kind would be read whole in search of one.
const LONGEST_TOKEN_BYTES: u64 = 4096;

/// A kind of value.
pub trait Value: Sized {
    /// Reads one whose binary mark has been read.
    fn read_binary(input: &mut impl BufRead) -> Result<Self>;

    /// Reads one in text form.
    fn read_text(input: &mut impl BufRead) -> Result<Self>;

    /// Its frames, and the numbers in each.
    fn shape(&self) -> [usize; 2];

    /// The part in these rows and columns, which lie within its shape.
    fn part(self, rows: Range<usize>, columns: Range<usize>) -> Self;

    /// Its numbers, little-endian.
    fn to_bytes(&self) -> Vec<u8>;

    /// Reads one in either form.
    fn read(input: &mut impl BufRead) -> Result<Self> {
        if input.fill_buf()?.first() != BINARY_MARK.first() {
            return Self::read_text(input);
        }
        ensure!(bytes(input, BINARY_MARK.len())? == BINARY_MARK, "it is neither binary nor text");
        Self::read_binary(input)
    }
}

/// Exactly `count` bytes. Memory is taken only as they arrive, so a damaged size costs nothing.
pub fn bytes(input: &mut impl Read, count: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(count.min(1 << 22));
    input.take(count as u64).read_to_end(&mut bytes)?;
    ensure!(bytes.len() == count, "it is cut off");
    Ok(bytes)
}

/// Four bytes.
pub fn word(input: &mut impl Read) -> Result<[u8; 4]> {
    let mut word = [0; 4];
    input.read_exact(&mut word).ok().context("it is cut off")?;
    Ok(word)
}

/// A size, as a bare integer.
pub fn bare_size(input: &mut impl Read) -> Result<usize> {
    usize::try_from(i32::from_le_bytes(word(input)?)).ok().context("it has a negative size")
}

/// A size, as an integer after its length in bytes.
pub fn size(input: &mut impl Read) -> Result<usize> {
    ensure!(bytes(input, 1)? == [4], "its size is not a 32-bit integer");
    bare_size(input)
}

/// The next run of characters, and the one space or tab after it. `None` at the end of the input.
pub fn token(input: &mut impl BufRead) -> Result<Option<String>> {
    let mut token = Vec::new();
    while let Some(&byte) = input.fill_buf()?.first() {
        // A line's end stays: it is the whole of an empty value in text form.
        if !token.is_empty() && matches!(byte, b'\r' | b'\n') {
            break;
        }
        input.consume(1);
        if !byte.is_ascii_whitespace() {
            token.push(byte);
        } else if !token.is_empty() {
            break;
        }
        ensure!(token.len() as u64 <= LONGEST_TOKEN_BYTES, "it is not in Kaldi's format");
    }
    let token = std::io::read_to_string(auricle_stage::text::reader(&token[..])).ok();
    let token = token.filter(|token| !token.contains(char::is_control));
    let token = token.context("it is not in Kaldi's format")?;
    Ok((!token.is_empty()).then_some(token))
}

/// The rest of the line; empty only at the end of the input.
pub fn line(input: &mut impl BufRead) -> Result<String> {
    let mut line = Vec::new();
    input.read_until(b'\n', &mut line)?;
    String::from_utf8(line).ok().context("it is neither binary nor text")
}

/// A word of a file, short enough for a message.
pub fn quoted(word: &str) -> String {
    format!("{:?}", word.chars().take(24).collect::<String>())
}
