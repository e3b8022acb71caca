//! Ending with the editor. Its death does not close our input if it passed the pipe on to another child.

/// Ends this process once the process `id` is gone. One that cannot be seen now, as from a container, is not watched.
#[cfg(unix)]
pub(super) fn watch(id: u32) {
    let Some(parent) = i32::try_from(id).ok().filter(|&parent| parent > 0 && is_alive(parent)) else { return };
    let watch = move || {
        while is_alive(parent) {
            std::thread::sleep(std::time::Duration::from_secs(1));
        }
        std::process::exit(1)
    };
    if let Err(error) = std::thread::Builder::new().name("parent".into()).spawn(watch) {
        super::log(format_args!("cannot watch the editor's process: {error}"));
    }
}

#[cfg(unix)]
#[allow(unsafe_code)]
fn is_alive(id: i32) -> bool {
    // SAFETY: `kill` takes no pointers, and signal 0 only asks whether the process exists.
    let status = unsafe { libc::kill(id, 0) };
    status == 0 || std::io::Error::last_os_error().raw_os_error() != Some(libc::ESRCH)
}

/// Elsewhere the server relies on its input being closed.
#[cfg(not(unix))]
pub(super) fn watch(_id: u32) {}
