//! Short clips as WAV, in memory.

use std::io::Cursor;

use hound::{SampleFormat, WavSpec, WavWriter};

/// A sample beyond full scale is clipped, and NaN becomes 0. One that came from a 16-bit file comes back exactly.
#[inline]
pub fn to_16_bits(sample: f32) -> i16 {
    (sample * 32768.0).round() as i16
}

/// One channel as a WAV file, [in 16 bits](to_16_bits).
///
/// # Panics
/// If the rate is 0, or there are more samples than WAV's 4 GB can hold.
pub fn wav_bytes(samples: &[f32], rate_hz: u32) -> Vec<u8> {
    let spec = WavSpec { channels: 1, sample_rate: rate_hz, bits_per_sample: 16, sample_format: SampleFormat::Int };
    let count = i32::try_from(samples.len()).expect("a WAV file holds at most 4 GB").unsigned_abs();
    let mut bytes = Cursor::new(Vec::with_capacity(44 + 2 * samples.len()));
    let mut wav = WavWriter::new(&mut bytes, spec).expect("writing to memory cannot fail");
    let mut writer = wav.get_i16_writer(count);
    for sample in samples {
        writer.write_sample(to_16_bits(*sample));
    }
    writer.flush().and_then(|()| wav.finalize()).expect("writing to memory cannot fail");
    bytes.into_inner()
}
