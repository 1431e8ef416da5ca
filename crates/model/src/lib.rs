//! A trained model's files, for every program that reads or writes them. Nothing here needs libtorch.

mod checksum;
mod description;
mod training_audio;

pub use checksum::{Checksum, check_against_manifest};
pub use description::{Description, family};
pub use training_audio::TrainingAudio;

/// The description's file in a model's directory.
pub const DESCRIPTION_FILE: &str = "model.json";
/// The weights' file. The description's format version covers its tensors' names.
pub const WEIGHTS_FILE: &str = "model.safetensors";
/// The exported network's file, for the families that stream.
pub const ONNX_FILE: &str = "model.onnx";
/// The record of the audio that it learned from.
pub const TRAINING_AUDIO_FILE: &str = "training-audio.json";
