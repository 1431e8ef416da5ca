//! Training scenes, made afresh. Each is a pure function of the seed, the dataset and its position.

use std::sync::Arc;

use anyhow::Result;
use auricle_corpus::activity::Activity;
use auricle_corpus::{Cache, Dataset, Part, Table, Utterance};
use auricle_signal::mix;
use auricle_signal::random::{self, RngExt, Stream};

use super::timeline::Timeline;
use super::{Scene, SceneSettings, own_noise};
use crate::plan::Plan;
use crate::{Mixer, Use};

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
            mixer: Mixer::for_use(dataset, &settings.mix, seed, Use::Labels)?,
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
        let rng = &mut random::stream(self.seed, "scene", position);
        let (row, plan) = self.mixer.plan(rng, position)?;
        let utterance = self.speech.read(row)?;
        let (labels, speech_power) = &*self.labels.get_or_load(row, || {
            let labels = Activity::of(&utterance, self.sample_rate);
            let speech_power = labels.speech_power(&utterance.samples);
            anyhow::Ok((Arc::new((labels, speech_power)), 1))
        })?;
        let (mut samples, activity) = self.speak(rng, &plan, &utterance, labels);
        let speech_power = speech_power * plan.colour(&mut samples);
        if let Some(room) = &plan.room {
            samples = room.apply(&samples);
        }
        let noise_start = (plan.noise_start * samples.len() as f32) as usize;
        let noisy = &mut samples[noise_start..];
        match own_noise(&utterance) {
            Some(noise) => {
                let mut noise = mix::looped(&noise, rng.random_range(0..noise.len()), noisy.len());
                plan.colour_pair(&mut noise);
                mix::add(noisy, &noise, 1.0);
            }
            None => {
                let changes = random::chance(rng, self.settings.noise_change_share);
                let (first, second) = noisy.split_at_mut(if changes { rng.random_range(1..noisy.len()) } else { 0 });
                if changes {
                    self.mixer.noises(position + 1).add(rng, first, &plan.noise_band, speech_power)?;
                }
                self.mixer.noises(position).add(rng, second, &plan.noise_band, speech_power)?;
            }
        }
        plan.finish(&mut [], &mut samples, speech_power, self.sample_rate);
        Ok(Scene { id: utterance.id.clone(), samples, activity, snr_db: None })
    }

    /// The clean track in the plan's voice, and its labels.
    fn speak(&self, rng: &mut Stream, plan: &Plan, utterance: &Utterance, labels: &Activity) -> (Vec<f32>, Activity) {
        let length = self.mixer.length_samples();
        let slowness = plan.voice.slowness();
        let mut timeline = Timeline::new(&utterance.samples, labels, self.sample_rate);
        let spoken_length = (length as f32 / slowness) as usize;
        if !random::chance(rng, self.settings.noise_only_share) {
            self.take_turns(rng, &mut timeline, spoken_length, plan.speed);
        }
        let (mut samples, mut activity) = timeline.finish(spoken_length);
        plan.voice.apply(rng, self.sample_rate, &mut samples, None);
        samples.resize(length, 0.0);
        let slowed = |sample: usize| ((sample as f64 * f64::from(slowness)) as usize).min(length);
        activity.segments.iter_mut().for_each(|segment| *segment = slowed(segment.start)..slowed(segment.end));
        (samples, activity)
    }

    /// Fills `length` samples with turns of the utterance, which starts again if it ends, and pauses between them.
    fn take_turns(&self, rng: &mut Stream, timeline: &mut Timeline, length: usize, speed: f32) {
        let settings = &self.settings;
        let available = timeline.source_len();
        let mut start = rng.random_range(0..available);
        if random::chance(rng, OPENING_PAUSE_SHARE) {
            let length_s = length as f32 / self.sample_rate as f32;
            timeline.pause(random::between(rng, [0.0, settings.pause_s[1].min(length_s)]));
            start = timeline.turn_start(start);
        }
        while timeline.len() < length {
            let end = timeline.turn_end(rng, start, settings.pause_share);
            let needed = ((length - timeline.len()) as f32 * speed) as usize + 1;
            let gain = mix::db_to_gain(random::between(rng, [-settings.turn_level_db, settings.turn_level_db]));
            timeline.turn(start..end.min(start + needed), speed, gain);
            timeline.pause(random::log_between(rng, settings.pause_s));
            start = end % available;
        }
    }
}
