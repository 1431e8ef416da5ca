//! Pairs of clean and noisy speech.

use std::ops::Range;

use anyhow::{Result, ensure};
use auricle_corpus::{Dataset, Part, Shuffle};
use auricle_signal::random::{self, RngExt, Stream};
use auricle_signal::{mix, speed};

use crate::noises::{Noises, Rows};
use crate::plan::Plan;
use crate::{Band, MixSettings, Targets, Use};

/// Where the noise starts late: the examples whose speech is missing until then too, as when a line opens.
const SILENT_OPENING_SHARE: f32 = 0.6;

/// Clean speech and its noisy version, equally long and aligned.
#[derive(Clone, Debug, PartialEq)]
pub struct Example {
    /// The utterance that it comes from.
    pub id: String,
    /// The target.
    pub clean: Vec<f32>,
    /// The input.
    pub noisy: Vec<f32>,
    /// The rate of the recording that it imitates. Its samples are at the dataset's rate, which may be higher.
    pub rate_hz: u32,
}

/// Makes examples from a dataset's training speech, noise and rooms. Threads may share it.
pub struct Mixer<'a> {
    dataset: &'a Dataset,
    settings: MixSettings,
    seed: u64,
    length_samples: usize,
    targets: Targets,
    speech: Rows<'a>,
    noise: Rows<'a>,
}

impl<'a> Mixer<'a> {
    /// An epoch draws from each clean recording in proportion to its length.
    pub fn new(dataset: &'a Dataset, settings: &MixSettings, seed: u64) -> Result<Self> {
        Self::for_use(dataset, settings, seed, Use::Answer)
    }

    pub(crate) fn for_use(dataset: &'a Dataset, settings: &MixSettings, seed: u64, purpose: Use) -> Result<Self> {
        let all_speech = dataset.table(Part::Train).len();
        ensure!(all_speech > 0, "{} has no training speech", dataset.dir().display());
        let targets = Targets::judge(dataset, Part::Train, settings, purpose)?;
        let noisy_rows = all_speech - targets.rows().len();
        if noisy_rows > 0 {
            auricle_stage::note!(
                "left out {noisy_rows} of {all_speech} training utterances, whose background is too loud"
            );
        }
        let length_samples = (settings.length_s * dataset.sample_rate() as f32) as usize;
        let rows = |part, name, is_used: &dyn Fn(usize) -> bool| {
            let table = dataset.table(part);
            let lengths = (0..table.len()).map(|row| if is_used(row) { table.entry(row).length_samples } else { 0 });
            let visits = |samples: usize| samples.div_ceil(length_samples);
            Rows { table, order: Shuffle::of_lengths(lengths, random::hash(seed, "order", name), visits) }
        };
        Ok(Self {
            dataset,
            settings: if dataset.summary().paired { settings.for_pairs() } else { settings.clone() },
            seed,
            length_samples,
            speech: rows(Part::Train, "speech", &|row| targets.band_of(row).is_some()),
            noise: rows(Part::Noise, "noise", &|_| true),
            targets,
        })
    }

    /// The length of the longest example. One from a shorter utterance is shorter.
    pub fn length_samples(&self) -> usize {
        self.length_samples
    }

    /// The positions in one pass over the speech.
    pub fn epoch_len(&self) -> u64 {
        self.speech.order.epoch_len()
    }

    /// The band outside which its examples teach nothing.
    pub fn band(&self) -> Band {
        self.targets.band()
    }

    /// The example at `position`. A recorded pair keeps its own noise, and both its sides change alike.
    pub fn example(&self, position: u64) -> Result<Example> {
        let sample_rate = self.dataset.sample_rate();
        let rng = &mut random::stream(self.seed, "example", position);
        let (row, plan) = self.plan(rng, position)?;
        let entry = self.speech.table.entry(row);

        let wanted = (self.length_samples as f32 * plan.speed / plan.voice.slowness()).ceil() as usize;
        let excerpt = self.speech.table.excerpt(row, crop(rng, entry.length_samples, wanted))?;
        let mut clean = speed::change(&excerpt.samples, plan.speed);
        let mut recorded = excerpt.noisy.as_ref().map(|noisy| speed::change(noisy, plan.speed));
        plan.voice.apply(rng, sample_rate, &mut clean, recorded.as_mut());
        clean.truncate(self.length_samples);
        let power_left = plan.colour(&mut clean);
        let mut noisy = match recorded {
            Some(mut noisy) => {
                noisy.truncate(self.length_samples);
                plan.colour_pair(&mut noisy);
                noisy
            }
            None => clean.clone(),
        };
        if let Some(room) = &plan.room {
            clean = room.apply_early(&clean);
            noisy = room.apply(&noisy);
        }

        // A crop that falls in a pause must not set the level, or its hiss would be taken for speech.
        let speech_power = mix::power(&clean).max(0.1 * power_left.min(1.0) * excerpt.row_power);
        let noise_start = (plan.noise_start * noisy.len() as f32) as usize;
        if excerpt.noisy.is_some() || random::chance(rng, SILENT_OPENING_SHARE) {
            clean[..noise_start].fill(0.0);
            noisy[..noise_start].fill(0.0);
        }
        if excerpt.noisy.is_none() {
            self.noises(position).add(rng, &mut noisy[noise_start..], &plan.noise_band, speech_power)?;
        }
        plan.finish(&mut clean, &mut noisy, speech_power, sample_rate);
        Ok(Example { id: entry.id.into(), clean, noisy, rate_hz: plan.line.rate_hz })
    }

    /// The row of the training speech at `position`, and what is to become of it.
    pub(crate) fn plan(&self, rng: &mut Stream, position: u64) -> Result<(usize, Plan)> {
        let row = self.speech.order.at(position);
        let band = self.targets.band_of(row).expect("the order visits only rows that may be used");
        Ok((row, Plan::draw(rng, &self.settings, band, self.dataset.table(Part::Room), self.dataset.sample_rate())?))
    }

    pub(crate) fn noises(&self, position: u64) -> Noises<'_> {
        Noises {
            settings: &self.settings,
            recordings: &self.noise,
            talkers: &self.speech,
            sample_rate: self.dataset.sample_rate(),
            position,
        }
    }
}

/// A random stretch of `wanted` samples, or all there is.
pub fn crop(rng: &mut Stream, available: usize, wanted: usize) -> Range<usize> {
    let start = rng.random_range(0..=available.saturating_sub(wanted));
    start..(start + wanted).min(available)
}
