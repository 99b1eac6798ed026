//! Two hints to glibc's allocator. Other systems need neither.

/// Every step frees a few megabytes that the next one needs again. Left alone, glibc hands them
/// back to the kernel each time, which costs a tenth of the analysis.
pub fn keep_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: these only tune the allocator.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 32 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 64 << 20);
        libc::mallopt(libc::M_TOP_PAD, 16 << 20);
    }
}

/// Hands back what one thread has freed, which the next pass's threads could not reuse.
pub fn release_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it touches only free memory.
    unsafe {
        libc::malloc_trim(0);
    }
}
