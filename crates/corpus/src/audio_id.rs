//! Recognising a row's audio under any name, in any dataset.

use serde::{Deserialize, Serialize};

/// With fewer zero crossings than this, the signs of a signal say too little about it.
const MIN_CROSSINGS: usize = 512;

/// A hash of a row's clean samples that no gain changes, since a mixture that would clip is turned down.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct AudioId(pub u64);

impl AudioId {
    /// Hashes the samples' signs. Models store these ids, so this must never change.
    pub fn of(samples: &[f32]) -> Self {
        let signs: Vec<u8> = samples.iter().map(|&sample| u8::from(sample > 0.0)).collect();
        let mut crossings = signs.windows(2).filter(|pair| pair[0] != pair[1]);
        let hash = match crossings.nth(MIN_CROSSINGS) {
            Some(_) => blake3::hash(&signs),
            None => blake3::hash(&crate::floats::to_bytes(samples)),
        };
        Self(u64::from_be_bytes(hash.as_bytes().as_chunks().0[0]))
    }
}

impl From<AudioId> for String {
    fn from(id: AudioId) -> Self {
        format!("{:016x}", id.0)
    }
}

impl TryFrom<String> for AudioId {
    type Error = std::num::ParseIntError;

    fn try_from(digits: String) -> Result<Self, Self::Error> {
        u64::from_str_radix(&digits, 16).map(Self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gain_changes_no_id_and_a_cut_or_other_samples_do() {
        let samples: Vec<f32> = (0..4000).map(|n| ((n * n) % 201 - 100) as f32 / 128.0).collect();
        let quieter: Vec<f32> = samples.iter().map(|sample| sample * 0.37).collect();
        assert_eq!(AudioId::of(&samples), AudioId::of(&quieter));
        assert_ne!(AudioId::of(&samples), AudioId::of(&samples[..3999]));
        assert_ne!(AudioId::of(&[0.25, 0.5]), AudioId::of(&[0.5, 0.25]));
    }

    #[test]
    fn the_id_is_the_start_of_blake3s_hash() {
        // BLAKE3's published test vector for no input.
        assert_eq!(serde_json::to_string(&AudioId::of(&[])).unwrap(), "\"af1349b9f5f9a1a6\"");
    }
}
