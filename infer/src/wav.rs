//! WAV of a length that is not known ahead.

use std::path::Path;

use anyhow::Result;
use hound::{SampleFormat, WavSpec};

use crate::output::Output;

/// The header says "unknown" until the end. It stays so in a pipe and beyond 4 GB, and readers then take all that follows.
pub struct Wav {
    output: Output,
    float: bool,
    header_bytes: u64,
    data_bytes: u64,
}

impl Wav {
    /// With 32-bit floats, or else 16-bit integers.
    pub fn create(path: &Path, rate_hz: u32, channels: usize, float: bool) -> Result<Self> {
        let (bits_per_sample, sample_format) = if float { (32, SampleFormat::Float) } else { (16, SampleFormat::Int) };
        let header = WavSpec { channels: channels.try_into()?, sample_rate: rate_hz, bits_per_sample, sample_format }
            .into_header_for_infinite_file();
        let mut output = Output::create(path)?;
        output.write(&header)?;
        Ok(Self { output, float, header_bytes: header.len() as u64, data_bytes: 0 })
    }

    /// Appends interleaved frames. Integers clip at full scale.
    pub fn write(&mut self, samples: &[f32]) -> Result<()> {
        let bytes = if self.float {
            samples.iter().map(|x| x.to_le_bytes()).collect::<Vec<_>>().into_flattened()
        } else {
            samples.iter().map(|&x| auricle_audio::to_16_bits(x).to_le_bytes()).collect::<Vec<_>>().into_flattened()
        };
        self.data_bytes += bytes.len() as u64;
        self.output.write(bytes)
    }

    pub fn commit(mut self) -> Result<()> {
        if let Ok(file_size) = u32::try_from(self.header_bytes - 8 + self.data_bytes) {
            self.output.amend(4, &file_size.to_le_bytes())?;
            self.output.amend(self.header_bytes - 4, &(self.data_bytes as u32).to_le_bytes())?;
        }
        self.output.commit()
    }
}
