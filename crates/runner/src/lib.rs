//! Puts a model over recordings, for every command that does so. It knows no model and needs no libtorch.
//!
//! A command lists its [`Recordings`], describes its model and options in a [`Run`], and gives that the work on one
//! recording. The work writes to scratch paths; the runner alone touches `OUT`.
//!
//! - A folder's hidden record says which files a run made, from which content and with which settings.
//! - A result is replaced only by that of the same recording with the same settings, unless `--overwrite` is given.
//! - An input is never replaced. Times of files play no part.

mod args;
mod array;
mod folder;
mod guard;
mod output;
mod record;
mod recording;
mod recordings;
mod run;
mod sound;
mod tally;
#[cfg(test)]
mod tests;
mod utterance;
mod workspace;

pub use args::{RunArgs, is_stream};
pub use array::Array;
pub use output::Output;
pub use recording::{Recording, Warnings, warnings};
pub use recordings::Recordings;
pub use run::{Joined, Run};
pub use sound::Sound;
pub use utterance::Utterance;
