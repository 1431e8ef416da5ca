//! The allocators' habits, and their ways of saying that memory ran out.

use tch::Device;

/// glibc's own limit. A larger block is always mapped afresh.
const LARGEST_HEAP_BYTES: usize = 32 << 20;
const HUGE_PAGE_BYTES: usize = 2 << 20;

const NO_KERNEL: &str = "could not create a primitive";

/// How libtorch, oneDNN, MKL, the C++ library, CUDA, cuBLAS, cuDNN and cuFFT each report a failed allocation.
/// cuDNN passes over an engine whose workspace doesn't fit, and cuFFT calls a plan that doesn't an internal error.
const EXHAUSTED: [&str; 10] = [
    "can't allocate memory",
    NO_KERNEL,
    "could not execute a primitive",
    "not enough memory",
    "bad_alloc",
    "out of memory",
    "alloc_failed",
    "allocation_failed",
    "unable to find an engine",
    "cufft_internal_error",
];

/// Whether an error message from libtorch means that host or GPU memory ran out.
pub fn is_exhausted(message: &str) -> bool {
    let message = message.to_lowercase();
    EXHAUSTED.iter().any(|sign| message.contains(sign))
}

/// Returns cached free memory to the system, before a retry with less.
pub fn release(device: Device) {
    if device.is_cuda() {
        // If this fails, so does the retry, with the error that matters.
        let _ = crate::ffi::auricle_empty_cuda_cache().into_result();
    }
    // SAFETY: glibc's allocator may be trimmed at any time, from any thread.
    unsafe { libc::malloc_trim(0) };
}

/// Where oneDNN found no memory for a kernel's code, it may never compile another, however small the batch. So after that
/// error libtorch's plain operations take over. True if they have just done so, and the same batch may now fit.
pub fn give_up_onednn(message: &str) -> bool {
    message.contains(NO_KERNEL) && crate::ffi::auricle_disable_onednn()
}

/// Each step frees and takes the same large blocks; returning them to the system would fault every page in again.
pub(crate) fn keep_freed_blocks() {
    // SAFETY: `mallopt` takes plain integers and locks the allocator itself.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, LARGEST_HEAP_BYTES as i32);
        libc::mallopt(libc::M_TRIM_THRESHOLD, i32::MAX);
        // Each large request would first merge all the small blocks that the fast bins hold.
        libc::mallopt(libc::M_MXFAST, 0);
    }
}

/// For a block that is about to be filled. Faulting a fresh one in by small pages takes longer than filling it.
pub(crate) fn prefer_huge_pages(block: &mut [f32]) {
    if size_of_val(block) > LARGEST_HEAP_BYTES {
        let first = block.as_ptr().align_offset(HUGE_PAGE_BYTES);
        let pages = &mut block[first..];
        // SAFETY: the range lies in the block, and the advice changes no value. A kernel without such pages refuses it.
        unsafe { libc::madvise(pages.as_mut_ptr().cast(), size_of_val(pages), libc::MADV_HUGEPAGE) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn allocation_failures_are_told_from_other_errors() {
        let options = (tch::Kind::Float, Device::Cpu);
        assert!(is_exhausted(&tch::Tensor::f_empty([1 << 50], options).unwrap_err().to_string()));
        assert!(is_exhausted("CUDA out of memory. Tried to allocate 2.00 GiB"));
        assert!(is_exhausted("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"));
        assert!(is_exhausted("GET was unable to find an engine to execute this computation"));
        assert!(is_exhausted("cuFFT error: CUFFT_INTERNAL_ERROR"));
        assert!(!is_exhausted(&tch::Tensor::zeros([2], options).f_view([3]).unwrap_err().to_string()));
    }
}
