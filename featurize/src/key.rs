//! A row as a few hashes, so that all of a corpus fits in memory while it is split.

use auricle_signal::random::hash;

/// The speaker of utterances that name none.
pub const UNKNOWN_SPEAKER: &str = "unknown";

/// All that splitting needs to know of a row. Keys sort by speaker, recording and piece.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    /// Zero where it is unknown.
    pub speaker: u64,
    pub recording: u64,
    pub piece: u32,
    pub id: u64,
    /// Equal for copies. Until the audio is read, it is `id`.
    pub audio: u64,
}

impl Key {
    pub fn new(seed: u64, id: &str, speaker: &str, recording: &str, piece: u32) -> Self {
        let speaker = if speaker == UNKNOWN_SPEAKER { 0 } else { hash(seed, "split speaker", speaker) };
        let id = hash(seed, "split row", id);
        Self { speaker, recording: hash(seed, "split recording", recording), piece, id, audio: id }
    }

    pub fn known_speaker(&self) -> Option<u64> {
        (self.speaker != 0).then_some(self.speaker)
    }
}

/// The rows' numbers, sorted by `order`.
pub fn sorted_by<T: Ord>(keys: &[Key], order: impl Fn(&Key) -> T) -> Vec<u32> {
    let mut rows: Vec<u32> = (0..keys.len() as u32).collect();
    rows.sort_unstable_by_key(|&row| (order(&keys[row as usize]), row));
    rows
}

/// The runs of `rows` that agree in `group`.
pub fn runs<'a>(keys: &[Key], rows: &'a [u32], group: impl Fn(&Key) -> u64) -> Vec<&'a [u32]> {
    rows.chunk_by(|&a, &b| group(&keys[a as usize]) == group(&keys[b as usize])).collect()
}
