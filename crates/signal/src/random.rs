//! Random streams that are pure functions of a seed, a purpose and a position.
//!
//! Nothing carries generator state from one step to the next, so a resumed run makes the same choices. The parts are
//! hashed, not added, so that streams never collide.

pub use rand::RngExt;
use rand::SeedableRng;
pub use rand::seq::SliceRandom;

/// A generator whose output is the same on every platform.
pub type Stream = rand_chacha::ChaCha8Rng;

/// The stream for `purpose` at `position`, such as a step or an example's number.
pub fn stream(seed: u64, purpose: &str, position: u64) -> Stream {
    Stream::from_seed(digest(seed, purpose, &position.to_le_bytes()))
}

/// The stream for `purpose` and a name, such as an utterance's id.
pub fn named_stream(seed: u64, purpose: &str, name: &str) -> Stream {
    Stream::from_seed(digest(seed, purpose, name.as_bytes()))
}

/// A well-spread number for a name, to order or assign things independently of how they were listed.
pub fn hash(seed: u64, purpose: &str, name: &str) -> u64 {
    u64::from_le_bytes(digest(seed, purpose, name.as_bytes()).as_chunks().0[0])
}

/// A value between the two limits, which may be equal.
pub fn between(rng: &mut Stream, [low, high]: [f32; 2]) -> f32 {
    low + (high - low) * rng.random::<f32>()
}

/// A value between two positive limits, uniform in its logarithm.
pub fn log_between(rng: &mut Stream, limits: [f32; 2]) -> f32 {
    between(rng, limits.map(f32::ln)).exp()
}

/// True with the given probability.
pub fn chance(rng: &mut Stream, probability: f32) -> bool {
    rng.random::<f32>() < probability
}

fn digest(seed: u64, purpose: &str, position: &[u8]) -> [u8; 32] {
    let mut hasher = blake3::Hasher::new();
    hasher.update(&seed.to_le_bytes()).update(purpose.as_bytes()).update(&[0]).update(position);
    *hasher.finalize().as_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn streams_repeat_and_neighbours_differ() {
        let first = |seed, purpose, position| stream(seed, purpose, position).random::<u64>();
        assert_eq!(first(1, "a", 2), first(1, "a", 2));
        for other in [first(2, "a", 1), first(1, "b", 2), first(1, "a", 3)] {
            assert_ne!(first(1, "a", 2), other);
        }
    }
}
