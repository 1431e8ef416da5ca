//! The actor on a recording of any length, in bounded memory.

use anyhow::Result;
use auricle_nets::layers::State;
use auricle_nets::mimic::Actor;

/// The frames that go through the actor at once.
const BLOCK_FRAMES: usize = 2048;

/// Turns blocks of noisy frames into the cleaned frames that the whole utterance would give.
pub struct Mapper<'a> {
    actor: &'a Actor,
    /// The frames to clean, behind those that are their context. The first and last frames stand in beyond the ends.
    held: Vec<f32>,
    state: Option<State>,
}

impl<'a> Mapper<'a> {
    pub fn new(actor: &'a Actor) -> Self {
        Self { actor, held: Vec::new(), state: None }
    }

    fn width_and_context(&self) -> (usize, usize) {
        (self.actor.config().features.width, self.actor.config().network.context as usize)
    }

    /// The frames whose context is now whole, once there is a block of them.
    pub fn push(&mut self, noisy: &[f32]) -> Result<Vec<f32>> {
        let (width, context) = self.width_and_context();
        let mut cleaned = Vec::new();
        for piece in noisy.chunks(BLOCK_FRAMES * width) {
            if self.held.is_empty() {
                self.held = piece[..width].repeat(context);
            }
            self.held.extend_from_slice(piece);
            if self.held.len() >= (BLOCK_FRAMES + 2 * context) * width {
                cleaned.extend(self.actor.map_block(&self.held, &mut self.state)?);
                self.held.drain(..self.held.len() - 2 * context * width);
            }
        }
        Ok(cleaned)
    }

    /// The last frames.
    pub fn finish(mut self) -> Result<Vec<f32>> {
        let (width, context) = self.width_and_context();
        let Some(last) = self.held.rchunks(width).next() else { return Ok(Vec::new()) };
        self.held.extend(last.repeat(context));
        self.actor.map_block(&self.held, &mut self.state)
    }
}

#[cfg(test)]
mod tests {
    use auricle_nets::mimic::{ActorConfig, MaskerConfig};
    use auricle_tensors::Weights;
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
        let perceptron = Actor::load(&expected::fixture("actor-v1"), Device::Cpu).unwrap();
        let config = perceptron.config().clone();
        let width = config.features.width;
        let masker = Some(MaskerConfig::new(&config.network, width, 20.0));
        let recurrent = Actor::new(ActorConfig { masker, ..config }, &mut Weights::trainable(Device::Cpu, 1));
        for actor in [perceptron, recurrent] {
            let (noisy, mut mapper) = (wobble(3 * BLOCK_FRAMES * width), Mapper::new(&actor));
            let pieces: Vec<f32> = noisy.chunks(700 * width).flat_map(|block| mapper.push(block).unwrap()).collect();
            assert!(pieces.len() >= 2 * BLOCK_FRAMES * width);
            assert_alike(&[pieces, mapper.finish().unwrap()].concat(), &actor.map(&noisy).unwrap());
        }
    }
}
