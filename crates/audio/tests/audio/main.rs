//! Tests of decoding, against what `tests/expected/formats.py` wrote.

mod damage;
mod fixtures;
mod formats;
mod headers;
mod mono;
mod signals;
