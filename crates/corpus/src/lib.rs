//! Datasets: the shards that `featurize` writes, and reading them in a good order.
//!
//! Open a [`Dataset`], take the [`Table`] of a [`Part`], and read its [`Utterance`]s in the order of a [`Shuffle`].
//! Rows are in id order whatever the shards, so nothing that is read depends on how the dataset was written.

pub mod activity;
mod audio_id;
mod cache;
mod checksums;
pub mod container;
mod dataset;
mod excerpt;
mod features;
mod floats;
pub mod index;
mod part;
pub mod shard;
mod shuffle;
mod summary;
mod table;
pub mod tf_example;
pub mod tfrecord;
mod utterance;

pub use audio_id::AudioId;
pub use cache::Cache;
pub use checksums::Checksums;
pub use dataset::Dataset;
pub use excerpt::Excerpt;
pub use features::{FeatureSpec, Features, FrontEnd};
pub use part::{Part, Sound};
pub use shuffle::Shuffle;
pub use summary::{NoiseSplit, PartSummary, QualitySummary, SplitRule, Summary};
pub use table::{Entry, Table, TableBuilder};
pub use utterance::{Span, SpanKind, Utterance};
