//! Text files as editors and spreadsheets save them.

use std::path::Path;

use anyhow::{Context, Result};

/// Bytes that are not text in an encoding that can be told for sure.
#[derive(Debug, thiserror::Error)]
#[error("line {line} is not {encoding} text; save the file as UTF-8")]
pub struct EncodingError {
    line: usize,
    encoding: &'static str,
}

/// Decodes UTF-8 or UTF-16, drops byte-order marks, and ends every line with `\n` alone.
pub fn decode(bytes: &[u8]) -> Result<String, EncodingError> {
    let mut text = match bytes {
        // Without a mark, UTF-16 shows in the zero half of its first, ASCII, character.
        [0xff, 0xfe, ..] | [1..=255, 0, ..] => utf16(bytes, u16::from_le_bytes)?,
        [0xfe, 0xff, ..] | [0, 1..=255, ..] => utf16(bytes, u16::from_be_bytes)?,
        _ => match std::str::from_utf8(bytes) {
            Ok(text) => text.to_owned(),
            Err(error) => {
                return Err(EncodingError { line: next_line(&bytes[..error.valid_up_to()]), encoding: "UTF-8" });
            }
        },
    };
    // Files joined with `cat` have marks in the middle too.
    if text.contains('\u{feff}') {
        text = text.replace('\u{feff}', "");
    }
    Ok(if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text })
}

/// Reads and [`decode`]s a file.
pub fn read(path: &Path) -> Result<String> {
    let context = || format!("cannot read {}", path.display());
    decode(&std::fs::read(path).with_context(context)?).with_context(context)
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, EncodingError> {
    let (pairs, odd) = bytes.as_chunks::<2>();
    let error = |so_far: &str| EncodingError { line: next_line(so_far.as_bytes()), encoding: "UTF-16" };
    let mut text = String::with_capacity(pairs.len());
    for character in char::decode_utf16(pairs.iter().copied().map(unit)) {
        text.push(character.map_err(|_| error(&text))?);
    }
    if odd.is_empty() { Ok(text) } else { Err(error(&text)) }
}

fn next_line(before: &[u8]) -> usize {
    before.iter().filter(|&&byte| byte == b'\n').count() + 1
}

#[cfg(test)]
mod tests {
    use super::decode;

    #[test]
    fn every_form_gives_the_same_text() {
        let saved = "id é\r\nб\r";
        let marked = format!("\u{feff}{saved}");
        for text in [saved, &marked] {
            let little: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
            let big: Vec<u8> = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
            for bytes in [text.as_bytes(), &little, &big] {
                assert_eq!(decode(bytes).unwrap(), "id é\nб\n");
            }
        }
    }

    #[test]
    fn a_legacy_encoding_is_refused_with_its_line() {
        assert_eq!(
            decode(b"a\ncaf\xe9\n").unwrap_err().to_string(),
            "line 2 is not UTF-8 text; save the file as UTF-8"
        );
    }
}
