//! libtorch's threads. The kernels share them, since a second pool would compete with these while they spin.

use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Mutex;

use crate::{ffi, memory};

/// Less work than this many multiplications is done sooner than another thread wakes.
const LEAST_SHARE: usize = 1 << 20;

/// Sets libtorch's thread count and tunes the process for it. Call it on each thread that will compute.
pub fn init(threads: usize) {
    memory::keep_freed_blocks();
    tch::set_num_threads(threads as i32);
    ffi::auricle_flush_denormals();
}

/// How many of `rows` each thread takes, when one row costs `multiplications`.
pub(crate) fn share(rows: usize, multiplications: usize) -> usize {
    let threads = (rows * multiplications / LEAST_SHARE).clamp(1, tch::get_num_threads() as usize);
    rows.div_ceil(threads).next_multiple_of(auricle_kernels::TILE_ROWS).min(rows)
}

/// Does each job, side by side, and passes a job's panic on.
pub(crate) fn for_each<J: Send>(jobs: impl Iterator<Item = J>, work: impl Fn(J) + Sync) {
    unsafe extern "C" fn call(closure: *const c_void) {
        // SAFETY: it is the pointer to `next` below, which outlives the shim's call and may be shared.
        unsafe { (*closure.cast::<&(dyn Fn() + Sync)>())() }
    }

    let jobs: Vec<_> = jobs.collect();
    let count = jobs.len();
    if count == 1 {
        return jobs.into_iter().for_each(work);
    }
    let jobs = Mutex::new(jobs);
    let failure = Mutex::new(None);
    let next: &(dyn Fn() + Sync) = &|| {
        let job = jobs.lock().expect("no job runs under the lock").pop();
        if let Err(panic) = catch_unwind(AssertUnwindSafe(|| job.map(&work))) {
            *failure.lock().expect("no job runs under the lock") = Some(panic);
        }
    };
    // SAFETY: `call` is made for this closure's type, and the shim returns only when every call has.
    let status = unsafe { ffi::auricle_call_on_threads(count, call, (&raw const next).cast()) };
    status.into_result().expect("libtorch's threads take the jobs");
    if let Some(panic) = failure.into_inner().expect("no job runs under the lock") {
        resume_unwind(panic);
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn jobs_go_to_all_threads_and_a_panic_comes_back() {
        tch::set_num_threads(3);
        let mut threads = [None; 3];
        for_each(threads.iter_mut(), |thread| *thread = Some(std::thread::current().id()));
        assert_eq!(threads.into_iter().flatten().collect::<HashSet<_>>().len(), 3);
        let panic = catch_unwind(|| for_each(0..3, |job| assert!(job != 1, "out of memory"))).unwrap_err();
        assert_eq!(panic.downcast_ref(), Some(&"out of memory"));
    }
}
