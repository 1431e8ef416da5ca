//! A plain measure of harm: the share of the speech that is gone from an output.

use anyhow::Result;
use auricle_engine::Detector;
use auricle_metrics::bootstrap::Share;
use auricle_signal::mix;

/// Levels are taken over about a syllable, so that the noise between two words is not mistaken for lost speech.
const SYLLABLE_S: f64 = 0.25;
/// Removing noise at an SNR of 0 dB lowers soft syllables by less than this.
const LOST_BELOW_DB: f32 = -20.0;
/// The output's own level is the gain that this share of the speech stays under.
const LEVEL_QUANTILE: f32 = 0.9;
/// The detector wavers at the ends of words, so speech must go from this sure to as surely absent.
const SURE: f32 = 0.8;

/// Where the built-in detector is sure of speech in a recording.
pub struct Speech<'a> {
    detector: &'a Detector,
    rate: u32,
    moments: Vec<Moment>,
}

struct Moment {
    detection: usize,
    time_s: f64,
    power: f32,
}

impl<'a> Speech<'a> {
    pub fn find(detector: &'a Detector, samples: &[f32], rate: u32) -> Result<Self> {
        let detections = detector.detect(samples, rate, 1)?.into_iter().enumerate();
        let moments = detections.filter(|(_, found)| found.speech_prob >= SURE).map(|(detection, found)| Moment {
            detection,
            time_s: found.time_s,
            power: power_around(samples, rate, found.time_s),
        });
        Ok(Self { detector, rate, moments: moments.filter(|moment| moment.power > 0.0).collect() })
    }

    /// The moments at which `output`, which is as long as the recording, is all but silent or holds no speech.
    pub fn lost_in(&self, output: &[f32]) -> Result<Share> {
        let detections = self.detector.detect(output, self.rate, 1)?;
        let gain = |moment: &Moment| power_around(output, self.rate, moment.time_s) / moment.power;
        let mut gains: Vec<f32> = self.moments.iter().map(gain).collect();
        gains.sort_by(f32::total_cmp);
        let level = gains.get((LEVEL_QUANTILE * gains.len() as f32) as usize).copied().unwrap_or(1.0);
        let least_gain = level * mix::db_to_gain(LOST_BELOW_DB).powi(2);
        let is_lost =
            |moment: &&Moment| gain(moment) <= least_gain || detections[moment.detection].speech_prob <= 1.0 - SURE;
        Ok(Share { sum: self.moments.iter().filter(is_lost).count() as f64, count: self.moments.len() as f64 })
    }
}

fn power_around(samples: &[f32], rate: u32, time_s: f64) -> f32 {
    let at = |time_s: f64| ((time_s * f64::from(rate)) as usize).min(samples.len());
    mix::power(&samples[at(time_s - SYLLABLE_S / 2.0)..at(time_s + SYLLABLE_S / 2.0)])
}
