//! Parts of Whisper's encoder, frozen, under the names that `transformers` gives their tensors.

mod block;
mod encoder;
mod front;

pub use encoder::WhisperEncoder;
pub use front::{WhisperFront, normalised};
