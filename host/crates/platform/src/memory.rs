//! Keeping the allocator from holding memory that is no longer in use.

/// Gives freed memory back to the system. glibc would keep what compiling used, for good.
#[allow(unsafe_code)]
pub fn release_free_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it has no preconditions, and touches only memory that is already free.
    unsafe {
        libc::malloc_trim(0);
    }
}

/// Has large buffers go back to the system when they are freed. Left alone, glibc learns from the
/// first large page to keep them, in each thread's arena. This changes the whole process.
#[allow(unsafe_code)]
pub fn tune_allocator() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: both are documented parameters, with values in their range.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 1 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 2 << 20);
    }
}
