//! Errors and panics, as a status and a message.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use auricle_engine::Error;

/// How a call ended.
#[repr(C)]
pub enum Status {
    Ok = 0,
    /// A null pointer, a rate, a channel or a setting out of range, or a stream that has finished.
    BadArgument = 1,
    /// The model's file cannot be read.
    Unreadable = 2,
    /// The model is damaged, too new, or of another family.
    BadModel = 3,
    /// A fault in Auricle. Free the stream that it happened in.
    Internal = 4,
}

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// The cause of this thread's last failure, in UTF-8. It is never null, and lasts until the thread's next failure.
#[unsafe(no_mangle)]
pub extern "C" fn auricle_last_error() -> *const c_char {
    LAST_ERROR.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// Runs a function's body, so that neither an error nor a panic goes further.
pub fn guard(body: impl FnOnce() -> Result<(), Error>) -> Status {
    let (status, message) = match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => return Status::Ok,
        Ok(Err(error @ Error::Misuse(_))) => (Status::BadArgument, error.to_string()),
        Ok(Err(error @ Error::Unreadable { .. })) => (Status::Unreadable, error.to_string()),
        Ok(Err(error @ Error::Model { .. })) => (Status::BadModel, error.to_string()),
        Err(_) => (Status::Internal, "Auricle met a fault of its own, and described it on standard error".to_owned()),
    };
    // A damaged model can put any character into a message.
    let message = CString::new(message.replace('\0', " ")).unwrap_or_default();
    // While a thread ends, it has nowhere to keep one.
    let _ = LAST_ERROR.try_with(|last| last.replace(message));
    status
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_status() {
        assert!(matches!(guard(|| panic!("on purpose")), Status::Internal));
        LAST_ERROR.with_borrow(|last| assert!(last.to_string_lossy().contains("a fault of its own")));
    }
}
