//! Rust aborts where an allocation fails, while libtorch gives an error, after which a step goes on in pieces. So when a
//! step has taken all memory, libtorch must be the one to fail. Rust's allocations then draw on a reserve, and past that
//! they wait, since the step is about to unwind and free what it holds.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

const TRIES: usize = 500;
const PAUSE: Duration = Duration::from_millis(10);

/// The reserve is given up a piece at a time, so that libtorch cannot take the rest. glibc grows by up to 1 MiB.
const PIECE_BYTES: usize = 2 << 20;
const PIECES: usize = 16;

/// The reserve's address, and its pieces that are left. They are never touched, so they cost no real memory.
static RESERVE: Mutex<(usize, usize)> = Mutex::new((0, 0));

/// The allocator that a training program installs with `#[global_allocator]`.
pub struct PatientAllocator;

/// Keeps the reserve from libtorch while it lives. Afterwards that room serves validation and checkpoints.
pub struct Reserve(());

impl Reserve {
    /// Takes as much of it as there is room for.
    pub fn hold() -> Self {
        let mut reserve = reserve();
        give_up(&mut reserve, PIECES);
        for pieces in (1..=PIECES).rev() {
            let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
            // SAFETY: a new anonymous mapping changes no memory that is in use.
            let address = unsafe { libc::mmap(std::ptr::null_mut(), pieces * PIECE_BYTES, access, kind, -1, 0) };
            if address != libc::MAP_FAILED {
                *reserve = (address as usize, pieces);
                break;
            }
        }
        Self(())
    }
}

impl Drop for Reserve {
    fn drop(&mut self) {
        give_up(&mut reserve(), PIECES);
    }
}

fn reserve() -> MutexGuard<'static, (usize, usize)> {
    RESERVE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Returns up to `pieces` from the reserve's end to the system. False if it had none.
fn give_up((address, left): &mut (usize, usize), pieces: usize) -> bool {
    let given = pieces.min(*left);
    *left -= given;
    // SAFETY: the range is the end of the reserve's own mapping, which nothing points into.
    given > 0 && unsafe { libc::munmap((*address + *left * PIECE_BYTES) as *mut _, given * PIECE_BYTES) } == 0
}

fn patiently(attempt: impl Fn() -> *mut u8) -> *mut u8 {
    for _ in 0..TRIES {
        let block = attempt();
        if !block.is_null() {
            return block;
        }
        if !give_up(&mut reserve(), 1) {
            std::thread::sleep(PAUSE);
        }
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
