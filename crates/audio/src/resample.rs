//! Changing the sample rate, with no delay and an exact length.

use std::ops::RangeInclusive;

use num_integer::gcd;
use rubato::audioadapter_buffers::direct::InterleavedSlice;
use rubato::{Fft, FixedSync, Resampler as _};

/// The sample rates that a recording may have, in hertz.
pub const RATES_HZ: RangeInclusive<u32> = 1_000..=768_000;

/// The filter's length, in samples of the lower rate. It keeps 95% of that rate's band.
const FILTER_SAMPLES: usize = 512;

/// A streaming resampler for one channel. Output sample `n` lies at time `n / to_hz`, the output does not depend on how
/// the input is cut into blocks, and equal rates pass the samples on untouched.
pub struct Resampler {
    from_hz: u32,
    to_hz: u32,
    filter: Option<Fft<f32>>,
    waiting: Vec<f32>,
    delay_left: usize,
    taken: u64,
    given: u64,
}

impl Resampler {
    /// A resampler between two rates.
    ///
    /// # Panics
    /// If a rate is 0.
    pub fn new(from_hz: u32, to_hz: u32) -> Self {
        assert!(from_hz > 0 && to_hz > 0, "a sample rate must be positive");
        let filter = (from_hz != to_hz).then(|| {
            let (from, to) = (from_hz as usize, to_hz as usize);
            let divisor = gcd(from, to);
            // The delay is half a block. An even number of periods makes that a whole sample on both sides.
            let periods = FILTER_SAMPLES.div_ceil(from.min(to) / divisor).next_multiple_of(2);
            Fft::new(from, to, periods * from / divisor, 1, FixedSync::Both).expect("rates and block are positive")
        });
        let delay_left = filter.as_ref().map_or(0, |filter| filter.output_delay());
        Self { from_hz, to_hz, filter, waiting: Vec::new(), delay_left, taken: 0, given: 0 }
    }

    /// It gives the second number of samples each time that it has taken the first, and half as many the first time.
    /// Both are 1 between equal rates, where nothing is held back.
    pub fn block_samples(&self) -> [usize; 2] {
        self.filter.as_ref().map_or([1, 1], |filter| [filter.input_frames_next(), filter.output_frames_next()])
    }

    /// Takes more input, and appends to `output` what is ready.
    pub fn push(&mut self, mut input: &[f32], output: &mut Vec<f32>) {
        let Some(filter) = &mut self.filter else { return output.extend_from_slice(input) };
        let (block_in, block_out) = (filter.input_frames_next(), filter.output_frames_next());
        self.taken += input.len() as u64;
        while !input.is_empty() {
            let (head, rest) = input.split_at(input.len().min(block_in - self.waiting.len()));
            self.waiting.extend_from_slice(head);
            input = rest;
            if self.waiting.len() == block_in {
                let start = output.len();
                output.resize(start + block_out, 0.0);
                let from = InterleavedSlice::new(&self.waiting, 1, block_in).expect("one block");
                let mut to = InterleavedSlice::new_mut(&mut output[start..], 1, block_out).expect("one block");
                filter.process_into_buffer(&from, &mut to, None).expect("the blocks have the filter's sizes");
                self.waiting.clear();
                output.drain(start..start + std::mem::take(&mut self.delay_left));
                self.given += (output.len() - start) as u64;
            }
        }
    }

    /// Ends the input, and appends the rest, so that the whole output has [`resampled_len`] samples.
    pub fn finish(mut self, output: &mut Vec<f32>) {
        let wanted = resampled_len(self.taken, self.from_hz, self.to_hz);
        while self.given < wanted {
            self.push(&[0.0; 256], output);
        }
        output.truncate(output.len() - (self.given - wanted) as usize);
    }
}

/// How many samples `samples` become: their duration at the new rate, rounded up.
pub fn resampled_len(samples: u64, from_hz: u32, to_hz: u32) -> u64 {
    u64::try_from((u128::from(samples) * u128::from(to_hz)).div_ceil(u128::from(from_hz))).unwrap_or(u64::MAX)
}

/// Resamples a whole signal. See [`Resampler`].
pub fn resample(samples: &[f32], from_hz: u32, to_hz: u32) -> Vec<f32> {
    let mut resampler = Resampler::new(from_hz, to_hz);
    let mut output = Vec::new();
    resampler.push(samples, &mut output);
    resampler.finish(&mut output);
    output
}
