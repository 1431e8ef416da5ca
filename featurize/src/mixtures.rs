//! The fixed mixtures of one split.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use anyhow::{Context, Result};
use auricle_corpus::Utterance;
use auricle_corpus::container::Address;
use auricle_corpus::shard::ShardReader;
use auricle_signal::mix::{looped, mix_at_snr, power};
use auricle_signal::random::{RngExt, SliceRandom, Stream, named_stream, stream};

/// A stretch of noise with less than this share of its piece's power is a gap between events.
const GAP_SHARE: f32 = 0.1;
const DRAWS: usize = 16;

/// Where a piece of noise was staged.
pub struct NoisePiece {
    pub file: PathBuf,
    pub address: Address,
}

pub struct Mixer {
    seed: u64,
    /// The pieces of each recording of noise.
    recordings: Vec<Vec<NoisePiece>>,
    /// The recording and the SNR of each utterance, by its key's id.
    choices: HashMap<u64, (usize, f32)>,
}

impl Mixer {
    /// Deals SNRs and recordings out to the utterances, each as evenly as possible. `None` without noise.
    pub fn new(seed: u64, mut ids: Vec<u64>, noise: BTreeMap<u64, Vec<NoisePiece>>, snr_db: &[f32]) -> Option<Self> {
        let recordings: Vec<_> = noise.into_values().collect();
        if recordings.is_empty() {
            return None;
        }
        ids.sort_unstable();
        // Both in turn would tie each recording to one SNR where their numbers have a common factor.
        let mut dealt: Vec<usize> = (0..ids.len()).map(|rank| rank % recordings.len()).collect();
        dealt.shuffle(&mut stream(seed, "mixture noise", 0));
        let choices = ids.into_iter().zip(dealt.into_iter().zip(snr_db.iter().copied().cycle())).collect();
        Some(Self { seed, recordings, choices })
    }

    /// Gives the utterance its noisy side.
    pub fn mix(&self, id: u64, speech: &mut Utterance) -> Result<()> {
        let (recording, snr_db) = self.choices[&id];
        let mut rng = named_stream(self.seed, "mixture", &speech.id);
        let pieces = &self.recordings[recording];
        let NoisePiece { file, address } = &pieces[rng.random_range(0..pieces.len())];
        let noise = ShardReader::open(file)?.read_group(address.group)?.into_iter().nth(address.row as usize);
        let noise = noise.with_context(|| format!("{} lacks a row", file.display()))?;
        let stretch = audible_stretch(&noise.samples, speech.samples.len(), &mut rng);
        speech.noisy = Some(mix_at_snr(&mut speech.samples, &stretch, snr_db));
        (speech.noise, speech.noise_id, speech.snr_db) = (noise.noise, Some(noise.id), Some(snr_db));
        Ok(())
    }
}

/// A random stretch that holds some of the sound. Scaling up the silence after a bark would not give the stated SNR.
fn audible_stretch(noise: &[f32], length: usize, rng: &mut Stream) -> Vec<f32> {
    let floor = GAP_SHARE * power(noise);
    // Noise that is long enough is not looped, since the joint would click.
    let last_start = noise.len().checked_sub(length).unwrap_or(noise.len() - 1);
    let mut draws = (0..DRAWS).map(|_| looped(noise, rng.random_range(0..=last_start), length));
    draws.find(|stretch| power(stretch) >= floor).unwrap_or_else(|| {
        let loudest = (0..noise.len()).max_by(|&a, &b| noise[a].abs().total_cmp(&noise[b].abs())).unwrap_or(0);
        looped(noise, loudest.saturating_sub(length / 2).min(last_start), length)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stretch_of_sparse_noise_is_never_silent() {
        let mut noise = vec![0.0; 10_000];
        noise[9_000] = 1.0;
        for seed in 0..20 {
            assert_eq!(audible_stretch(&noise, 50, &mut stream(seed, "test", 0)).iter().sum::<f32>(), 1.0);
        }
    }
}
