//! TFRecord framing: a length, its checksum, the data and its checksum. TensorBoard's event files use it too.

use std::io::{self, Read, Write};

/// The longest record that is read. A longer one is taken for damage, so that it cannot exhaust memory.
pub const MAX_RECORD_BYTES: u64 = 1 << 30;

/// Why a record could not be read. The caller knows the file's name, and adds it.
#[derive(Debug, thiserror::Error)]
pub enum RecordError {
    /// The file ends inside a record.
    #[error("the record at offset {0} is cut off")]
    CutOff(u64),
    /// The length or the data does not match its checksum.
    #[error("the record at offset {0} has a bad checksum")]
    BadChecksum(u64),
    /// The length is over [`MAX_RECORD_BYTES`].
    #[error("the record at offset {0} claims {1} bytes, over the limit of {MAX_RECORD_BYTES}")]
    TooLong(u64, u64),
    /// The system refused.
    #[error("cannot read the record at offset {0}: {1}")]
    Io(u64, io::Error),
}

fn masked_crc(bytes: &[u8]) -> [u8; 4] {
    crc32c::crc32c(bytes).rotate_right(15).wrapping_add(0xa282_ead8).to_le_bytes()
}

fn framed_bytes(data: &[u8]) -> u64 {
    8 + 4 + data.len() as u64 + 4
}

/// Writes one record, and gives the number of bytes that it takes in the file.
pub fn write_record(out: &mut impl Write, data: &[u8]) -> io::Result<u64> {
    let length = (data.len() as u64).to_le_bytes();
    for part in [&length[..], &masked_crc(&length), data, &masked_crc(data)] {
        out.write_all(part)?;
    }
    Ok(framed_bytes(data))
}

/// Reads records one after another.
pub struct RecordReader<R> {
    input: R,
    offset: u64,
}

impl<R: Read> RecordReader<R> {
    /// Reads from `input`, which stands `offset` bytes into its file.
    pub fn new(input: R, offset: u64) -> Self {
        Self { input, offset }
    }

    /// Where the next record starts.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// The next record's data, or `None` at a clean end of the file.
    pub fn next_record(&mut self) -> Result<Option<Vec<u8>>, RecordError> {
        let Some(length) = self.read_checked(8)? else { return Ok(None) };
        let length = length.iter().rev().fold(0, |sum, &byte| sum << 8 | u64::from(byte));
        if length > MAX_RECORD_BYTES {
            return Err(RecordError::TooLong(self.offset, length));
        }
        let data = self.read_checked(length)?.ok_or(RecordError::CutOff(self.offset))?;
        self.offset += framed_bytes(&data);
        Ok(Some(data))
    }

    /// `length` bytes, verified by the checksum after them; `None` if the input has ended.
    fn read_checked(&mut self, length: u64) -> Result<Option<Vec<u8>>, RecordError> {
        // Past this much, the buffer grows only as data really arrives.
        const TRUSTED_BYTES: u64 = 16 << 20;
        let mut bytes = Vec::with_capacity((length + 4).min(TRUSTED_BYTES) as usize);
        let read = self.input.by_ref().take(length + 4).read_to_end(&mut bytes);
        match read.map_err(|error| RecordError::Io(self.offset, error))? as u64 {
            0 => return Ok(None),
            read if read < length + 4 => return Err(RecordError::CutOff(self.offset)),
            _ => {}
        }
        if bytes.split_off(length as usize) != masked_crc(&bytes) {
            return Err(RecordError::BadChecksum(self.offset));
        }
        Ok(Some(bytes))
    }
}
