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
/// A channel that correlates so with the first is inverted. Two such channels lose 6 dB more than unrelated ones.
const INVERTED_CORRELATION: f64 = -0.75;
/// Channels are averaged in stretches of this many frames, so that an inverted one is known from its first sample.
const STRETCH_FRAMES: usize = 16_384;

/// How several channels become one.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Channel {
    /// Their mean. One that is inverted against the first is turned over, so that they do not cancel.
    #[default]
    Average,
    /// One of them, counted from 0.
    Only(usize),
}

/// What has been seen of one channel.
#[derive(Clone, Copy, Default)]
struct Watch {
    /// The last sample, and how often it has come in a row at full scale.
    last: f32,
    run: u64,
    energy: f64,
    product_with_first: f64,
}

/// Makes one channel of a stream.
#[derive(Default)]
pub struct Mixdown {
    channels: usize,
    first: usize,
    /// One for each channel that is used.
    watches: Vec<Watch>,
    /// Finite frames of those channels that wait for their stretch to fill.
    stretch: Vec<f32>,
    output: Vec<f32>,
    samples: u64,
    non_finite: u64,
    clipped: u64,
    energy_of_plain_mean: f64,
}

impl Mixdown {
    /// Fails only for a channel that the stream lacks.
    pub fn new(channels: usize, channel: Channel) -> Result<Self, Cause> {
        let (first, used) = match channel {
            Channel::Average => (0, channels),
            Channel::Only(wanted) if wanted < channels => (wanted, 1),
            Channel::Only(wanted) => return Err(Cause::NoSuchChannel { wanted, channels }),
        };
        Ok(Self { channels, first, watches: vec![Watch::default(); used], ..Self::default() })
    }

    /// Turns interleaved frames into finite samples. An average is held back until its stretch is full.
    pub fn mix(&mut self, block: &[f32]) -> &[f32] {
        let used = self.watches.len();
        self.output.clear();
        self.samples += (block.len() / self.channels * used) as u64;
        if self.channels == 1 && block.iter().fold(true, |quiet, sample| quiet & (sample.abs() < FULL_SCALE)) {
            self.watches[0] = Watch::default();
            self.output.extend_from_slice(block);
            return &self.output;
        }
        for frame in block.chunks_exact(self.channels) {
            self.watch(&frame[self.first..][..used]);
            if self.stretch.len() == STRETCH_FRAMES * used {
                self.average_stretch();
            }
        }
        if used == 1 {
            self.output.append(&mut self.stretch);
        }
        &self.output
    }

    /// The samples that were held back.
    pub fn finish(&mut self) -> &[f32] {
        self.output.clear();
        self.average_stretch();
        &self.output
    }

    fn watch(&mut self, frame: &[f32]) {
        let start = self.stretch.len();
        let mut sum = 0.0;
        for (&sample, watch) in frame.iter().zip(&mut self.watches) {
            let is_sound = sample.abs() <= LARGEST_SAMPLE;
            self.non_finite += u64::from(!is_sound);
            let sample = if is_sound { sample } else { 0.0 };
            let flat = sample == watch.last && (FULL_SCALE..=1.0).contains(&sample.abs());
            watch.last = sample;
            watch.run = if flat { watch.run + 1 } else { 1 };
            if watch.run >= CLIPPED_RUN {
                self.clipped += if watch.run == CLIPPED_RUN { CLIPPED_RUN } else { 1 };
            }
            self.stretch.push(sample);
            watch.energy += f64::from(sample).powi(2);
            watch.product_with_first += f64::from(sample) * f64::from(self.stretch[start]);
            sum += f64::from(sample);
        }
        self.energy_of_plain_mean += (sum / frame.len() as f64).powi(2);
    }

    fn average_stretch(&mut self) {
        let first_energy = self.watches[0].energy;
        let sign = |watch: &Watch| {
            let is_inverted = watch.product_with_first < INVERTED_CORRELATION * (first_energy * watch.energy).sqrt();
            if is_inverted { -1.0 } else { 1.0 }
        };
        let signs: Vec<f64> = self.watches.iter().map(sign).collect();
        for frame in self.stretch.chunks_exact(signs.len()) {
            let sum: f64 = frame.iter().zip(&signs).map(|(&sample, sign)| f64::from(sample) * sign).sum();
            self.output.push((sum / signs.len() as f64) as f32);
        }
        self.stretch.clear();
    }

    pub(crate) fn notes(&self) -> impl Iterator<Item = Note> {
        let share = |count: u64| count as f64 / self.samples as f64;
        let used = self.watches.len() as f64;
        let energy: f64 = self.watches.iter().map(|watch| watch.energy).sum();
        let loss_db = (10.0 * (energy / used / self.energy_of_plain_mean).log10()).min(120.0);
        let cancels = used > 1.0 && energy > 0.0 && loss_db > 10.0 * used.log10() + CANCELLING_DB;
        [
            (self.non_finite > 0).then(|| Note::NonFinite { share: share(self.non_finite) }),
            (share(self.clipped) > CLIPPED_SHARE).then(|| Note::Clipped { share: share(self.clipped) }),
            cancels.then_some(Note::Cancelling { loss_db }),
        ]
        .into_iter()
        .flatten()
    }
}
