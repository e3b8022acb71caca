//! The allocator: mimalloc, which reads a large graph much faster than the system's, and a plain exit when it runs out.

use std::alloc::{GlobalAlloc, Layout};
use std::io::Write;

use mimalloc::MiMalloc;

struct Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

/// Returns what has been freed to the system. Left alone, an idle process would keep it.
pub fn give_back() {
    mimalloc::collect(true);
}

/// Does without the system's 2 MiB pages. They speed a command up, but a server would hold 15 MiB more for as long as
/// it runs.
pub fn use_small_pages() {
    mimalloc::option_set_enabled(mimalloc::sys::mi_option_allow_thp, false);
    // The allocator has asked for them already, so the system is told too.
    // SAFETY: the call takes no pointer, and only changes how pages are backed.
    #[cfg(target_os = "linux")]
    #[expect(unsafe_code)]
    unsafe {
        let [on, unused]: [libc::c_ulong; 2] = [1, 0];
        libc::prctl(libc::PR_SET_THP_DISABLE, on, unused, unused, unused);
    }
}

/// Left to itself, a failed allocation would abort the process, with a status that the contract does not have.
#[inline]
fn granted(block: *mut u8, bytes: usize) -> *mut u8 {
    #[cold]
    fn give_up(bytes: usize) -> ! {
        let _ = writeln!(std::io::stderr(), "error: out of memory: {bytes} more bytes are past the system's limit");
        std::process::exit(crate::cli::Status::Failed as i32)
    }
    if block.is_null() { give_up(bytes) } else { block }
}

// SAFETY: each call goes to mimalloc as it is, and nothing here allocates or unwinds.
#[expect(unsafe_code)]
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        granted(unsafe { MiMalloc.alloc(layout) }, layout.size())
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        granted(unsafe { MiMalloc.alloc_zeroed(layout) }, layout.size())
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        granted(unsafe { MiMalloc.realloc(block, layout, bytes) }, bytes)
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { MiMalloc.dealloc(block, layout) }
    }
}
