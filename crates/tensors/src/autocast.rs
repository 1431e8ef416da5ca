//! bf16 autocast as a guard, so that an out-of-memory panic unwinds through it cleanly.

use std::marker::PhantomData;

use tch::Device;

use crate::ffi;

/// Until dropped, this thread's matrix products, convolutions and recurrences run in bfloat16, or do not.
pub struct Autocast {
    cuda: bool,
    before: bool,
    /// The mode belongs to a thread, so the guard must stay on it.
    _not_send: PhantomData<*const ()>,
}

impl Autocast {
    /// Turns bf16 on or off for operations on `device`.
    pub fn bf16(device: Device, enabled: bool) -> Self {
        let cuda = device.is_cuda();
        Self { cuda, before: ffi::auricle_set_bf16_autocast(cuda, enabled), _not_send: PhantomData }
    }
}

impl Drop for Autocast {
    fn drop(&mut self) {
        ffi::auricle_set_bf16_autocast(self.cuda, self.before);
    }
}
