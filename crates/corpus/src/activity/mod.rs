//! What a voice activity detector learns from and is scored on.
//!
//! An [`Activity`] says where a signal has speech. A [`Scene`] is audio with pauses and noise, and its activity:
//! [`Scenes`] makes them afresh for training, and [`Scene::held_out`] makes fixed ones for validation and tests.
//! A patch is the reference network's input, which [`PatchWriter`] stores and a [`PatchSet`] reads.

mod energy;
mod labels;
mod patch;
mod patch_file;
mod patch_set;
mod scene;
mod scenes;
mod settings;
mod timeline;

pub use labels::Activity;
pub use patch_file::{PatchHeader, PatchWriter};
pub use patch_set::{PatchOrder, PatchSet};
pub use scene::Scene;
pub use scenes::Scenes;
pub use settings::SceneSettings;

#[cfg(test)]
mod tests {
    mod labels;
    mod patches;
    mod scenes;
}
