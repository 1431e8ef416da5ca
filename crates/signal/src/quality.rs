//! What a recording of speech really holds, whatever its file says: the band that has speech, and the background.

use std::f32::consts::TAU;

use serde::{Deserialize, Serialize};

use crate::{fourier, mix};

const FRAME_S: f32 = 0.032;

/// The share of the frames that is taken for background. Even hurried speech has that many pauses and closures.
const QUIET_SHARE: f32 = 0.08;
/// How many frames of each sort are transformed: the loudest, the most hissing, and the quietest.
const FRAMES_COMPARED: usize = 8;

/// Under the spectrum's peak: what is surely speech, what is speech if it stands over the background, and the bass.
const SURE_DB: f32 = -40.0;
const FAINT_DB: f32 = -70.0;
const BASS_DB: f32 = -25.0;
/// How far speech must stand over the background.
const MARGIN_DB: f32 = 6.0;
/// The upper edge is found to this many bins, so that no single tone sets it.
const EDGE_BINS: usize = 4;

/// Rumble and a constant offset lie under this. They hide no speech, so they don't count as background.
const RUMBLE_HZ: f32 = 90.0;
const SILENT_DB: f32 = -100.0;

/// A recording's measurements.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quality {
    /// The lowest frequency that has speech.
    pub low_hz: f32,
    /// The highest: the true bandwidth.
    pub high_hz: f32,
    /// The level of the pauses, relative to that of the whole recording.
    pub background_db: f32,
}

impl Quality {
    /// Speech whose background is over this is noisy. Steady noise at an SNR of 20 dB is, and most other noise at 10 dB.
    pub const NOISY_DB: f32 = -25.0;

    /// Measures a recording. One that is too short to have a pause counts as whole and clean.
    pub fn of(samples: &[f32], sample_rate: u32) -> Self {
        let (rate, size) = (sample_rate as f32, ((FRAME_S * sample_rate as f32) as usize).next_power_of_two());
        let frames: Vec<&[f32]> = unpadded(samples).chunks_exact(size).collect();
        if (frames.len() as f32) < QUIET_SHARE.recip() {
            return Self { low_hz: 0.0, high_hz: rate / 2.0, background_db: SILENT_DB };
        }
        let energies: Vec<f32> = frames.iter().map(|frame| mix::dot(frame, frame)).collect();
        // The energy of the differences between neighbouring samples, which fricatives have most of.
        let hisses = frames.iter().zip(&energies).map(|(frame, energy)| energy - mix::dot(frame, &frame[1..]));
        let (by_hiss, by_energy) = (ranked(&hisses.collect::<Vec<_>>()), ranked(&energies));
        let window: Vec<f32> = (0..size).map(|n| 0.5 - 0.5 * (TAU * n as f32 / size as f32).cos()).collect();
        let spectrum = |chosen: Vec<usize>| mean_spectrum(chosen.iter().map(|&frame| frames[frame]), &window);

        let strongest = [&by_energy, &by_hiss].map(|order| &order[order.len() - FRAMES_COMPARED..]);
        let quiet = &by_energy[..(QUIET_SHARE * frames.len() as f32).ceil() as usize];
        let speech = spectrum(strongest.concat());
        let background = spectrum(quiet.iter().copied().step_by(quiet.len().div_ceil(FRAMES_COMPARED)).collect());

        let bin_hz = rate / size as f32;
        let first = (RUMBLE_HZ / bin_hz).ceil() as usize;
        let (low, high) = speech_bins(&speech, &background, first);
        let whole = energies.iter().sum::<f32>() / energies.len() as f32;
        // By Parseval's theorem, for half of the bins under this window.
        let pauses = background[first..].iter().sum::<f32>() * 2.0 / mix::dot(&window, &window);
        Self {
            low_hz: (low as f32 * bin_hz).round(),
            high_hz: (high as f32 * bin_hz).min(rate / 2.0).round(),
            background_db: ((100.0 * (pauses / whole).log10()).round() / 10.0).max(SILENT_DB),
        }
    }
}

