//! Our folders in the user's cache. They hold copies of models, so only the user can read them.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{env, fs, io};

use crate::atomic::folder_of;
use crate::mapped::{Digest, Mapped};

const WEEK: Duration = Duration::from_secs(7 * 24 * 60 * 60);

/// Where the folder `name` is, or would be.
pub fn path(name: &str) -> io::Result<PathBuf> {
    let variable = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let in_home = variable("HOME").map(|home| home.join(".cache"));
    match variable("XDG_CACHE_HOME").or(variable("LOCALAPPDATA")).or(in_home) {
        Some(cache) => Ok(cache.join("tensorlint").join(name)),
        None => Err(io::Error::other("there is no cache folder")),
    }
}

/// Makes the folder `name` if it is not there, and makes it private.
pub fn prepare(name: &str) -> io::Result<PathBuf> {
    let folder = path(name)?;
    let prepared = fs::create_dir_all(&folder).and_then(|()| make_private(&folder));
    prepared.map_err(|error| io::Error::other(format!("cannot use {} ({})", folder.display(), error.kind())))?;
    Ok(folder)
}

#[cfg(unix)]
fn make_private(folder: &Path) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    fs::set_permissions(folder, fs::Permissions::from_mode(0o700))?;
    for entry in fs::read_dir(folder)?.flatten() {
        let Ok(metadata) = entry.metadata() else { continue };
        // A hard link shares its permissions with a file of the user's. The folder alone guards that one.
        if metadata.is_file() && metadata.nlink() == 1 && metadata.mode() & 0o077 != 0 {
            fs::set_permissions(entry.path(), fs::Permissions::from_mode(0o600))?;
        }
    }
    Ok(())
}

/// On Windows, all of `%LOCALAPPDATA%` is the user's alone.
#[cfg(not(unix))]
fn make_private(_: &Path) -> io::Result<()> {
    Ok(())
}

/// Copies `source` to a private file, whole or not at all. A hard link would not do: exporters rewrite files in place.
pub fn copy(source: &Path, target: &Path) -> io::Result<()> {
    let mut partial = tempfile::NamedTempFile::new_in(folder_of(target))?;
    io::copy(&mut fs::File::open(source)?, partial.as_file_mut())?;
    partial.as_file().sync_all()?;
    partial.persist(target).map_err(|failure| failure.error)?;
    Ok(())
}

/// The file at `path`, if its content has this digest.
pub fn open_verified(path: &Path, digest: Digest) -> Option<Mapped> {
    let file = Mapped::open(path).ok()?;
    if file.digest(&file.bytes) == digest { Some(file) } else { None }
}

/// Marks a copy as used now, which puts off its removal.
pub fn touch(path: &Path) {
    let _ = fs::File::options().write(true).open(path).and_then(|file| file.set_modified(SystemTime::now()));
}

/// Whether a copy that was last used at this time is due for removal.
pub fn has_expired(time: SystemTime) -> bool {
    time.elapsed().is_ok_and(|age| age > WEEK)
}
