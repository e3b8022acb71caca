//! Temporary files that are removed when dropped, and also when a signal such as Ctrl-C ends the process.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::{fs, io};

use tempfile::TempPath;

use super::folder_of;

/// Every temporary file that may exist.
static PATHS: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
/// Held while files are put in place. Whoever takes both locks takes this one first.
static COMMITTING: Mutex<()> = Mutex::new(());

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct Temporary(TempPath);

impl Temporary {
    /// Has `create` make a file under an unused name in `folder`.
    pub fn create<T>(folder: &Path, create: impl FnMut(&Path) -> io::Result<T>) -> io::Result<(T, Temporary)> {
        static WATCHING: Once = Once::new();
        // Without the cleanup a write is still safe, so it goes ahead.
        WATCHING.call_once(|| _ = clean_up_on_signals());
        let mut paths = lock(&PATHS);
        let file = tempfile::Builder::new().prefix(".tensorlint-").suffix(".tmp").make_in(folder, create)?;
        let (created, path) = file.into_parts();
        paths.insert(path.to_path_buf());
        Ok((created, Temporary(path)))
    }

    /// A second name for the file at `path`, which keeps its contents when that one is replaced.
    pub fn link_to(path: &Path) -> io::Result<Temporary> {
        let ((), link) = Temporary::create(folder_of(path), |link| fs::hard_link(path, link))?;
        Ok(link)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        // Removed before it leaves the list, so that no signal can come between the two.
        let _ = fs::remove_file(self.path());
        lock(&PATHS).remove(self.path());
    }
}

/// A signal ends the process only after the result is dropped.
pub fn delay_signals() -> MutexGuard<'static, ()> {
    lock(&COMMITTING)
}

/// Removes every temporary file, and lets no other be made or committed while `exit` ends the process.
fn clean_up_and(exit: impl FnOnce()) {
    let _no_commit = delay_signals();
    let paths = lock(&PATHS);
    for path in paths.iter() {
        let _ = fs::remove_file(path);
    }
    exit();
}

#[cfg(unix)]
fn clean_up_on_signals() -> io::Result<()> {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    use signal_hook::iterator::Signals;

    let mut signals = Signals::new([0; 0])?;
    let handle = signals.handle();
    std::thread::Builder::new().name("signals".into()).spawn(move || {
        for signal in signals.forever() {
            // Dying of the signal itself tells a shell to stop its script too.
            clean_up_and(|| _ = signal_hook::low_level::emulate_default_handler(signal));
        }
    })?;
    for signal in [SIGINT, SIGTERM, SIGHUP, SIGQUIT] {
        if !is_ignored(signal) {
            handle.add_signal(signal)?;
        }
    }
    Ok(())
}

/// `nohup` and background jobs start a program with some signals ignored, and they must stay so.
#[cfg(unix)]
#[expect(unsafe_code)]
fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: zeros are a valid `sigaction`, and with no new action the call only reads the present one.
    unsafe {
        let mut present: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut present) == 0 && present.sa_sigaction == libc::SIG_IGN
    }
}

#[cfg(windows)]
fn clean_up_on_signals() -> io::Result<()> {
    /// `STATUS_CONTROL_C_EXIT`, the status of a program that does not handle Ctrl-C.
    const INTERRUPTED: i32 = 0xC000_013A_u32 as i32;
    ctrlc::set_handler(|| clean_up_and(|| std::process::exit(INTERRUPTED))).map_err(io::Error::other)
}
