//! Shared libraries loaded at run time. They are never unloaded.

use std::ffi::{CStr, CString, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::{Result, anyhow};

pub struct Library(*mut c_void);

impl Library {
    /// Loads a library, resolves all its symbols, and makes them available to those loaded later.
    pub fn load(path: &Path) -> Result<Self> {
        let path = CString::new(path.as_os_str().as_bytes())?;
        // SAFETY: the path is a C string, and the callers load only libtorch, NVIDIA's driver and our own plug-in.
        let handle = unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_NOW | libc::RTLD_GLOBAL) };
        non_null(handle).map(Self)
    }

    pub fn symbol(&self, name: &CStr) -> Result<*mut c_void> {
        // SAFETY: the handle came from `dlopen` and stays open.
        non_null(unsafe { libc::dlsym(self.0, name.as_ptr()) })
    }
}

fn non_null(pointer: *mut c_void) -> Result<*mut c_void> {
    if !pointer.is_null() {
        return Ok(pointer);
    }
    // SAFETY: `dlerror` gives null or a C string that lasts until this thread's next loader call.
    let reason = unsafe { libc::dlerror().as_ref().map(|text| CStr::from_ptr(text).to_string_lossy().into_owned()) };
    Err(anyhow!(reason.unwrap_or_else(|| "the loader gave no reason".into())))
}
