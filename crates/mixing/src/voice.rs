//! Ways of speaking that a corpus of read speech lacks.

use auricle_signal::random::{self, Stream};
use auricle_signal::stretch::Stretch;
use auricle_signal::whisper::whispered;

use crate::MixSettings;

/// How an example is spoken.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Voice {
    AsRecorded,
    /// With noise in place of the vocal folds.
    Whispered {
        blur_hz: f32,
        contrast: f32,
    },
    /// `factor` times as slowly, at its own pitch.
    DrawnOut {
        factor: f32,
        piece_s: f32,
    },
}

impl Voice {
    pub fn draw(rng: &mut Stream, settings: &MixSettings) -> Self {
        let draw = random::between(rng, [0.0, 1.0]);
        if draw < settings.whisper_share {
            let blur_hz = random::log_between(rng, [130.0, 450.0]);
            Self::Whispered { blur_hz, contrast: random::between(rng, [0.9, 1.4]) }
        } else if draw < settings.whisper_share + settings.drawl_share {
            let factor = random::log_between(rng, [1.6, 8.0]);
            Self::DrawnOut { factor, piece_s: random::between(rng, [0.012, 0.035]) }
        } else {
            Self::AsRecorded
        }
    }

    /// How many times longer it makes speech.
    pub fn slowness(self) -> f32 {
        if let Self::DrawnOut { factor, .. } = self { factor } else { 1.0 }
    }

    /// Changes `speech`, and keeps a pair's `noisy` side aligned with it. A pair is never whispered.
    pub fn apply(self, rng: &mut Stream, sample_rate: u32, speech: &mut Vec<f32>, noisy: Option<&mut Vec<f32>>) {
        match self {
            Self::AsRecorded => {}
            Self::Whispered { blur_hz, contrast } => *speech = whispered(rng, speech, sample_rate, blur_hz, contrast),
            Self::DrawnOut { factor, piece_s } => {
                let stretch = Stretch::new(speech, sample_rate, factor, piece_s);
                *speech = stretch.apply(speech);
                if let Some(noisy) = noisy {
                    *noisy = stretch.apply(noisy);
                }
            }
        }
    }
}
