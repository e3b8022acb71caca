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
