//! What a voice activity detector learns from: an [`Activity`] says where a signal has speech.
//!
//! A patch is the reference network's input, which [`PatchWriter`] stores and a [`PatchSet`] reads.

mod energy;
mod labels;
mod patch_file;
mod patch_set;
mod ranges;

pub use labels::{Activity, SHORTEST_PAUSE_S};
pub use patch_file::{PatchHeader, PatchWriter};
pub use patch_set::{PatchOrder, PatchSet};
pub use ranges::joined;

#[cfg(test)]
mod tests {
    mod labels;
    mod patches;
}
