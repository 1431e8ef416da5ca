//! The shim's entry points. A tensor is passed as tch's own pointer, which is an `at::Tensor*`.

use std::ffi::{CStr, c_char, c_int, c_void};

use anyhow::{Result, anyhow};

pub type TensorPointer = *const c_void;

/// Null, or an error message that the receiver must free.
#[repr(transparent)]
#[must_use]
pub struct Status(*mut c_char);

impl Status {
    pub fn into_result(self) -> Result<()> {
        if self.0.is_null() {
            return Ok(());
        }
        // SAFETY: only the shim makes a `Status`, from `strdup`, and `self` is consumed, so it is freed once.
        unsafe {
            let error = anyhow!("{}", CStr::from_ptr(self.0).to_string_lossy().trim());
            libc::free(self.0.cast());
            Err(error)
        }
    }
}

pub fn pointer(tensor: &tch::Tensor) -> TensorPointer {
    tensor.as_ptr().cast()
}

unsafe extern "C" {
    pub safe fn auricle_flush_denormals();
    pub fn auricle_call_on_threads(
        times: usize,
        call: unsafe extern "C" fn(*const c_void),
        closure: *const c_void,
    ) -> Status;
    pub fn auricle_fused_adamw(
        parameters: *const TensorPointer,
        gradients: *const TensorPointer,
        first: *const TensorPointer,
        second: *const TensorPointer,
        count: usize,
        step: TensorPointer,
        rate: f64,
        beta1: f64,
        beta2: f64,
        decay: f64,
        epsilon: f64,
    ) -> Status;
    pub safe fn auricle_set_bf16_autocast(cuda: bool, enabled: bool) -> bool;
    pub fn auricle_attach_backward(
        output: TensorPointer,
        inputs: *const TensorPointer,
        count: usize,
        closure: *mut c_void,
        drop: unsafe extern "C" fn(*mut c_void),
        backward: unsafe extern "C" fn(*mut c_void, TensorPointer, *mut c_void) -> *mut c_char,
    ) -> Status;
    pub fn auricle_gradient_wanted(pass: *mut c_void, input: usize) -> bool;
    pub fn auricle_give_gradient(pass: *mut c_void, input: usize, gradient: TensorPointer);
    pub safe fn auricle_disable_onednn() -> bool;
    pub safe fn auricle_cuda_registered() -> bool;
    pub safe fn auricle_allow_tf32() -> Status;
    pub safe fn auricle_drop_rnn_warning();
    pub safe fn auricle_set_cuda_device(index: c_int) -> Status;
    pub safe fn auricle_empty_cuda_cache() -> Status;
    pub fn auricle_group_join(
        host: *const c_char,
        port: u16,
        listener: c_int,
        prefix: *const c_char,
        rank: c_int,
        size: c_int,
        timeout_ms: i64,
        loopback: bool,
        joined: *mut *mut c_void,
    ) -> Status;
    pub fn auricle_group_add_nccl(group: *mut c_void, make_nccl: *const c_void) -> Status;
    pub fn auricle_group_sum(group: *mut c_void, tensor: TensorPointer) -> Status;
    pub fn auricle_group_broadcast(group: *mut c_void, tensor: TensorPointer) -> Status;
    pub fn auricle_group_leave(group: *mut c_void, together: bool) -> Status;
}
