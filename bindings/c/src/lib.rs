//! The C interface to `auricle-engine`. Comments on public items become the header's, and `cbindgen.toml` has the rules
//! for pointers on which every `unsafe` here relies.

mod denoiser;
mod detector;
mod pointers;
mod status;

use std::ffi::c_char;

/// The library's version, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn auricle_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
