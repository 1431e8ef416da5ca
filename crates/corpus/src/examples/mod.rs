//! Training examples, mixed afresh. Each is a pure function of the seed, the dataset and its position.

mod settings;
mod synthetic;

use std::ops::Range;

use anyhow::{Result, ensure};
use auricle_signal::random::{self, RngExt, Stream};
use auricle_signal::room::Room;
use auricle_signal::{filter, mix, noise, speed};

pub use settings::MixSettings;
pub(crate) use settings::check_limits;

use crate::{Dataset, Part, Shuffle, Table};

/// Recordings that are shifted in pitch, and those that are played backwards. Both make new sounds of a few.
const SHIFTED_SHARE: f32 = 0.5;
const REVERSED_SHARE: f32 = 0.2;

/// Clean speech and its noisy version, equally long and aligned.
#[derive(Clone, Debug, PartialEq)]
pub struct Example {
    /// The utterance that it comes from.
    pub id: String,
    /// The target.
    pub clean: Vec<f32>,
    /// The input.
    pub noisy: Vec<f32>,
}

/// Makes examples from a dataset's training speech and noise. Threads may share it.
pub struct Mixer<'a> {
    settings: MixSettings,
    seed: u64,
    sample_rate: u32,
    length_samples: usize,
    speech: (&'a Table, Shuffle),
    noise: (&'a Table, Shuffle),
}

impl<'a> Mixer<'a> {
    /// An epoch draws from each recording in proportion to its length.
    pub fn new(dataset: &'a Dataset, settings: &MixSettings, seed: u64) -> Result<Self> {
        ensure!(!dataset.table(Part::Train).is_empty(), "{} has no training speech", dataset.dir().display());
        let length_samples = (settings.length_s * dataset.sample_rate() as f32) as usize;
        let shuffled = |part, name| {
            let table = dataset.table(part);
            (table, Shuffle::new(table, random::hash(seed, "order", name), |samples| samples.div_ceil(length_samples)))
        };
        let (speech, noise) = (shuffled(Part::Train, "speech"), shuffled(Part::Noise, "noise"));
        Ok(Self { settings: settings.clone(), seed, sample_rate: dataset.sample_rate(), length_samples, speech, noise })
    }

    /// The length of the longest example. One from a shorter utterance is shorter.
    pub fn length_samples(&self) -> usize {
        self.length_samples
    }

    /// The positions in one pass over the speech.
    pub fn epoch_len(&self) -> u64 {
        self.speech.1.epoch_len()
    }

    /// The row of the training speech that the example at `position` comes from.
    pub fn speech_row(&self, position: u64) -> usize {
        self.speech.1.at(position)
    }

    /// The example at `position`. A recorded pair keeps its own noise and room, and both its sides change alike.
    pub fn example(&self, position: u64) -> Result<Example> {
        let rng = &mut random::stream(self.seed, "example", position);
        let utterance = self.speech.0.read(self.speech.1.at(position))?;
        let ratio = self.speed_ratio(rng);
        let crop = crop(rng, utterance.samples.len(), (self.length_samples as f32 * ratio).ceil() as usize);
        let equalizer = filter::random_equalizer(rng, self.sample_rate, self.settings.equalizer_db);
        let changed = |samples: &[f32]| {
            let mut samples = at_speed(&samples[crop.clone()], ratio, self.length_samples);
            filter::apply(equalizer, &mut samples);
            samples
        };
        let mut clean = changed(&utterance.samples);
        let mut noisy = utterance.noisy.as_deref().map_or_else(|| clean.clone(), changed);
        if utterance.noisy.is_none()
            && let Some(room) = self.room(rng)
        {
            (clean, noisy) = (room.apply_early(&clean), room.apply(&clean));
        }
        // A crop that falls in a pause must not set the level, or its hiss would be taken for speech.
        let speech_power = mix::power(&clean).max(0.1 * mix::power(&utterance.samples));
        if utterance.noisy.is_none() {
            self.add_noise(rng, position, &mut noisy, speech_power)?;
        }
        let gain = self.level_gain(rng, speech_power);
        mix::scale(&mut clean, gain);
        mix::scale(&mut noisy, gain);
        mix::limit_peak(&mut clean, &mut noisy);
        Ok(Example { id: utterance.id.clone(), clean, noisy })
    }

    /// A ratio within `speed_change` of one.
    pub fn speed_ratio(&self, rng: &mut Stream) -> f32 {
        1.0 + random::between(rng, [-self.settings.speed_change, self.settings.speed_change])
    }

    /// The gain that takes speech of this power to a level within `level_db`.
    pub fn level_gain(&self, rng: &mut Stream, speech_power: f32) -> f32 {
        mix::gain_for(speech_power, 1.0, random::between(rng, self.settings.level_db))
    }

    /// A room, for `room_share` of the calls.
    pub fn room(&self, rng: &mut Stream) -> Option<Room> {
        random::chance(rng, self.settings.room_share).then(|| {
            let (rt60_s, direct_db) = (random::between(rng, self.settings.rt60_s), random::between(rng, [-2.0, 12.0]));
            Room::simulate(rng, self.sample_rate, rt60_s, direct_db)
        })
    }

    /// Adds the noise of the example at `position`, at an SNR within `snr_db` for speech of this power.
    pub fn add_noise(&self, rng: &mut Stream, position: u64, samples: &mut [f32], speech_power: f32) -> Result<()> {
        if random::chance(rng, self.settings.clean_share) {
            return Ok(());
        }
        let mut noise = self.one_noise(rng, position, 2 * position, samples.len())?;
        if random::chance(rng, self.settings.second_noise_share) {
            let second = self.one_noise(rng, position, 2 * position + 1, samples.len())?;
            let gain = mix::gain_for(mix::power(&second), mix::power(&noise), random::between(rng, [-15.0, 0.0]));
            mix::add(&mut noise, &second, gain);
        }
        filter::apply(filter::random_equalizer(rng, self.sample_rate, 2.0 * self.settings.equalizer_db), &mut noise);
        mix::add(
            samples,
            &noise,
            mix::gain_for(mix::power(&noise), speech_power, -random::between(rng, self.settings.snr_db)),
        );
        Ok(())
    }

    fn one_noise(&self, rng: &mut Stream, position: u64, noise_position: u64, length: usize) -> Result<Vec<f32>> {
        let (settings, mut draw) = (&self.settings, rng.random::<f32>());
        let mut drawn = |share: f32| {
            draw -= share;
            draw < 0.0
        };
        if drawn(settings.babble_share) {
            return self.babble(rng, position, length);
        }
        if drawn(settings.music_share) {
            return Ok(synthetic::music(rng, length, self.sample_rate));
        }
        if drawn(settings.machine_share) {
            return Ok(synthetic::machine(rng, length, self.sample_rate));
        }
        if drawn(settings.coloured_share) || self.noise.0.is_empty() {
            let exponent = random::between(rng, [-0.5, 2.0]);
            let mut noise = noise::coloured(rng, length, exponent);
            let (period_s, depth_db) =
                (random::log_between(rng, [0.05, 2.0]), random::between(rng, [-6.0, 9.0]).max(0.0));
            noise::modulate(rng, &mut noise, (period_s * self.sample_rate as f32) as usize, depth_db);
            return Ok(noise);
        }
        let recording = self.noise.0.read(self.noise.1.at(noise_position))?;
        let octaves = if random::chance(rng, SHIFTED_SHARE) { settings.noise_shift_octaves } else { 0.0 };
        let ratio = random::between(rng, [-octaves, octaves]).exp2();
        let (start, needed) =
            (rng.random_range(0..recording.samples.len()), (length as f32 * ratio).ceil() as usize + 1);
        let mut noise = at_speed(&mix::looped(&recording.samples, start, needed), ratio, length);
        if random::chance(rng, REVERSED_SHARE) {
            noise.reverse();
        }
        Ok(noise)
    }

    /// Talkers from just ahead in the speech's order, whose audio is in the cache anyway.
    fn babble(&self, rng: &mut Stream, position: u64, length: usize) -> Result<Vec<f32>> {
        let mut babble = vec![0.0; length];
        for ahead in 1..=rng.random_range(5..=10) {
            let talker = self.speech.0.read(self.speech.1.at(position + ahead))?;
            let voice = mix::looped(&talker.samples, rng.random_range(0..talker.samples.len()), length);
            mix::add(&mut babble, &voice, mix::gain_for(mix::power(&voice), 1.0, random::between(rng, [-4.0, 0.0])));
        }
        Ok(babble)
    }
}

/// A random stretch of `wanted` samples, or all there is.
pub fn crop(rng: &mut Stream, available: usize, wanted: usize) -> Range<usize> {
    let start = rng.random_range(0..=available.saturating_sub(wanted));
    start..(start + wanted).min(available)
}

/// `samples` at `ratio` times the speed, cut to at most `length`.
pub fn at_speed(samples: &[f32], ratio: f32, length: usize) -> Vec<f32> {
    let mut changed = if ratio == 1.0 { samples.to_vec() } else { speed::change(samples, ratio) };
    changed.truncate(length);
    changed
}
