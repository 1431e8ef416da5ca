//! WAV of a length that is not known ahead.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;

use hound::{SampleFormat, WavSpec};

use super::error::Failure;
use super::{tags, to_16_bits};
use crate::{Depth, Original};

/// The header says "unknown" until the end. It stays so in a pipe and beyond 4 GB, and readers then take all that follows.
pub(super) struct Wav {
    output: Box<dyn Write + Send>,
    depth: Depth,
    header_bytes: u64,
    data_bytes: u64,
}

impl Wav {
    pub(super) fn start(mut output: Box<dyn Write + Send>, like: &Original) -> Result<Self, Failure> {
        let sample_format = if like.depth == Depth::Float32 { SampleFormat::Float } else { SampleFormat::Int };
        let (channels, bits_per_sample) = (like.channels as u16, like.depth.bits());
        let spec = WavSpec { channels, sample_rate: like.rate_hz, bits_per_sample, sample_format };
        let plain = spec.into_header_for_infinite_file();
        let (format, data) = plain.split_at(plain.len() - 8);
        let header = [format, &tags::wav_chunks(like)?, data].concat();
        output.write_all(&header)?;
        Ok(Self { output, depth: like.depth, header_bytes: header.len() as u64, data_bytes: 0 })
    }

    pub(super) fn write(&mut self, samples: &[f32]) -> io::Result<()> {
        fn each<const N: usize>(samples: &[f32], bytes: impl Fn(f32) -> [u8; N]) -> Vec<u8> {
            samples.iter().map(|&sample| bytes(sample)).collect::<Vec<_>>().into_flattened()
        }
        let bytes = match self.depth {
            Depth::Int8 => each(samples, |sample| [(sample * 128.0 + 128.0).round() as u8]),
            Depth::Int16 => each(samples, |sample| to_16_bits(sample).to_le_bytes()),
            Depth::Int24 => each(samples, |sample| {
                let [a, b, c, _] = ((sample * 8_388_608.0).round() as i32).min(8_388_607).to_le_bytes();
                [a, b, c]
            }),
            Depth::Int32 => each(samples, |sample| ((sample * 2_147_483_648.0).round() as i32).to_le_bytes()),
            Depth::Float32 => each(samples, f32::to_le_bytes),
        };
        self.data_bytes += bytes.len() as u64;
        self.output.write_all(&bytes)
    }

    pub(super) fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }

    /// Ends the samples, and puts their size into the header of `file`, to which they were written.
    pub(super) fn state_length(&mut self, file: &File) -> io::Result<()> {
        let padding = self.data_bytes % 2;
        let Ok(riff_bytes) = u32::try_from(self.header_bytes - 8 + self.data_bytes + padding) else {
            return self.flush();
        };
        self.output.write_all(&[0][..padding as usize])?;
        self.flush()?;
        file.write_all_at(&riff_bytes.to_le_bytes(), 4)?;
        file.write_all_at(&(self.data_bytes as u32).to_le_bytes(), self.header_bytes - 4)
    }
}
