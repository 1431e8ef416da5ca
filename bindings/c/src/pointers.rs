//! From C's arguments to Rust's values.

use std::ffi::{CStr, OsStr, c_char};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;

use auricle_engine::{Error, ModelFile};

/// What the argument `name` points to.
pub fn given<T>(name: &str, pointer: Option<T>) -> Result<T, Error> {
    pointer.ok_or_else(|| Error::Misuse(format!("`{name}` is a null pointer")))
}

/// Hands a new object to the caller, who gets null if it cannot be made.
pub fn create<T>(
    name: &str,
    place: Option<&mut MaybeUninit<*mut T>>,
    make: impl FnOnce() -> Result<T, Error>,
) -> Result<(), Error> {
    let place = given(name, place)?.write(std::ptr::null_mut());
    *place = Box::into_raw(Box::new(make()?));
    Ok(())
}

/// The error for a stream that is used after its end.
pub fn finished() -> Error {
    Error::Misuse("the stream has finished: start a new one".into())
}

/// The model at `path`, or `built_in` for null.
pub unsafe fn model_file(path: *const c_char, built_in: fn() -> ModelFile) -> Result<ModelFile, Error> {
    if path.is_null() {
        return Ok(built_in());
    }
    // SAFETY: the caller gives a C string.
    ModelFile::read(OsStr::from_bytes(unsafe { CStr::from_ptr(path) }.to_bytes()))
}

/// The start of `frames` frames, and their number of samples. With no frames, the pointer may be anything.
fn extent(name: &str, start: *const f32, frames: usize, channels: usize) -> Result<(*mut f32, usize), Error> {
    match frames.checked_mul(channels).filter(|&samples| samples <= isize::MAX as usize / size_of::<f32>()) {
        Some(0) => Ok((std::ptr::dangling_mut(), 0)),
        Some(samples) => Ok((given(name, Some(start.cast_mut()).filter(|start| !start.is_null()))?, samples)),
        None => Err(Error::Misuse(format!("`{name}` cannot hold {frames} frames of {channels} channels"))),
    }
}

/// The caller's `frames` frames at `start`.
pub unsafe fn samples<'a>(name: &str, start: *const f32, frames: usize, channels: usize) -> Result<&'a [f32], Error> {
    let (start, length) = extent(name, start, frames, channels)?;
    // SAFETY: the pointer is not null, and the caller gives that many samples.
    Ok(unsafe { std::slice::from_raw_parts(start, length) })
}

/// The same, to write to.
pub unsafe fn samples_mut<'a>(
    name: &str,
    start: *mut f32,
    frames: usize,
    channels: usize,
) -> Result<&'a mut [f32], Error> {
    let (start, length) = extent(name, start, frames, channels)?;
    // SAFETY: the pointer is not null, and the caller gives that many samples, which nothing else uses meanwhile.
    Ok(unsafe { std::slice::from_raw_parts_mut(start, length) })
}
