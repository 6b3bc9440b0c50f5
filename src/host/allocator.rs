//! Keeps the memory of a large edit from adding up across threads.

/// Has glibc give each large block back to the system as soon as it is freed.
///
/// By default it soon starts to keep such blocks, in a pool for each thread. A large file passes
/// through several threads on its way to an edit, and each pool would keep a copy's worth.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub fn release_large_blocks() {
    const LARGE_BLOCK: libc::c_int = 1 << 20;
    // SAFETY: `mallopt` takes two integers, and sets the option under the allocator's own lock.
    unsafe { libc::mallopt(libc::M_MMAP_THRESHOLD, LARGE_BLOCK) };
}

/// Other allocators do that by themselves.
#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn release_large_blocks() {}
