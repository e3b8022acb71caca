//! Memory maps that survive the truncation of their file, as when an exporter writes a model again.
//!
//! Reading a mapped page that the file no longer has raises SIGBUS. The handler here puts zeros in place of the whole
//! map and marks it as torn, and the reader goes on. So whoever has read mapped bytes calls [`Map::verify`] or
//! [`verify_source_of`] before using what was made of them. Windows refuses to truncate a mapped file.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use memmap2::Mmap;

use super::{Changed, Stamp};

/// What is known of a live map.
#[derive(Clone)]
struct Entry {
    length: usize,
    path: PathBuf,
    stamp: Stamp,
    is_torn: bool,
}

/// Every live map, by its address.
static MAPS: Mutex<BTreeMap<usize, Entry>> = Mutex::new(BTreeMap::new());

/// No mapped byte may be read under this lock, because the signal handler takes it.
fn maps() -> MutexGuard<'static, BTreeMap<usize, Entry>> {
    MAPS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The start and the entry of the map that holds `address`.
fn map_at(maps: &mut BTreeMap<usize, Entry>, address: usize) -> Option<(usize, &mut Entry)> {
    let (&start, entry) = maps.range_mut(..=address).next_back()?;
    if address - start < entry.length { Some((start, entry)) } else { None }
}

pub struct Map(Mmap);

impl Map {
    /// Maps `file`, which was opened at `path` and had `stamp` then.
    pub fn new(file: &File, path: PathBuf, stamp: Stamp) -> io::Result<Map> {
        #[cfg(unix)]
        bus_error::install_handler();
        // SAFETY: the map is only read, and only as untrusted bytes. If the file changes, what was read is discarded.
        #[expect(unsafe_code)]
        let map = unsafe { Mmap::map(file)? };
        maps().insert(map.as_ptr().addr(), Entry { length: map.len(), path, stamp, is_torn: false });
        Ok(Map(map))
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    /// Fails if what has been read so far may not be what the file held when it was opened.
    pub fn verify(&self) -> Result<(), Changed> {
        verify_source_of(self.bytes())
    }

    /// Lets the pages in `range` leave memory.
    #[cfg(unix)]
    pub fn release(&self, range: std::ops::Range<usize>) {
        // SAFETY: the map is shared and read-only, so dropped pages come back from the file.
        #[expect(unsafe_code)]
        let _ = unsafe { self.0.unchecked_advise_range(memmap2::UncheckedAdvice::DontNeed, range.start, range.len()) };
    }
}

impl Drop for Map {
    fn drop(&mut self) {
        maps().remove(&self.0.as_ptr().addr());
    }
}

/// [`Map::verify`] for the map that `bytes` lie in. Bytes that are not mapped cannot change.
pub fn verify_source_of(bytes: &[u8]) -> Result<(), Changed> {
    let found = map_at(&mut maps(), bytes.as_ptr().addr()).map(|(_, entry)| entry.clone());
    match found {
        Some(entry) if entry.is_torn => Err(Changed(entry.path)),
        Some(entry) => entry.stamp.verify(&entry.path),
        None => Ok(()),
    }
}

/// Signal crates do not serve here: they also call the standard library's handler, which makes the next fault fatal.
#[cfg(unix)]
#[expect(unsafe_code)]
mod bus_error {
    use std::sync::OnceLock;

    use libc::{c_int, c_void, siginfo_t};

    /// The handler that was there before ours.
    static PREVIOUS: OnceLock<libc::sigaction> = OnceLock::new();

    pub fn install_handler() {
        // SAFETY: zeros are a valid `sigaction`, and `handle` has the signature that `SA_SIGINFO` calls for.
        PREVIOUS.get_or_init(|| unsafe {
            let mut ours: libc::sigaction = std::mem::zeroed();
            ours.sa_sigaction = handle as *const () as usize;
            ours.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
            let mut previous = std::mem::zeroed();
            libc::sigaction(libc::SIGBUS, &ours, &mut previous);
            previous
        });
    }

    /// Runs on the thread that faulted, which then tries the same read again.
    extern "C" fn handle(_: c_int, info: *mut siginfo_t, _: *mut c_void) {
        // SAFETY: the system passes a valid `siginfo_t`.
        let address = unsafe { (*info).si_addr() }.addr();
        if replace_with_zeros(address) {
            return;
        }
        // The fault is not ours to mend, so its repetition goes to whoever had it before.
        // SAFETY: this restores what `sigaction` gave, or the default.
        unsafe {
            match PREVIOUS.get() {
                Some(previous) => _ = libc::sigaction(libc::SIGBUS, previous, std::ptr::null_mut()),
                None => _ = libc::signal(libc::SIGBUS, libc::SIG_DFL),
            }
        }
    }

    /// Whether `address` is in one of our maps, and can now be read.
    fn replace_with_zeros(address: usize) -> bool {
        let mut maps = super::maps();
        let Some((start, entry)) = super::map_at(&mut maps, address) else { return false };
        entry.is_torn = true;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED;
        // SAFETY: the range is exactly that of a map which, under the lock, cannot be unmapped.
        unsafe { libc::mmap(start as *mut c_void, entry.length, libc::PROT_READ, flags, -1, 0) != libc::MAP_FAILED }
    }
}
