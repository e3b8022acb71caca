//! Writing a file all at once or not at all, whatever happens to the disk or the process meanwhile.

use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

/// As many links as Linux follows.
const MOST_LINKS: usize = 40;

/// Replaces or creates the file at `path`. An existing file keeps its permissions, and a link stays a link.
pub fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    Staged::new(path, &mut |out| out.write_all(bytes))?.commit()
}

/// New contents that are safely on disk beside their target. Dropping them leaves the target as it was.
///
/// To change several files together, stage them all before committing any.
pub struct Staged {
    file: NamedTempFile,
    target: PathBuf,
}

impl Staged {
    /// Stages what `fill` writes as the new contents of `path`.
    pub fn new(path: &Path, fill: &mut dyn FnMut(&mut dyn Write) -> io::Result<()>) -> io::Result<Staged> {
        let target = follow_links(path)?;
        let existing = fs::metadata(&target).ok();
        match &existing {
            Some(found) if !found.is_file() => return Err(io::Error::other("it is not a regular file")),
            Some(found) if found.permissions().readonly() => {
                return Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is read-only"));
            }
            _ => {}
        }
        // Opened here rather than by tempfile, so that a new file gets the usual permissions.
        let create = |path: &Path| fs::File::create_new(path);
        let file =
            tempfile::Builder::new().prefix(".tensorlint-").suffix(".tmp").make_in(folder_of(&target), create)?;
        if let Some(existing) = existing {
            file.as_file().set_permissions(existing.permissions())?;
        }
        let mut out = BufWriter::with_capacity(1 << 16, file.as_file());
        fill(&mut out)?;
        out.into_inner().map_err(io::IntoInnerError::into_error)?.sync_all()?;
        Ok(Staged { file, target })
    }

    /// Where the contents are until they are committed.
    pub fn path(&self) -> &Path {
        self.file.path()
    }

    /// Puts the contents in place.
    pub fn commit(self) -> io::Result<()> {
        self.file.persist(&self.target).map_err(|failure| failure.error)?;
        // Not every system can sync a folder, and the rename stands either way.
        let _ = fs::File::open(folder_of(&self.target)).and_then(|folder| folder.sync_all());
        Ok(())
    }
}

/// The folder that holds `path`; `.` for a bare name.
pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Unlike `canonicalize`, this also follows a link to a file that does not exist yet.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MOST_LINKS {
        match fs::read_link(&path) {
            Ok(target) => path = folder_of(&path).join(target),
            Err(_) => return Ok(path),
        }
    }
    Err(io::Error::other("it is a loop of symbolic links"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_write_leaves_the_old_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("model");
        write(&path, b"old").unwrap();
        let mut fill = |out: &mut dyn Write| out.write_all(&[1; 100_000]).and(Err(io::ErrorKind::StorageFull.into()));
        assert!(Staged::new(&path, &mut fill).is_err());
        assert_eq!(fs::read(&path).unwrap(), b"old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[cfg(unix)]
    #[test]
    fn a_link_stays_a_link_and_its_target_keeps_its_permissions() {
        use std::os::unix::fs::{PermissionsExt, symlink};
        let folder = tempfile::tempdir().unwrap();
        let (link, target) = (folder.path().join("link"), folder.path().join("target"));
        fs::write(&target, "old").unwrap();
        fs::set_permissions(&target, fs::Permissions::from_mode(0o640)).unwrap();
        symlink("target", &link).unwrap();
        write(&link, b"new").unwrap();
        assert!(link.is_symlink());
        assert_eq!(fs::read(&target).unwrap(), b"new");
        assert_eq!(fs::metadata(&target).unwrap().permissions().mode() & 0o777, 0o640);
    }
}
