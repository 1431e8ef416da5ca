//! Tests of reading and writing, against what `tests/expected/` holds and what ffmpeg makes of the demo's speech.

mod containers;
mod damage;
mod fixtures;
mod formats;
mod headers;
mod mono;
mod signals;
mod studio;
mod writing;
