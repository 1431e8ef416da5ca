//! The actor on a recording of any length, in bounded memory.

use anyhow::Result;
use auricle_nets::mimic::Actor;

/// The frames that go through the actor at once.
const BLOCK_FRAMES: usize = 2048;

/// Turns blocks of noisy frames into the cleaned frames that the whole utterance would give.
pub struct Mapper<'a> {
    actor: &'a Actor,
    held: Vec<f32>,
    /// The values at the start of `held` that were given already, and stay only as context.
    given: usize,
}

impl<'a> Mapper<'a> {
    pub fn new(actor: &'a Actor) -> Self {
        Self { actor, held: Vec::new(), given: 0 }
    }

    /// The frames whose context is now whole, once there is a block of them.
    pub fn push(&mut self, noisy: &[f32]) -> Result<Vec<f32>> {
        let config = self.actor.config();
        let [block, context] = [BLOCK_FRAMES, config.network.context as usize].map(|it| it * config.features.width);
        let mut cleaned = Vec::new();
        for piece in noisy.chunks(block) {
            self.held.extend_from_slice(piece);
            if self.held.len() >= block + 2 * context {
                let end = self.held.len() - context;
                cleaned.extend_from_slice(&self.actor.map(&self.held)?[self.given..end]);
                self.held.drain(..end - context);
                self.given = context;
            }
        }
        Ok(cleaned)
    }

    /// The last frames.
    pub fn finish(self) -> Result<Vec<f32>> {
        Ok(self.actor.map(&self.held)?.split_off(self.given))
    }
}

#[cfg(test)]
mod tests {
    use tch::Device;

    use super::*;
    use crate::expected;

    fn wobble(count: usize) -> Vec<f32> {
        (0..count).map(|n| ((n * n % 9973) as f32).sin()).collect()
    }

    #[track_caller]
    fn assert_alike(pieces: &[f32], whole: &[f32]) {
        assert_eq!(pieces.len(), whole.len());
        assert!(pieces.iter().zip(whole).all(|(a, b)| (a - b).abs() < 1e-3));
    }

    #[test]
    fn cleaned_frames_do_not_depend_on_the_blocks() {
        let actor = Actor::load(&expected::fixture("actor-v1"), Device::Cpu).unwrap();
        let width = actor.config().features.width;
        let (noisy, mut mapper) = (wobble(3 * BLOCK_FRAMES * width), Mapper::new(&actor));
        let pieces: Vec<f32> = noisy.chunks(700 * width).flat_map(|block| mapper.push(block).unwrap()).collect();
        assert!(pieces.len() >= 2 * BLOCK_FRAMES * width);
        assert_alike(&[pieces, mapper.finish().unwrap()].concat(), &actor.map(&noisy).unwrap());
    }
}
