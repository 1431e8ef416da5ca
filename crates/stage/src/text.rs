//! Text files as editors and spreadsheets save them.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result};
use encoding_rs_io::DecodeReaderBytesBuilder;

/// Reads UTF-8, or UTF-16 with a byte-order mark, as UTF-8 with no mark. Other bytes pass, and fail as text.
pub fn reader<R: Read>(bytes: R) -> impl Read + use<R> {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)
}

/// Reads a whole file, and ends every line with `\n` alone.
pub fn read(path: &Path) -> Result<String> {
    let text = File::open(path).map(reader).and_then(io::read_to_string);
    let text = text.with_context(|| format!("cannot read {} as UTF-8 text", path.display()))?;
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read_saved(bytes: &[u8]) -> Result<String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        read(file.path())
    }

    #[test]
    fn every_form_gives_the_same_text() {
        let marked = "\u{feff}id é\r\nб\r";
        let little: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big: Vec<u8> = marked.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in ["id é\nб\n".as_bytes(), marked.as_bytes(), &little, &big] {
            assert_eq!(read_saved(bytes).unwrap(), "id é\nб\n");
        }
    }

    #[test]
    fn a_legacy_encoding_is_refused_even_after_a_mark() {
        for bytes in [&b"caf\xe9\n"[..], b"\xef\xbb\xbfcaf\xe9\n"] {
            assert!(read_saved(bytes).unwrap_err().to_string().contains("as UTF-8 text"));
        }
    }
}
