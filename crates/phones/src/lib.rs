//! From words to a recogniser's labels, and from its output back to labels and their times.
//!
//! A [`Speller`] turns a transcript into symbols, and an [`Alphabet`] numbers them. A recogniser gives [`Emissions`],
//! which are decoded ([`Emissions::greedy`], [`Emissions::beam_search`]) or aligned with a transcript
//! ([`Emissions::align`]).

mod alignment;
mod alphabet;
mod beam;
mod coverage;
mod emissions;
mod lexicon;
mod lexicon_rows;
mod speller;
mod words;

pub use alignment::{Alignment, Segment, frames_needed};
pub use alphabet::{Alphabet, BLANK, Token};
pub use coverage::Coverage;
pub use emissions::{Emissions, WILDCARD_COST};
pub use lexicon::Lexicon;
pub use speller::{Speller, Spelling, Units, UnknownWords};
