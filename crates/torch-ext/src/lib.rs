//! What tch lacks of libtorch, through a small C++ shim.

mod adam;
mod allocator;
mod autocast;
pub mod cuda;
mod ffi;
pub mod fused;
mod group;
mod library;
pub mod memory;
mod node;

pub use adam::{AdamStep, fused_adamw};
pub use autocast::Autocast;
pub use group::{Group, Meeting};

/// Sets libtorch's thread count and tunes the process for it. Call it once, on the thread that will compute.
pub fn init(threads: usize) {
    memory::keep_freed_blocks();
    tch::set_num_threads(threads as i32);
    ffi::auricle_flush_denormals();
}
