//! Data parallelism: which rank this process is, and how the ranks stay in step.

mod placement;
mod world;

pub use placement::{Placement, Workers};
pub use world::{Vote, World};
