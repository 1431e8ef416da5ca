//! The networks of train-ppg: a CTC [`Recognizer`] and a [`Synthesizer`] of one voice.
//!
//! Every layer that looks across time respects lengths, so padding never changes an utterance's result.

mod blocks;
mod cbhg;
mod ctc;
mod encoder;
mod encoder_config;
mod levels;
mod prosody;
mod recognizer;
mod synthesizer;

pub use ctc::{ctc_loss, ctc_targets};
pub use encoder_config::{EncoderConfig, EncoderKind};
pub use levels::{DbRange, MelFeatures, MelFeaturesConfig};
pub use prosody::{PROSODY_CHANNELS, Prosody};
pub use recognizer::{LEXICON_FILE, Recognizer, RecognizerConfig};
pub use synthesizer::{RECOGNIZER_DIR, Spectrograms, Synthesizer, SynthesizerConfig};

#[cfg(test)]
mod tests;