/// Without the digital silence that an editor or a codec put at the ends, which would pass for a clean pause.
fn unpadded(samples: &[f32]) -> &[f32] {
    let sounds = |sample: &f32| sample.abs() > 1e-5;
    let start = samples.iter().position(sounds).unwrap_or(0);
    &samples[start..samples.iter().rposition(sounds).map_or(0, |last| last + 1)]
}

/// The values' places, from the least value's to the greatest's.
fn ranked(values: &[f32]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..values.len()).collect();
    order.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
    order
}

fn mean_spectrum<'a>(frames: impl ExactSizeIterator<Item = &'a [f32]>, window: &[f32]) -> Vec<f32> {
    let (count, mut mean) = (frames.len() as f32, vec![0.0; window.len() / 2 + 1]);
    for frame in frames {
        let windowed: Vec<f32> = frame.iter().zip(window).map(|(x, weight)| x * weight).collect();
        let bins = fourier::forward(&windowed, window.len());
        mean.iter_mut().zip(bins).for_each(|(mean, bin)| *mean += bin.norm_sqr() / count);
    }
    mean
}

/// The first bin that has speech, from `first` on, and the one after the last.
fn speech_bins(speech: &[f32], background: &[f32], first: usize) -> (usize, usize) {
    let ratio = |db: f32| mix::db_to_gain(2.0 * db);
    let peak = mix::peak(&speech[first..]);
    let low = first + speech[first..].iter().take_while(|&&power| power < peak * ratio(BASS_DB)).count();
    let mean = |bins: &[f32]| bins.iter().sum::<f32>() / bins.len() as f32;
    let last = speech.chunks(EDGE_BINS).zip(background.chunks(EDGE_BINS)).rposition(|(speech, background)| {
        mean(speech) > (mean(background) * ratio(MARGIN_DB)).clamp(peak * ratio(FAINT_DB), peak * ratio(SURE_DB))
    });
    (low, last.map_or(speech.len(), |last| (last + 1) * EDGE_BINS))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::passband::{Edge, Passband};
    use crate::{noise, random};

    /// Bursts within these edges for half of the time, over white noise that lies `noise_db` under the whole.
    fn bursts(edges: [f32; 2], noise_db: f32) -> Vec<f32> {
        let rng = &mut random::stream(1, "test", 0);
        let mut samples = noise::white(rng, 192_000);
        samples.chunks_mut(24_000).skip(1).step_by(2).for_each(|pause| pause.fill(0.0));
        Passband::new([Edge::nothing_below(edges[0]), Edge::nothing_above(edges[1])], 48_000).apply(&mut samples);
        let hiss = noise::white(rng, samples.len());
        let gain = mix::gain_for(mix::power(&hiss), mix::power(&samples), noise_db);
        mix::add(&mut samples, &hiss, gain);
        samples
    }

    #[test]
    fn the_band_is_that_of_the_speech_and_not_of_the_hiss() {
        for edges in [[300.0, 3400.0], [150.0, 7600.0], [500.0, 15_000.0]] {
            let Quality { low_hz, high_hz, .. } = Quality::of(&bursts(edges, -45.0), 48_000);
            assert!((low_hz - edges[0]).abs() < 80.0 && (high_hz / edges[1] - 1.0).abs() < 0.06, "{low_hz} {high_hz}");
        }
    }

    #[test]
    fn the_background_is_found_behind_padding_and_an_offset() {
        for noise_db in [-15.0, -30.0, -50.0] {
            let offset = bursts([100.0, 8000.0], noise_db).into_iter().map(|sample| sample + 0.01);
            let padded = [vec![0.0; 48_000], offset.collect(), vec![0.0; 48_000]].concat();
            let found = Quality::of(&padded, 48_000).background_db;
            assert!((found - noise_db).abs() < 1.5, "{found} for {noise_db}");
        }
        assert_eq!(Quality::of(&[0.0; 9000], 8000), Quality { low_hz: 0.0, high_hz: 4000.0, background_db: -100.0 });
    }
}
