//! Folders, lists, transcripts and time labels as users have them.
//!
//! - [`list`] turns a folder, one file or a list into [`Entry`]s in id order, and [`pair`] pairs two of those by id.
//!   [`list_packed`] gives the same in a fifth of the memory: use it where a corpus may be large.
//! - [`read_transcripts`], [`read_rttm`], [`read_ctm`] and [`read_conditions`] give [`Labels`], whose
//!   [`Labels::matcher`] finds an utterance's label by its id, else by an unambiguous stem.
//! - [`read_probabilities`] gives a detector's output for one recording.
//! - [`safe_cell`] and [`safe_path`] make ids safe in spreadsheets and as output paths, and [`Keys`] in
//!   files whose fields end at white space.
//!
//! A fault in one line or file of a source is reported in the [`Listing`]; only a source that cannot be understood at
//! all is an [`Error`].

mod columns;
mod entries;
mod entry;
mod error;
mod escape;
mod keyed;
mod keys;
mod labels;
mod pairing;
mod sources;
mod table;
mod text_file;
mod time;

pub use entries::Entries;
pub use entry::{Entry, Form, Guess, Listing, SpeakerRule, Unlisted};
pub use error::Error;
pub use escape::{plain_cell, safe_cell, safe_path};
pub use keys::Keys;
pub use labels::{
    Conditions, Labels, Matcher, Span, SpeechProbability, read_conditions, read_ctm, read_probabilities, read_rttm,
    read_transcripts, transcript_fits,
};
pub use pairing::{Pairing, pair};
pub use sources::{Options, list, list_packed};
