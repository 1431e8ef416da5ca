//! What tch lacks of libtorch, through a small C++ shim.

mod adam;
mod allocator;
mod autocast;
pub mod cuda;
pub mod dropout;
mod ffi;
pub mod fused;
mod group;
mod library;
pub mod memory;
mod node;
mod shared;

pub use adam::{AdamStep, fused_adamw};
pub use autocast::Autocast;
pub use group::{Group, Meeting};
pub use shared::Shared;

/// Sets libtorch's thread count and tunes the process for it. Call it on each thread that will compute.
pub fn init(threads: usize) {
    memory::keep_freed_blocks();
    tch::set_num_threads(threads as i32);
    ffi::auricle_flush_denormals();
}
