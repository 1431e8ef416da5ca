//! The contract that every stage keeps: exit codes, settings, whole files, locks, identity and the manifest.
//!
//! A stage's `main` is [`main`] around a `run` that takes its [`arguments`], loads its [`settings`], opens its
//! [`StageDir`], works until it is done or a [`signals::stop_requested`], and calls [`StageDir::finish`].

mod arguments;
pub mod atomic;
pub mod cache;
mod directory;
pub mod duration;
mod exit;
pub mod fingerprint;
mod identity;
pub mod keys;
mod lock;
mod log;
mod manifest;
mod progress;
mod sections;
pub mod settings;
pub mod signals;
pub mod text;
pub mod threads;
pub mod versioned;

pub use arguments::arguments;
pub use directory::{StageDir, set_aside, stored_identity};
pub use exit::{Panic, Usage, catch_panic, main, usage};
pub use identity::Identity;
pub use lock::Lock;
pub use manifest::{Manifest, Output};
pub use progress::Progress;
pub use signals::Stopped;
