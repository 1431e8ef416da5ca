//! Audio with pauses and its labels, and the fixed scenes that validation and tests score.

mod patch;
mod settings;
mod timeline;
mod training;

use auricle_corpus::Utterance;
use auricle_corpus::activity::Activity;
use auricle_signal::{mix, random};

pub use self::settings::SceneSettings;
use self::timeline::Timeline;
pub use self::training::Scenes;

/// With these, about half of a scene of read speech is noise alone. Scores are comparable only while they stay.
const PAUSE_S: [f32; 2] = [0.5, 3.0];
const PAUSE_SHARE: f32 = 0.6;

/// What a detector hears, and what it should say.
#[derive(Clone, Debug, PartialEq)]
pub struct Scene {
    /// The utterance that it comes from.
    pub id: String,
    /// Speech, pauses and noise.
    pub samples: Vec<f32>,
    /// Where the speech is, and whether that is model-labelled.
    pub activity: Activity,
    /// The SNR of the fixed mixture that a held-out scene comes from, where the row states one.
    pub snr_db: Option<f32>,
}

impl Scene {
    /// The scene of a validation or test row, which depends on that row alone.
    ///
    /// It has all of the row's speech, with long pauses before it, after it and at some of its own. The row's noise,
    /// `noisy − samples`, runs through the whole at its own level; a row with no noisy side has silent pauses.
    pub fn held_out(utterance: &Utterance, sample_rate: u32) -> Self {
        let rng = &mut random::named_stream(0, "held-out scene", &utterance.id);
        let labels = Activity::of(utterance, sample_rate);
        let (mut timeline, mut start) = (Timeline::new(&utterance.samples, &labels, sample_rate), 0);
        timeline.pause(random::between(rng, PAUSE_S));
        while start < utterance.samples.len() {
            let end = timeline.turn_end(rng, start, PAUSE_SHARE);
            timeline.turn(start..end, 1.0, 1.0);
            timeline.pause(random::between(rng, PAUSE_S));
            start = end;
        }
        let length = timeline.len();
        let (mut samples, activity) = timeline.finish(length);
        if let Some(noise) = own_noise(utterance) {
            mix::add(&mut samples, &mix::looped(&noise, 0, length), 1.0);
        }
        mix::limit_peak(&mut [], &mut samples);
        Self { id: utterance.id.clone(), samples, activity, snr_db: utterance.snr_db }
    }
}

/// What a row's noisy side adds to its clean one.
fn own_noise(utterance: &Utterance) -> Option<Vec<f32>> {
    let mut noise = utterance.noisy.clone()?;
    mix::add(&mut noise, &utterance.samples, -1.0);
    Some(noise)
}
