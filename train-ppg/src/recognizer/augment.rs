//! Other speakers and SpecAugment, both made from features: changes of tempo and of vocal tract length, and masks.

use auricle_signal::mel::MelConfig;
use auricle_signal::random::{self, RngExt, Stream};
use auricle_stage::settings::Checks;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Augment {
    /// Durations change by up to this share, either way.
    pub stretch: f32,
    /// Frequencies change by up to this share, either way.
    pub warp: f32,
    pub band_masks: usize,
    /// The widest band mask, as a share of all bands.
    pub band_mask_share: f32,
    pub time_masks_per_s: f32,
    /// The longest time mask.
    pub time_mask_ms: f32,
}

impl Default for Augment {
    fn default() -> Self {
        Self {
            stretch: 0.15,
            warp: 0.15,
            band_masks: 2,
            band_mask_share: 0.15,
            time_masks_per_s: 1.0,
            time_mask_ms: 100.0,
        }
    }
}

/// A factor within `share` of 1, as likely to shrink as to grow.
pub fn factor(rng: &mut Stream, share: f32) -> f32 {
    random::log_between(rng, [(1.0 + share).recip(), 1.0 + share])
}

impl Augment {
    pub fn check(&self, checks: &mut Checks) {
        checks.range("stretch", self.stretch, 0.0..=1.0);
        checks.range("warp", self.warp, 0.0..=1.0);
        checks.range("band_masks", self.band_masks, 0..=32);
        checks.range("band_mask_share", self.band_mask_share, 0.0..=1.0);
        checks.range("time_masks_per_s", self.time_masks_per_s, 0.0..=100.0);
        checks.range("time_mask_ms", self.time_mask_ms, 0.0..=2000.0);
    }

    /// For each band and for each frame: 0 if it is masked, else 1.
    pub fn masks(&self, rng: &mut Stream, mel: &MelConfig, frames: usize) -> [Vec<f32>; 2] {
        let hop_s = mel.stft.hop_samples as f32 / mel.sample_rate as f32;
        let time_masks = (self.time_masks_per_s * frames as f32 * hop_s + rng.random::<f32>()) as usize;
        [
            masked(rng, mel.bands, self.band_masks, (self.band_mask_share * mel.bands as f32).round() as usize),
            masked(rng, frames, time_masks, (self.time_mask_ms / 1000.0 / hop_s).round() as usize),
        ]
    }
}

fn masked(rng: &mut Stream, length: usize, masks: usize, widest: usize) -> Vec<f32> {
    let mut kept = vec![1.0; length];
    for _ in 0..masks {
        let width = rng.random_range(0..=widest.min(length));
        kept[rng.random_range(0..=length - width)..][..width].fill(0.0);
    }
    kept
}

/// The centres of a mel bank's bands, for moving features along the frequency axis.
pub struct BandCentres(Vec<f32>);

impl BandCentres {
    pub fn new(mel: &MelConfig) -> Self {
        let centre = |weights: &[f32]| {
            let moment: f32 = weights.iter().enumerate().map(|(bin, weight)| bin as f32 * weight).sum();
            moment / weights.iter().sum::<f32>().max(f32::MIN_POSITIVE)
        };
        Self(mel.bank().chunks_exact(mel.stft.bins()).map(centre).collect())
    }

    /// The fractional band that each band takes its value from, when frequencies are multiplied by `factor`.
    pub fn sources(&self, factor: f32) -> Vec<f32> {
        let source = |(band, centre): (usize, &f32)| {
            let wanted = centre / factor;
            let above = self.0.partition_point(|&centre| centre < wanted).clamp(1, self.0.len() - 1);
            let (low, high) = (self.0[above - 1], self.0[above]);
            // Bands narrower than a bin may share a centre.
            if high > low { (above - 1) as f32 + ((wanted - low) / (high - low)).clamp(0.0, 1.0) } else { band as f32 }
        };
        self.0.iter().enumerate().map(source).collect()
    }
}

#[cfg(test)]
mod tests {
    use auricle_signal::mel::LogMel;

    use super::*;

    #[test]
    fn a_warp_moves_a_tone_to_where_the_higher_tone_is() {
        let mel = MelConfig::standard(16_000);
        let frame = |hz: f32| {
            let tone: Vec<_> = (0..1600).map(|n| (std::f32::consts::TAU * hz * n as f32 / 16_000.0).sin()).collect();
            LogMel::new(mel).compute(&tone)[5 * mel.bands..][..mel.bands].to_vec()
        };
        let peak = |frame: &[f32]| (0..frame.len()).max_by(|&a, &b| frame[a].total_cmp(&frame[b])).unwrap();
        for (hz, factor) in [(600.0, 1.2), (3000.0, 0.85)] {
            let mut warped = frame(hz);
            crate::frames::warp(&mut warped, &BandCentres::new(&mel).sources(factor));
            assert!(peak(&warped).abs_diff(peak(&frame(hz * factor))) <= 1);
            assert!(peak(&warped).abs_diff(peak(&frame(hz))) >= 3);
        }
    }
}
