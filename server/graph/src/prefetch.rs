//! Asking for memory before it is needed. A pass over a huge graph otherwise spends much of its time waiting for it.

const CACHE_LINE: usize = 64;

/// Has the processor start to fetch `bytes` bytes from `start`. It is only a hint, so any address will do.
#[inline]
pub fn prefetch<T>(start: *const T, bytes: usize) {
    for offset in (0..bytes).step_by(CACHE_LINE) {
        prefetch_line(start.cast::<i8>().wrapping_add(offset));
    }
}

#[cfg(target_arch = "x86_64")]
#[inline]
fn prefetch_line(address: *const i8) {
    use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
    // SAFETY: every x86-64 processor has the instruction, and it neither reads nor faults.
    #[expect(unsafe_code)]
    unsafe {
        _mm_prefetch::<_MM_HINT_T0>(address);
    }
}

#[cfg(not(target_arch = "x86_64"))]
fn prefetch_line(_: *const i8) {}
