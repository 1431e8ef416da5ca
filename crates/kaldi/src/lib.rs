//! Kaldi's tables: `ark` files of keys and values, and `scp` files that point into them.
//!
//! A [`Table`] of [`Matrix`] or [`Alignment`] values is checked once, and then read in any order. A [`Writer`] makes
//! an archive of matrices and its index.

mod alignment;
mod compressed;
mod matrix;
mod script;
mod specifier;
mod table;
mod value;
mod writer;

pub use alignment::Alignment;
pub use matrix::Matrix;
pub use specifier::{FEATURES_FILE, names_features};
pub use table::{Entry, Table};
pub use value::Value;
pub use writer::Writer;
