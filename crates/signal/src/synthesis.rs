//! The inverse STFT as a stream, by weighted overlap-add.

use std::sync::Arc;

use realfft::ComplexToReal;

use crate::Complex32;

/// The floor of the summed squared windows, where the inverse would otherwise divide by zero.
pub const MIN_OVERLAP: f32 = 1e-11;

/// Takes a signal's frames in order, and gives each sample as soon as no later frame overlaps it.
pub struct Synthesis {
    hop_samples: usize,
    window: Vec<f32>,
    plan: Arc<dyn ComplexToReal<f32>>,
    bins: Vec<Complex32>,
    scratch: Vec<Complex32>,
    frame: Vec<f32>,
    /// From the next frame's start on: the windowed frames so far, and their squared windows.
    sums: Vec<[f32; 2]>,
    /// How many of the coming samples lie before the signal.
    lead_samples: usize,
}

impl Synthesis {
    pub(crate) fn new(
        hop_samples: usize,
        lead_samples: usize,
        window: Vec<f32>,
        plan: Arc<dyn ComplexToReal<f32>>,
    ) -> Self {
        Self {
            hop_samples,
            window,
            bins: plan.make_input_vec(),
            scratch: plan.make_scratch_vec(),
            frame: plan.make_output_vec(),
            sums: vec![[0.0; 2]; plan.len() + hop_samples],
            lead_samples,
            plan,
        }
    }

    /// Adds a frame, and appends the samples that it completes.
    pub fn push(&mut self, bins: &[Complex32], output: &mut Vec<f32>) {
        let size = self.frame.len();
        self.bins.copy_from_slice(bins);
        // A real signal has no imaginary part at 0 Hz or at the Nyquist rate.
        self.bins[0].im = 0.0;
        if size.is_multiple_of(2) {
            self.bins[size / 2].im = 0.0;
        }
        self.plan
            .process_with_scratch(&mut self.bins, &mut self.frame, &mut self.scratch)
            .expect("the plan made the buffers");
        for ([sum, weight], (x, w)) in self.sums.iter_mut().zip(self.frame.iter().zip(&self.window)) {
            *sum += x * w / size as f32;
            *weight += w * w;
        }
        self.give(self.hop_samples, output);
    }

    /// Appends what the last frames left.
    pub fn finish(mut self, output: &mut Vec<f32>) {
        self.give(self.frame.len(), output);
    }

    fn give(&mut self, count: usize, output: &mut Vec<f32>) {
        let (skipped, length) = (self.lead_samples.min(count), self.sums.len());
        self.lead_samples -= skipped;
        output.extend(self.sums.drain(..count).skip(skipped).map(|[sum, weight]| sum / weight.max(MIN_OVERLAP)));
        self.sums.resize(length, [0.0; 2]);
    }
}
