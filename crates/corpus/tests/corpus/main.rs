//! Shards and datasets, through the public interface.

mod dataset;
mod records;
mod rows;
mod shards;

/// Seeded, so that a failure repeats.
fn cases(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
