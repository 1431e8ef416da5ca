//! Operations with a backward pass written in Rust.

use std::ffi::{CString, c_char, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};

use tch::Tensor;

use crate::ffi::{self, TensorPointer};

#[cfg(test)]
thread_local! {
    /// The operations that this thread has made, by which a test knows that a kernel ran.
    pub static ATTACHED: std::cell::Cell<usize> = const { std::cell::Cell::new(0) };
}

/// One call of a backward pass. Inputs are numbered as they were given to [`attach`].
pub struct Pass(*mut c_void);

impl Pass {
    /// Whether anything needs this input's gradient.
    pub fn wants(&self, input: usize) -> bool {
        // SAFETY: a `Pass` is only lent out during the call that its pointer belongs to.
        unsafe { ffi::auricle_gradient_wanted(self.0, input) }
    }

    /// Hands an input's gradient over.
    pub fn give(&self, input: usize, gradient: &Tensor) {
        // SAFETY: as above, and the shim takes a handle of its own.
        unsafe { ffi::auricle_give_gradient(self.0, input, ffi::pointer(gradient)) }
    }
}

/// Makes `output` a function of `inputs`. `backward` gets the output's gradient, contiguous. It must not hold `output`
/// itself, which would then never be freed.
pub fn attach<B: Fn(&Tensor, &Pass) + Send + 'static>(output: Tensor, inputs: &[&Tensor], backward: B) -> Tensor {
    unsafe extern "C" fn drop_closure<B>(closure: *mut c_void) {
        // SAFETY: the shim calls this once, with the pointer from `Box::into_raw` below.
        drop(unsafe { Box::from_raw(closure.cast::<B>()) });
    }
    unsafe extern "C" fn call<B: Fn(&Tensor, &Pass)>(
        closure: *mut c_void,
        gradient: TensorPointer,
        pass: *mut c_void,
    ) -> *mut c_char {
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            // SAFETY: the node keeps the closure alive, and the engine the gradient.
            let (closure, gradient) =
                unsafe { (&*closure.cast::<B>(), Tensor::clone_from_ptr(gradient.cast_mut().cast())) };
            closure(&gradient.contiguous(), &Pass(pass));
        }));
        let Err(panic) = outcome else { return std::ptr::null_mut() };
        let message = panic.downcast_ref::<String>().map_or("a kernel's backward pass failed", String::as_str);
        // SAFETY: the string is valid for the call, and the shim frees the copy.
        unsafe { libc::strdup(CString::new(message).unwrap_or_default().as_ptr()) }
    }

    #[cfg(test)]
    ATTACHED.set(ATTACHED.get() + 1);
    let inputs: Vec<_> = inputs.iter().copied().map(ffi::pointer).collect();
    let closure = Box::into_raw(Box::new(backward)).cast();
    // SAFETY: the tensors are borrowed for the call, and the two functions are made for this closure's type.
    let status = unsafe {
        ffi::auricle_attach_backward(
            ffi::pointer(&output),
            inputs.as_ptr(),
            inputs.len(),
            closure,
            drop_closure::<B>,
            call::<B>,
        )
    };
    // Like any of tch's operations, it fails by a panic.
    status.into_result().expect("an operation joins the graph");
    output
}
