//! The noise of an example: recordings, babble and synthetic sounds.

use anyhow::Result;
use auricle_corpus::{Shuffle, Table};
use auricle_signal::passband::Passband;
use auricle_signal::random::{self, RngExt, Stream};
use auricle_signal::{filter, mix, noise, speed};

use crate::{MixSettings, synthetic};

/// Recordings that are shifted in pitch, and those that are played backwards. Both make new sounds of a few.
const SHIFTED_SHARE: f32 = 0.5;
const REVERSED_SHARE: f32 = 0.2;

/// A table, and the order in which its rows are drawn.
pub struct Rows<'a> {
    pub table: &'a Table,
    pub order: Shuffle,
}

impl Rows<'_> {
    /// `length` samples of the row at `position`, from anywhere in it and round to its start as often as needed.
    fn looped(&self, rng: &mut Stream, position: u64, length: usize) -> Result<Vec<f32>> {
        let row = self.order.at(position);
        let available = self.table.entry(row).length_samples;
        let start = rng.random_range(0..available);
        let read = |range| self.table.excerpt(row, range).map(|excerpt| excerpt.samples);
        if length >= available {
            return Ok(mix::looped(&read(0..available)?, start, length));
        }
        let mut samples = read(start..available.min(start + length))?;
        if samples.len() < length {
            samples.extend(read(0..length - samples.len())?);
        }
        Ok(samples)
    }
}

/// What the noise of the example at `position` is drawn from.
pub struct Noises<'a> {
    pub settings: &'a MixSettings,
    pub recordings: &'a Rows<'a>,
    pub talkers: &'a Rows<'a>,
    pub sample_rate: u32,
    pub position: u64,
}

impl Noises<'_> {
    /// Adds noise within `band` to `samples`, at an SNR that is drawn for speech of this power.
    pub fn add(&self, rng: &mut Stream, samples: &mut [f32], band: &Passband, speech_power: f32) -> Result<()> {
        let settings = self.settings;
        if random::chance(rng, settings.clean_share) {
            return Ok(());
        }
        let mut noise = self.one(rng, 2 * self.position, samples.len())?;
        if random::chance(rng, settings.second_noise_share) {
            let second = self.one(rng, 2 * self.position + 1, samples.len())?;
            let gain = mix::gain_for(mix::power(&second), mix::power(&noise), random::between(rng, [-15.0, 0.0]));
            mix::add(&mut noise, &second, gain);
        }
        filter::apply(filter::random_equalizer(rng, self.sample_rate, 2.0 * settings.equalizer_db), &mut noise);
        band.apply(&mut noise);
        let limits_db =
            if random::chance(rng, settings.high_snr_share) { settings.high_snr_db } else { settings.snr_db };
        let snr_db = random::between(rng, limits_db);
        mix::add(samples, &noise, mix::gain_for(mix::power(&noise), speech_power, -snr_db));
        Ok(())
    }

    fn one(&self, rng: &mut Stream, recording_position: u64, length: usize) -> Result<Vec<f32>> {
        let mut draw = rng.random::<f32>();
        let mut drawn = |share: f32| {
            draw -= share;
            draw < 0.0
        };
        if drawn(self.settings.babble_share) {
            self.babble(rng, length)
        } else if drawn(self.settings.music_share) {
            Ok(synthetic::music(rng, length, self.sample_rate))
        } else if drawn(self.settings.machine_share) {
            Ok(synthetic::machine(rng, length, self.sample_rate))
        } else if drawn(self.settings.coloured_share) || self.recordings.table.is_empty() {
            Ok(self.coloured(rng, length))
        } else {
            self.recording(rng, recording_position, length)
        }
    }

    fn coloured(&self, rng: &mut Stream, length: usize) -> Vec<f32> {
        let exponent = random::between(rng, [-0.5, 2.0]);
        let mut noise = noise::coloured(rng, length, exponent);
        let period_s = random::log_between(rng, [0.05, 2.0]);
        let depth_db = random::between(rng, [-6.0, 9.0]).max(0.0);
        noise::modulate(rng, &mut noise, (period_s * self.sample_rate as f32) as usize, depth_db);
        noise
    }

    fn recording(&self, rng: &mut Stream, position: u64, length: usize) -> Result<Vec<f32>> {
        let octaves = if random::chance(rng, SHIFTED_SHARE) { self.settings.noise_shift_octaves } else { 0.0 };
        let ratio = random::between(rng, [-octaves, octaves]).exp2();
        let needed = (length as f32 * ratio).ceil() as usize + 1;
        let mut noise = speed::change(&self.recordings.looped(rng, position, needed)?, ratio);
        noise.truncate(length);
        if random::chance(rng, REVERSED_SHARE) {
            noise.reverse();
        }
        Ok(noise)
    }

    /// Talkers from just ahead in the speech's order, whose audio is in the cache anyway.
    fn babble(&self, rng: &mut Stream, length: usize) -> Result<Vec<f32>> {
        let mut babble = vec![0.0; length];
        for ahead in 1..=rng.random_range(5..=10) {
            let voice = self.talkers.looped(rng, self.position + ahead, length)?;
            mix::add(&mut babble, &voice, mix::gain_for(mix::power(&voice), 1.0, random::between(rng, [-4.0, 0.0])));
        }
        Ok(babble)
    }
}
