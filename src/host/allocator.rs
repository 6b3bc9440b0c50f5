//! Keeps the memory of a large edit from adding up across threads.

/// Has glibc give each large block back to the system as soon as it is freed.
///
/// By default it soon starts to keep such blocks, in a pool for each thread. A large file passes
/// through several threads on its way to an edit, and each pool would keep a copy's worth.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub fn release_large_blocks() {
    const LARGE_BLOCK: libc::c_int = 4 << 20;
    // Setting the first option fixes this one at a value so low that the heap would shrink and
    // grow again at every request of a long session.
    const FREE_HEAP_KEPT: libc::c_int = 32 << 20;
    // SAFETY: `mallopt` takes two integers, and sets the option under the allocator's own lock.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, LARGE_BLOCK);
        libc::mallopt(libc::M_TRIM_THRESHOLD, FREE_HEAP_KEPT);
    }
}

/// Other allocators do that by themselves.
#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn release_large_blocks() {}
