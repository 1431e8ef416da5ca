//! Several channels to one, watching for what is doubtful in the samples.

use crate::{Cause, Note};

/// Float files scaled like 16-bit integers stay below this. Anything larger is garbage, and overflows when squared.
const LARGEST_SAMPLE: f32 = 1e6;
/// A-law and µ-law reach only 0.98 of full scale.
const FULL_SCALE: f32 = 0.98;
/// So many equal samples at full scale are a flat top and not a peak.
const CLIPPED_RUN: u64 = 3;
const CLIPPED_SHARE: f64 = 1e-3;
/// How much more than unrelated channels would lose in an average counts as cancelling.
const CANCELLING_DB: f64 = 6.0;

/// How several channels become one.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Channel {
    /// Their mean.
    #[default]
    Average,
    /// One of them, counted from 0.
    Only(usize),
}

/// The last sample of a channel, and how often it has come in a row at full scale.
#[derive(Clone, Copy, Default)]
struct Run {
    sample: f32,
    length: u64,
}

pub(crate) struct Mixdown {
    channels: usize,
    first: usize,
    runs: Vec<Run>,
    output: Vec<f32>,
    samples: u64,
    non_finite: u64,
    clipped: u64,
    energy_in: f64,
    energy_out: f64,
}

impl Mixdown {
    pub(crate) fn new(channels: usize, channel: Channel) -> Result<Self, Cause> {
        let (first, used) = match channel {
            Channel::Average => (0, channels),
            Channel::Only(wanted) if wanted < channels => (wanted, 1),
            Channel::Only(wanted) => return Err(Cause::NoSuchChannel { wanted, channels }),
        };
        let runs = vec![Run::default(); used];
        let output = Vec::new();
        Ok(Self {
            channels,
            first,
            runs,
            output,
            samples: 0,
            non_finite: 0,
            clipped: 0,
            energy_in: 0.0,
            energy_out: 0.0,
        })
    }

    /// Turns interleaved frames into finite samples.
    pub(crate) fn mix(&mut self, block: &[f32]) -> &[f32] {
        let used = self.runs.len();
        self.output.clear();
        self.samples += (block.len() / self.channels * used) as u64;
        if self.channels == 1 && block.iter().fold(true, |quiet, sample| quiet & (sample.abs() < FULL_SCALE)) {
            self.runs[0] = Run::default();
            self.output.extend_from_slice(block);
            return &self.output;
        }
        for frame in block.chunks_exact(self.channels) {
            let mut sum = 0.0;
            for (&sample, run) in frame[self.first..].iter().zip(&mut self.runs) {
                if !sample.is_finite() || sample.abs() > LARGEST_SAMPLE {
                    self.non_finite += 1;
                    continue;
                }
                let flat = sample == run.sample && (FULL_SCALE..=1.0).contains(&sample.abs());
                *run = Run { sample, length: if flat { run.length + 1 } else { 1 } };
                if run.length >= CLIPPED_RUN {
                    self.clipped += if run.length == CLIPPED_RUN { CLIPPED_RUN } else { 1 };
                }
                sum += f64::from(sample);
                self.energy_in += f64::from(sample).powi(2);
            }
            let mean = sum / used as f64;
            self.energy_out += mean * mean;
            self.output.push(mean as f32);
        }
        &self.output
    }

    pub(crate) fn notes(&self) -> impl Iterator<Item = Note> {
        let share = |count: u64| count as f64 / self.samples as f64;
        let used = self.runs.len() as f64;
        let loss_db = (10.0 * (self.energy_in / used / self.energy_out).log10()).min(120.0);
        let cancels = self.energy_in > 0.0 && loss_db > 10.0 * used.log10() + CANCELLING_DB;
        [
            (self.non_finite > 0).then(|| Note::NonFinite { share: share(self.non_finite) }),
            (share(self.clipped) > CLIPPED_SHARE).then(|| Note::Clipped { share: share(self.clipped) }),
            cancels.then_some(Note::Cancelling { loss_db }),
        ]
        .into_iter()
        .flatten()
    }
}
