//! The `featurize` binary, on synthetic corpora.

mod awkward;
mod contract;
mod dataset;
mod doubts;
mod lists;
mod long;
mod measures;
mod patches;
mod project;
mod splits;
