//! Keeping a file as it was before a write that removes part of it.
//!
//! The copies are in `tensorlint/undo` in the user's cache, named `DIGEST-TIME-NAME` after the content, the second at
//! which it was first kept, and the file. Only age removes a copy: a later one never replaces an earlier one.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::cache;
use crate::mapped::{Digest, Mapped};

const FOLDER: &str = "undo";
/// The most characters of a file's name that go into its copy's, which must stay within the file system's limit.
const NAME_CHARACTERS: usize = 50;

/// A copy of a file.
pub(crate) struct Kept {
    pub copy: PathBuf,
    pub digest: Digest,
}

impl Kept {
    /// Tells the user where the copy of `original` is.
    pub fn note(&self, original: &Path) -> String {
        format!("the earlier {} is kept for a week as {}", original.display(), self.copy.display())
    }
}

/// Keeps a private copy of the file at `path`, whatever it holds. After an error the file must not be replaced.
pub(crate) fn keep(path: &Path) -> Result<Kept, String> {
    copy_to_cache(path).map_err(|error| {
        format!(
            "cannot keep a copy of {} for undo, so it was not changed: {error}. Free some space, or set \
             XDG_CACHE_HOME to a folder that you can write to",
            path.display()
        )
    })
}

fn copy_to_cache(path: &Path) -> io::Result<Kept> {
    let folder = cache::prepare(FOLDER)?;
    remove_expired(&folder);
    let file = Mapped::open(path)?;
    let digest = file.digest(&file.bytes);
    if recall(digest).is_some()
        && let Some(copy) = find(digest)
    {
        return Ok(Kept { copy, digest });
    }
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    let name: String = path.file_name().unwrap_or_default().to_string_lossy().chars().take(NAME_CHARACTERS).collect();
    let copy = folder.join(format!("{digest}-{now}-{name}"));
    cache::copy(path, &copy)?;
    if cache::open_verified(&copy, digest).is_none() {
        fs::remove_file(&copy)?;
        return Err(io::Error::other("it changed while it was being copied"));
    }
    Ok(Kept { copy, digest })
}

/// The kept file with this digest, if it is still there and unchanged. Its week begins again.
pub(super) fn recall(digest: Digest) -> Option<Mapped> {
    let copy = find(digest)?;
    cache::touch(&copy);
    cache::open_verified(&copy, digest)
}

/// The latest copy that is named after `digest`.
fn find(digest: Digest) -> Option<PathBuf> {
    let prefix = format!("{digest}-");
    let entries = fs::read_dir(cache::path(FOLDER).ok()?).ok()?.flatten();
    entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(&prefix)).map(|entry| entry.path()).max()
}

/// Removes the copies that were neither made nor used in the last week.
fn remove_expired(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        let seconds = name.split('-').nth(1).and_then(|seconds| seconds.parse().ok()).unwrap_or(0);
        let made = SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(seconds));
        let used = entry.metadata().and_then(|metadata| metadata.modified()).ok();
        if made.is_some_and(cache::has_expired) && used.is_some_and(cache::has_expired) {
            let _ = fs::remove_file(entry.path());
        }
    }
}
