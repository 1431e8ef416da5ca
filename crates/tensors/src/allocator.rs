//! Rust aborts where an allocation fails. When a step has taken all memory, that would be the fate of the threads that
//! make batches, though libtorch is about to fail, unwind and free it. So a failed allocation waits and tries again.

use std::alloc::{GlobalAlloc, Layout, System};
use std::time::Duration;

const TRIES: usize = 500;
const PAUSE: Duration = Duration::from_millis(10);

/// The allocator that a training program installs with `#[global_allocator]`.
pub struct PatientAllocator;

fn patiently(attempt: impl Fn() -> *mut u8) -> *mut u8 {
    for _ in 0..TRIES {
        let block = attempt();
        if !block.is_null() {
            return block;
        }
        std::thread::sleep(PAUSE);
    }
    std::ptr::null_mut()
}

// SAFETY: every call goes to the system's allocator, whose failed calls change nothing and so may be repeated.
unsafe impl GlobalAlloc for PatientAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on.
        patiently(|| unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: likewise.
        patiently(|| unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: likewise.
        patiently(|| unsafe { System.realloc(block, layout, size) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: likewise.
        unsafe { System.dealloc(block, layout) }
    }
}
