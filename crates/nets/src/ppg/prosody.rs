//! What a posteriorgram leaves out and a listener needs: how high and how loud each frame is.

use auricle_signal::pitch::{PitchTracker, median_hz};
use auricle_signal::stft::StftConfig;
use tch::{Kind, Tensor};

use super::MelFeaturesConfig;

/// The values in a frame: whether it is voiced, its pitch in octaves from the voice's median, and its loudness.
pub const PROSODY_CHANNELS: usize = 3;

/// Loudness runs from 0 to 1 over this range, which ends at the utterance's loud frames.
const LOUDNESS_RANGE_DB: f32 = 45.0;
/// The share of frames that are not loud.
const LOUD_QUANTILE: f32 = 0.95;
/// An utterance's loud frames count as at least this far up the features' range, so that silence stays silent.
const LEAST_LOUD: f32 = 0.4;
/// Near its top, a Hann window's response falls by this many dB times the squared distance, in cycles a window.
const LOBE_DB: f64 = 6.5;
/// The depth of the valleys between harmonics.
const VALLEY_DB: f64 = 25.0;

/// Measures prosody. Threads may share it.
#[derive(Clone)]
pub struct Prosody {
    features: MelFeaturesConfig,
    tracker: PitchTracker,
}

impl Prosody {
    /// For the frames of these features.
    pub fn new(features: MelFeaturesConfig) -> Self {
        Self { features, tracker: PitchTracker::new(features.mel.sample_rate, features.mel.stft.hop_samples) }
    }

    /// Each frame's pitch in Hz, or 0.
    pub fn pitch_hz(&self, samples: &[f32]) -> Vec<f32> {
        self.tracker.track(samples)
    }

    /// `frames ×` [`PROSODY_CHANNELS`], from an utterance and its features. Pitch is taken from `centre_hz`, or else
    /// from the utterance's own median: that is what moves a stranger's intonation into the voice's register.
    pub fn measure(&self, samples: &[f32], features: &[f32], centre_hz: Option<f32>) -> Vec<f32> {
        let (pitch_hz, range) = (self.pitch_hz(samples), self.features.range_db);
        let centre_hz = centre_hz.or_else(|| median_hz(&pitch_hz)).unwrap_or(1.0);
        let level_db = |frame: &[f32]| {
            10.0 * frame.iter().map(|&band| 10f32.powf(range.level_db(band) / 10.0)).sum::<f32>().log10()
        };
        let levels_db: Vec<_> = features.chunks_exact(self.features.mel.bands).map(level_db).collect();
        let mut sorted = levels_db.clone();
        sorted.sort_by(f32::total_cmp);
        let loud_db = sorted[(LOUD_QUANTILE * (sorted.len() - 1) as f32) as usize].max(range.level_db(LEAST_LOUD));
        let frame = |(pitch_hz, level_db): (f32, f32)| {
            let loudness = (1.0 + (level_db - loud_db) / LOUDNESS_RANGE_DB).max(0.0);
            // Further out than an octave, it is most likely the tracker's mistake.
            if pitch_hz > 0.0 {
                [1.0, (pitch_hz / centre_hz).log2().clamp(-1.0, 1.0), loudness]
            } else {
                [0.0, 0.0, loudness]
            }
        };
        pitch_hz.into_iter().zip(levels_db).flat_map(frame).collect()
    }
}

/// `[batch, frames, bins]`: the ripple in dB that harmonics give a spectrum, around zero, and none in unvoiced frames.
/// A network that had to guess where they lie would average them away, and whisper.
pub fn harmonics_db(prosody: &Tensor, centre_hz: f32, stft: &StftConfig, sample_rate: u32) -> Tensor {
    let (voiced, rate_hz) = (prosody.narrow(-1, 0, 1), f64::from(sample_rate));
    let pitch = prosody.narrow(-1, 1, 1).exp2() * (f64::from(centre_hz) / rate_hz);
    let bins = Tensor::arange(stft.bins() as i64, (Kind::Float, prosody.device())) / stft.fft_samples as f64;
    let mut place = bins / &pitch;
    place -= place.round().clamp_min_(1.0);
    let mut ripple = place.square_() * ((pitch * stft.window_samples as f64).square() * -LOBE_DB);
    let _ = ripple.clamp_min_(-VALLEY_DB);
    ripple -= ripple.mean_dim(-1, true, Kind::Float);
    ripple * voiced
}
