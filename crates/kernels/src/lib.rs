//! Vector kernels for training and running small networks on one CPU core, on plain slices.
//!
//! At a few dozen channels, libtorch spends most of a step between its matrix products and not in them. These do a
//! layer's work in one pass. Most are plain loops that the compiler vectorises. All are compiled for AVX-512 and for AVX2 and
//! chosen at run time. Elsewhere they are right but slower, so a caller with a choice asks [`available`] first.

pub mod ctc;
pub mod depthwise;
mod dispatch;
pub mod dropout;
pub mod linear;
pub mod lstm;
mod math;
pub mod norm;
mod product;
pub mod spectral;
mod tile;

pub use dispatch::available;
pub use tile::ROWS as TILE_ROWS;

/// Zeros for scratch space. A failed allocation panics, as in libtorch, where `vec!` would abort the process.
fn zeros<T: Clone + Default>(count: usize) -> Vec<T> {
    let mut values = Vec::new();
    values.try_reserve_exact(count).expect("out of memory for a kernel's scratch space");
    values.resize(count, T::default());
    values
}
