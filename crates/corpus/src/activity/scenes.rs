//! Training scenes, made afresh. Each is a pure function of the seed, the dataset and its position.

use std::sync::Arc;

use anyhow::Result;
use auricle_signal::filter::{self, Biquad};
use auricle_signal::mix;
use auricle_signal::random::{self, RngExt, Stream};

use super::scene::own_noise;
use super::timeline::Timeline;
use super::{Activity, Scene, SceneSettings};
use crate::cache::Cache;
use crate::examples::Mixer;
use crate::{Dataset, Part, Table, Utterance};

/// The rows whose labels are kept, since a row is visited many times.
const LABELS_KEPT: usize = 20_000;

/// The other scenes start at any sample of the speech, as a stream that is joined late does.
const OPENING_PAUSE_SHARE: f32 = 0.5;

/// Makes scenes from a dataset's training speech and noise. Threads may share it.
pub struct Scenes<'a> {
    settings: SceneSettings,
    seed: u64,
    sample_rate: u32,
    speech: &'a Table,
    mixer: Mixer<'a>,
    /// Each row's labels, and the power of its speech.
    labels: Cache<usize, (Activity, f32)>,
}

impl<'a> Scenes<'a> {
    /// An epoch has about as much audio as the training speech.
    pub fn new(dataset: &'a Dataset, settings: &SceneSettings, seed: u64) -> Result<Self> {
        Ok(Self {
            mixer: Mixer::new(dataset, &settings.mix, seed)?,
            settings: settings.clone(),
            seed,
            sample_rate: dataset.sample_rate(),
            speech: dataset.table(Part::Train),
            labels: Cache::new(LABELS_KEPT),
        })
    }

    /// The positions in one pass over the speech.
    pub fn epoch_len(&self) -> u64 {
        self.mixer.epoch_len()
    }

    /// The scene at `position`. All have the same length. A recorded pair keeps its own noise.
    pub fn scene(&self, position: u64) -> Result<Scene> {
        let (rng, row) = (&mut random::stream(self.seed, "scene", position), self.mixer.speech_row(position));
        let utterance = self.speech.read(row)?;
        let (labels, speech_power) = &*self.labels.get_or_load(row, || {
            let labels = Activity::of(&utterance, self.sample_rate);
            let speech_power = labels.speech_power(&utterance.samples);
            anyhow::Ok((Arc::new((labels, speech_power)), 1))
        })?;
        let (mut samples, activity) = self.arrange(rng, &utterance, labels);
        filter::apply(filter::random_equalizer(rng, self.sample_rate, self.settings.mix.equalizer_db), &mut samples);
        if let Some(room) = self.mixer.room(rng) {
            samples = room.apply(&samples);
        }
        let length = samples.len();
        let noise = match own_noise(&utterance) {
            Some(noise) => mix::looped(&noise, rng.random_range(0..noise.len()), length),
            None => self.changing_noise(rng, position, length, *speech_power)?,
        };
        mix::add(&mut samples, &noise, 1.0);
        if random::chance(rng, self.settings.telephone_share) {
            self.telephone(rng, &mut samples);
        }
        mix::scale(&mut samples, self.mixer.level_gain(rng, *speech_power));
        mix::limit_peak(&mut [], &mut samples);
        Ok(Scene { id: utterance.id.clone(), samples, activity, snr_db: None })
    }

    /// The clean track: turns of the utterance, which starts again if it ends, with pauses between them.
    fn arrange(&self, rng: &mut Stream, utterance: &Utterance, labels: &Activity) -> (Vec<f32>, Activity) {
        let (settings, length, available) = (&self.settings, self.mixer.length_samples(), utterance.samples.len());
        let mut timeline = Timeline::new(&utterance.samples, labels, self.sample_rate);
        if random::chance(rng, settings.noise_only_share) {
            return timeline.finish(length);
        }
        let (ratio, mut start) = (self.mixer.speed_ratio(rng), rng.random_range(0..available));
        if random::chance(rng, OPENING_PAUSE_SHARE) {
            timeline.pause(random::between(rng, [0.0, settings.pause_s[1].min(settings.mix.length_s)]));
            start = labels.cuts().take_while(|&cut| cut <= start).last().unwrap_or(0);
        }
        while timeline.len() < length {
            let end = timeline.turn_end(rng, start, settings.pause_share);
            let needed = ((length - timeline.len()) as f32 * ratio) as usize + 1;
            let gain = mix::db_to_gain(random::between(rng, [-settings.turn_level_db, settings.turn_level_db]));
            timeline.turn(start..end.min(start + needed), ratio, gain);
            timeline.pause(random::log_between(rng, settings.pause_s));
            start = end % available;
        }
        timeline.finish(length)
    }

    fn changing_noise(&self, rng: &mut Stream, position: u64, length: usize, speech_power: f32) -> Result<Vec<f32>> {
        if !random::chance(rng, self.settings.noise_change_share) {
            return self.noise(rng, position, length, speech_power);
        }
        let first = rng.random_range(1..length);
        let mut noise = self.noise(rng, position, first, speech_power)?;
        noise.extend(self.noise(rng, position + 1, length - first, speech_power)?);
        Ok(noise)
    }

    fn noise(&self, rng: &mut Stream, position: u64, length: usize, speech_power: f32) -> Result<Vec<f32>> {
        let mut noise = vec![0.0; length];
        self.mixer.add_noise(rng, position, &mut noise, speech_power)?;
        Ok(noise)
    }

    fn telephone(&self, rng: &mut Stream, samples: &mut [f32]) {
        let mut edge = |limits_hz| (random::between(rng, limits_hz) / self.sample_rate as f32).min(0.47);
        let (below, above) = (Biquad::high_pass(edge([100.0, 300.0])), Biquad::low_pass(edge([3400.0, 4000.0])));
        filter::apply([below, below, above, above, above, above, above, above], samples);
    }
}
