//! What networks and the training loop both stand on: named weights and their files, losses, the back end that does
//! the arithmetic, and a small C++ shim for what tch lacks of libtorch.

mod adam;
mod allocator;
mod autocast;
mod backend;
pub mod cuda;
pub mod dropout;
mod ffi;
pub mod fused;
mod group;
mod library;
mod loss;
pub mod memory;
mod node;
mod rows;
mod shared;
pub mod tensor_file;
mod threads;
mod weights;

pub use adam::{AdamStep, fused_adamw};
pub use allocator::{PatientAllocator, Reserve};
pub use autocast::Autocast;
pub use backend::Backend;
pub use group::{Group, Meeting};
pub use loss::Loss;
pub use rows::padded_rows;
pub use shared::Shared;
pub use threads::init;
pub use weights::{Init, Role, Scope, Weights};
