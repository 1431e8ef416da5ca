//! It limits the address space of its whole process, so it is a program of its own.

use auricle_tensors::{PatientAllocator, Reserve};

#[global_allocator]
static ALLOCATOR: PatientAllocator = PatientAllocator;

fn limit_address_space(bytes: u64) {
    let limit = libc::rlimit { rlim_cur: bytes, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: the pointer is to a whole `rlimit`.
    assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_AS, &raw const limit) }, 0);
}

/// Takes all that is left, as libtorch would.
fn exhaust_memory() {
    for bytes in [1 << 20, 1 << 12] {
        // SAFETY: the blocks are neither touched nor freed.
        while !std::hint::black_box(unsafe { libc::malloc(bytes) }).is_null() {}
    }
}

#[test]
fn rust_allocates_from_the_reserve_each_time_that_libtorch_has_taken_the_rest() {
    let mut outcomes = Vec::with_capacity(8);
    let _reserve = Reserve::hold();
    let sizes = std::fs::read_to_string("/proc/self/statm").unwrap();
    let pages: u64 = sizes.split(' ').next().unwrap().parse().unwrap();
    // SAFETY: it only reads a constant of the system.
    limit_address_space(pages * unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as u64);
    for _ in 0..outcomes.capacity() {
        exhaust_memory();
        let mut block = Vec::<u8>::new();
        outcomes.push(block.try_reserve_exact(512 << 10).is_ok());
        std::hint::black_box(block).leak();
    }
    limit_address_space(libc::RLIM_INFINITY);
    assert_eq!(outcomes, [true; 8]);
}
